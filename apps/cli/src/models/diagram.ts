// Draws a model's graph as SVG. The demo uses this module too, so it must work in a browser.
import dagre from '@dagrejs/dagre';
import type { Outline } from '@tensel/graph/internal';
import { escapeXml } from '../xml.ts';
import { type Card, cardsOf } from './diagram-cards.ts';

/** A piece of SVG whose top left corner is at the origin. */
interface Drawing {
  width: number;
  height: number;
  markup: string;
}

const LABEL = { columns: 34, lines: 4 };
/** The room that a sign takes, by the class of its text. */
const FONTS = { title: { width: 7.3, height: 15 }, name: { width: 6.1, height: 13 } };
const PADDING = { x: 10, y: 6 };

const STYLE = `svg { background: #fff; font: 12px ui-monospace, monospace; text-anchor: middle }
polyline { fill: none; stroke: #8a8f98; stroke-linejoin: round; marker-end: url(#arrow) }
rect { fill: #f2f3f5; stroke: #8a8f98 } text { fill: #1c1f24 } .name { fill: #565b64; font-size: 10px }
.port > rect { fill: #dcf5e3 } .heavy > rect { fill: #dce9fd } .body > rect { fill: #fff; stroke-dasharray: 4 3 }
.missing > rect { fill: #fdd; stroke: #c22; stroke-width: 2 }`;

/** Any part of a name may be what tells it from others, so it wraps. Only a huge one loses its middle. */
function wrap(text: string): string[][] {
  const half = (LABEL.columns * LABEL.lines) / 2;
  const signs = [...text];
  if (signs.length > 2 * half) signs.splice(half, signs.length - 2 * half + 1, '…');
  const count = Math.ceil(signs.length / LABEL.columns);
  const columns = Math.ceil(signs.length / count);
  return Array.from({ length: count }, (_, line) => signs.slice(line * columns, (line + 1) * columns));
}

function drawLabel(text: string, font: keyof typeof FONTS): Drawing {
  const lines = wrap(text);
  const width = FONTS[font].width * (lines[0]?.length ?? 0);
  const { height } = FONTS[font];
  const spans = lines.map(
    (signs, line) =>
      `<tspan x="${(width / 2).toFixed(1)}" y="${(line + 1) * height - 3}">${escapeXml(signs.join(''))}</tspan>`,
  );
  return { width, height: lines.length * height, markup: `<text class="${font}">${spans.join('')}</text>` };
}

function place({ markup }: Drawing, x: number, y: number): string {
  return `<g transform="translate(${x.toFixed(1)} ${y.toFixed(1)})">${markup}</g>`;
}

/** The parts one below the other, in a frame. `opening` begins the group that holds it all. */
function drawBox(opening: string, parts: readonly Drawing[]): Drawing {
  const width = 2 * PADDING.x + Math.max(...parts.map((part) => part.width));
  let [bottom, contents] = [PADDING.y, ''];
  for (const part of parts) {
    contents += place(part, (width - part.width) / 2, bottom);
    bottom += part.height;
  }
  const height = bottom + PADDING.y;
  const frame = `<rect width="${width.toFixed(1)}" height="${height}" rx="6"/>`;
  return { width, height, markup: `${opening}${frame}${contents}</g>` };
}

function drawBodies(bodies: Card['bodies']): Drawing {
  const row = { width: 0, height: 0, markup: '' };
  for (const { name, cards } of bodies) {
    const box = drawBox('<g class="body">', [drawLabel(name, 'name'), drawGraph(cards)]);
    if (row.width > 0) row.width += PADDING.x;
    row.markup += place(box, row.width, PADDING.y);
    row.width += box.width;
    row.height = Math.max(row.height, box.height + 2 * PADDING.y);
  }
  return row;
}

function drawCard({ title, subtitle, kind, bodies }: Card): Drawing {
  const tooltip = `<title>${escapeXml(`${title} ${subtitle}`)}</title>`;
  const parts = [drawLabel(title, 'title'), drawLabel(subtitle, 'name'), drawBodies(bodies)];
  return drawBox(`<g class="${kind}" data-name="${escapeXml(subtitle)}">${tooltip}`, parts);
}

function layOut(cards: readonly Card[], drawings: readonly Drawing[]): dagre.graphlib.Graph {
  const layout = new dagre.graphlib.Graph();
  layout.setGraph({ ranksep: 26, nodesep: 18, edgesep: 10, marginx: 16, marginy: 16, ranker: 'tight-tree' });
  // A tensor comes from its latest writer so far, or from a later one in a file that is out of order.
  const writers = new Map(cards.flatMap(({ outputs }, index) => outputs.map((name) => [name, index] as const)));
  for (const [index, { inputs, outputs }] of cards.entries()) {
    layout.setNode(String(index), { width: drawings[index].width, height: drawings[index].height });
    for (const name of inputs)
      if (name && writers.has(name)) layout.setEdge(String(writers.get(name)), String(index), {});
    for (const name of outputs) writers.set(name, index);
  }
  dagre.layout(layout);
  return layout;
}

function drawGraph(cards: readonly Card[]): Drawing {
  if (cards.length === 0) return { width: 0, height: 0, markup: '' };
  const drawings = cards.map(drawCard);
  const layout = layOut(cards, drawings);
  const [width, height] = [layout.graph().width, layout.graph().height].map((side) => Math.ceil(side ?? 0));
  const lines = layout.edges().map((edge) => {
    const points = layout.edge(edge).points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`);
    return `<polyline points="${points.join(' ')}"/>`;
  });
  const placed = drawings.map((drawing, index) => {
    const { x, y } = layout.node(String(index));
    return place(drawing, x - drawing.width / 2, y - drawing.height / 2);
  });
  return { width, height, markup: [...lines, ...placed].join('\n') };
}

/** The operators among `missing` are marked. */
export function drawDiagram(outline: Outline, missing: readonly string[]): string {
  const { width, height, markup } = drawGraph(cardsOf(outline, missing));
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<style>${STYLE}</style>
<marker id="arrow" markerWidth="7" markerHeight="6" refX="7" refY="3" orient="auto"><path d="M0 0L7 3L0 6" fill="#8a8f98"/></marker>
${markup}
</svg>
`;
}
