// The graph of the visitor's model, tinted by where the time goes.
import { messageOf } from '@tensel/ops/internal';
import type { ProfileEntry } from 'tensel';
import { byId, element, offerDownload } from '../dom.ts';
import { Engine } from '../engine/client.ts';
import { sentence, withoutExtension } from '../wording.ts';

const viewport = byId('graph');
const saveLink = byId<HTMLAnchorElement>('save-graph');
/** Laying out a large graph takes long and never pauses, so it has a worker to itself. */
const draughtsman = new Engine();
let cards = new Map<string, SVGElement>();
let profile: readonly ProfileEntry[] = [];

function centreOn(card: Element): void {
  const inner = card.getBoundingClientRect();
  const outer = viewport.getBoundingClientRect();
  viewport.scrollBy(
    inner.left - outer.left + (inner.width - outer.width) / 2,
    inner.top - outer.top + (inner.height - outer.height) / 2,
  );
}

export function tintGraph(entries: readonly ProfileEntry[]): void {
  profile = entries;
  const times = new Map<string, number>();
  for (const { nodes, milliseconds } of entries) {
    for (const name of new Set(nodes)) times.set(name, (times.get(name) ?? 0) + milliseconds);
  }
  const longest = [...times.values()].reduce((most, time) => Math.max(most, time), Number.EPSILON);
  for (const [name, card] of cards) card.style.setProperty('--heat', String((times.get(name) ?? 0) / longest));
}

export function revealNodes(names: readonly string[]): void {
  for (const [name, card] of cards) card.classList.toggle('chosen', names.includes(name));
  const first = viewport.querySelector('.chosen');
  if (first) centreOn(first);
  viewport.scrollIntoView({ block: 'nearest' });
}

function showSvg(text: string): void {
  // The drawing escapes every name. Its own style would apply to the whole page, and knows no dark theme.
  const svg = new DOMParser().parseFromString(text, 'image/svg+xml').documentElement;
  svg.querySelector('style')?.remove();
  viewport.replaceChildren(svg);
  const named = [...svg.querySelectorAll<SVGElement>('g:not(.port)')].filter(({ dataset }) => dataset.name);
  cards = new Map(named.map((card) => [card.dataset.name as string, card]));
  tintGraph(profile);
  const first = svg.querySelector('.missing') ?? svg.querySelector('g');
  if (first) centreOn(first);
}

export function clearGraph(): void {
  draughtsman.end();
  cards = new Map();
  profile = [];
  saveLink.hidden = true;
  byId('graph-stage').hidden = true;
}

export async function showGraph(file: File, missing: readonly string[]): Promise<void> {
  viewport.replaceChildren(element('p', { className: 'muted' }, 'Drawing the graph…'));
  byId('graph-stage').hidden = false;
  try {
    const text = await draughtsman.call(new AbortController().signal, (api) => api.drawModel(file, missing));
    showSvg(text);
    offerDownload(saveLink, new Blob([text], { type: 'image/svg+xml' }), `${withoutExtension(file.name)}.svg`);
  } catch (error) {
    viewport.replaceChildren(element('p', { className: 'muted' }, sentence(messageOf(error))));
  }
}
