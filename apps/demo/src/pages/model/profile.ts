import type { ProfileEntry } from 'tensel';
import { present } from '../../activity.ts';
import { bar, byId, element, fillTable } from '../../dom.ts';
import { rounded } from '../../wording.ts';
import { revealNodes, tintGraph } from './graph.ts';

/** More rows would hold the page up, and tell nobody anything. */
const MAX_ROWS = 500;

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
  present(byId('profile-card'));
  tintGraph(profile);
}

export function clearProfile(): void {
  byId('profile-card').hidden = true;
  tintGraph([]);
}
