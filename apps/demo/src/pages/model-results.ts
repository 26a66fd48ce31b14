import { formatShape } from '@tensel/ops/internal';
import type { ProfileEntry } from 'tensel';
import { bar, byId, element, fillTable } from '../dom.ts';
import type { OutputSummary } from '../engine/outputs.ts';
import { rounded } from '../wording.ts';
import { revealNodes, tintGraph } from './graph.ts';

/** More rows would hold the page up, and tell nobody anything. */
const MAX_ROWS = 500;

function formatValue(value: number | bigint): string {
  return String(typeof value === 'bigint' || Number.isInteger(value) ? value : Number(value.toPrecision(4)));
}

function describe({ name, dtype, shape, start, range, preview }: OutputSummary): HTMLElement {
  const values = start.map(formatValue).join(', ');
  const item = element(
    'li',
    {},
    element('strong', {}, name),
    element('div', { className: 'muted' }, `${dtype} ${formatShape(shape)}`),
    element('code', {}, range ? `${values}, …` : values),
  );
  if (range) item.append(element('div', { className: 'hint' }, `From ${range.map(formatValue).join(' to ')}`));
  if (preview) {
    const src = URL.createObjectURL(preview);
    item.append(element('img', { src, alt: 'The output as a picture', onload: () => URL.revokeObjectURL(src) }));
  }
  return item;
}

export function showOutputs(outputs: readonly OutputSummary[]): void {
  byId('outputs').replaceChildren(...outputs.map(describe));
  byId('outputs-card').hidden = false;
}

export function showProfile(profile: readonly ProfileEntry[]): void {
  const total = profile.reduce((sum, { milliseconds }) => sum + milliseconds, Number.EPSILON);
  const slowest = profile.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, MAX_ROWS);
  const rows = slowest.map(({ nodes, operators, milliseconds, flops }) => [
    element('button', { className: 'link', onclick: () => revealNodes(nodes) }, nodes.find(Boolean) ?? 'unnamed'),
    operators.join(' + '),
    milliseconds.toFixed(3),
    milliseconds > 0 && flops > 0 ? rounded(flops / milliseconds / 1e6) : '',
    element(
      'div',
      {},
      `${((100 * milliseconds) / total).toFixed(1)}%`,
      bar(milliseconds / (slowest[0].milliseconds || 1)),
    ),
  ]);
  fillTable(byId('profile'), ['Node', 'Operators', 'ms', 'GFLOP/s', 'Share'], rows);
  byId('profile-card').hidden = false;
  tintGraph(profile);
}

export function clearResults(): void {
  for (const id of ['outputs-card', 'profile-card']) byId(id).hidden = true;
}
