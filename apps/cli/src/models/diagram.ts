// Draws a model's graph as SVG. The demo uses this module too, so it must work in a browser.
import dagre from '@dagrejs/dagre';
import type { Outline, OutlineNode, OutlinePort } from '@tensel/graph/internal';
import { formatShape, TenselError } from '@tensel/ops/internal';

interface Card extends Pick<OutlineNode, 'inputs' | 'outputs'> {
  title: string;
  subtitle: string;
  kind: 'port' | 'missing' | 'heavy' | 'plain';
}

/** The layout's time grows much faster than the graph. */
const MAX_CARDS = 3000;
const MAX_LABEL = 34;
const CARD_HEIGHT = 40;
const CONSTANTS = ['Constant', 'Const', 'TrainableParam'];

const STYLE = `svg { background: #fff; font: 12px ui-monospace, monospace; text-anchor: middle }
polyline { fill: none; stroke: #8a8f98; stroke-linejoin: round; marker-end: url(#arrow) }
rect { fill: #f2f3f5; stroke: #8a8f98 } text { fill: #1c1f24 } .name { fill: #565b64; font-size: 10px }
.port rect { fill: #dcf5e3 } .heavy rect { fill: #dce9fd } .missing rect { fill: #fdd; stroke: #c22; stroke-width: 2 }`;

/** Names come from the file, so they are escaped, and rid of what XML forbids. */
function escapeXml(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[<>&"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** The end of a long name is the part that tells it from others. */
function shorten(text: string): string {
  const signs = [...text];
  return signs.length > MAX_LABEL ? `…${signs.slice(1 - MAX_LABEL).join('')}` : text;
}

function cardsOf({ inputs, outputs, nodes }: Outline, missing: readonly string[]): Card[] {
  const portCard = ({ name, dtype, shape }: OutlinePort): Omit<Card, 'inputs' | 'outputs'> => ({
    title: name,
    subtitle: [dtype, shape && formatShape(shape)].filter(Boolean).join(' '),
    kind: 'port',
  });
  const kindOf = (operator: string): Card['kind'] => {
    if (missing.some((feature) => feature === operator || feature.startsWith(`${operator} (`))) return 'missing';
    return /conv(?!ert)|matmul|gemm|innerproduct|lstm|gru/i.test(operator) ? 'heavy' : 'plain';
  };
  return [
    ...inputs.map((port) => ({ ...portCard(port), inputs: [], outputs: [port.name] })),
    ...nodes
      .filter(({ operator }) => !CONSTANTS.includes(operator))
      .map((node) => ({ ...node, title: node.operator, subtitle: node.name, kind: kindOf(node.operator) })),
    ...outputs.map((port) => ({ ...portCard(port), inputs: [port.name], outputs: [] })),
  ];
}

function layOut(cards: readonly Card[]): dagre.graphlib.Graph {
  const layout = new dagre.graphlib.Graph();
  layout.setGraph({ ranksep: 26, nodesep: 18, edgesep: 10, marginx: 16, marginy: 16, ranker: 'tight-tree' });
  // A tensor comes from its latest writer so far, or from a later one in a file that is out of order.
  const writers = new Map(cards.flatMap(({ outputs }, index) => outputs.map((name) => [name, index] as const)));
  for (const [index, { title, subtitle, inputs, outputs }] of cards.entries()) {
    const width = 20 + Math.max(7.3 * shorten(title).length, 6.1 * shorten(subtitle).length);
    layout.setNode(String(index), { width, height: CARD_HEIGHT });
    for (const name of inputs)
      if (name && writers.has(name)) layout.setEdge(String(writers.get(name)), String(index), {});
    for (const name of outputs) writers.set(name, index);
  }
  dagre.layout(layout);
  return layout;
}

function drawCard({ title, subtitle, kind }: Card, { x, y, width }: dagre.Node): string {
  return `<g class="${kind}" data-name="${escapeXml(subtitle)}" transform="translate(${x.toFixed(1)} ${y.toFixed(1)})">
<title>${escapeXml(`${title} ${subtitle}`)}</title>
<rect x="${(-width / 2).toFixed(1)}" y="${-CARD_HEIGHT / 2}" width="${width.toFixed(1)}" height="${CARD_HEIGHT}" rx="6"/>
<text y="-3">${escapeXml(shorten(title))}</text><text class="name" y="12">${escapeXml(shorten(subtitle))}</text></g>`;
}

/** Constants are left out, and the operators among `missing` are marked. */
export function drawDiagram(outline: Outline, missing: readonly string[]): string {
  const cards = cardsOf(outline, missing);
  if (cards.length > MAX_CARDS) {
    throw new TenselError('limit', `a graph of ${cards.length} nodes is past the limit of ${MAX_CARDS} for drawing`);
  }
  const layout = layOut(cards);
  const [width, height] = [layout.graph().width, layout.graph().height].map((side) => Math.ceil(side ?? 0));
  const lines = layout.edges().map((edge) => {
    const points = layout.edge(edge).points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`);
    return `<polyline points="${points.join(' ')}"/>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<style>${STYLE}</style>
<marker id="arrow" markerWidth="7" markerHeight="6" refX="7" refY="3" orient="auto"><path d="M0 0L7 3L0 6" fill="#8a8f98"/></marker>
${[...lines, ...cards.map((card, index) => drawCard(card, layout.node(String(index))))].join('\n')}
</svg>
`;
}
