// The graph of the visitor's model, tinted by where the time goes.
import type { ProfileEntry } from 'tensel';
import { byId, element, offerDownload } from '../../dom.ts';
import { Engine } from '../../engine/client.ts';
import { explain } from '../../failures.ts';
import { withoutExtension } from '../../wording.ts';
import { centreOn, showDrawing } from './graph-view.ts';

const viewport = byId('graph');
const tools = byId('graph-tools');
/** Laying out a large graph takes long and never pauses, so it has a worker to itself. */
const draughtsman = new Engine();
let profile: readonly ProfileEntry[] = [];

/** Nodes in different branches may share a name. */
function nodeCards(): [name: string, card: SVGElement][] {
  const cards = [...viewport.querySelectorAll<SVGElement>('[data-name]:not(.port, [data-name=""])')];
  return cards.map((card) => [card.dataset.name as string, card]);
}

export function tintGraph(entries: readonly ProfileEntry[]): void {
  profile = entries;
  const times = new Map<string, number>();
  for (const { nodes, milliseconds } of entries) {
    for (const name of new Set(nodes)) times.set(name, (times.get(name) ?? 0) + milliseconds);
  }
  const longest = [...times.values()].reduce((most, time) => Math.max(most, time), Number.EPSILON);
  for (const [name, card] of nodeCards()) card.style.setProperty('--heat', String((times.get(name) ?? 0) / longest));
}

export function revealNodes(names: readonly string[]): void {
  for (const [name, card] of nodeCards()) card.classList.toggle('chosen', names.includes(name));
  const first = viewport.querySelector('.chosen');
  if (first) centreOn(first);
  byId('graph-stage').scrollIntoView({ block: 'nearest' });
}

function showSvg(text: string): void {
  // The drawing escapes every name. Its own style would apply to the whole page, and knows no dark theme.
  const svg = new DOMParser().parseFromString(text, 'image/svg+xml').querySelector('svg') as SVGSVGElement;
  svg.querySelector('style')?.remove();
  showDrawing(svg, svg.querySelector('.missing') ?? svg.querySelector('[data-name]'));
  tintGraph(profile);
}

function showNotice(text: string): void {
  viewport.replaceChildren(element('p', { className: 'muted' }, text));
  tools.hidden = true;
}

export async function showGraph(file: File, missing: readonly string[]): Promise<void> {
  draughtsman.end();
  showNotice('Drawing the graph…');
  byId('graph-stage').hidden = false;
  try {
    const text = await draughtsman.call(new AbortController().signal, (api) => api.drawModel(file, missing));
    showSvg(text);
    const svg = new Blob([text], { type: 'image/svg+xml' });
    offerDownload(byId<HTMLAnchorElement>('save-graph'), svg, `${withoutExtension(file.name)}.svg`);
    tools.hidden = false;
  } catch (error) {
    showNotice(explain(error));
  }
}
