// What a diagram of a model shows: a card for each port and node.
import { MAX_DEPTH, type Outline, type OutlineBody, type OutlineNode } from '@tensel/graph/internal';
import { formatShape, TenselError } from '@tensel/ops/internal';

export interface Card extends Pick<OutlineNode, 'inputs' | 'outputs'> {
  title: string;
  subtitle: string;
  kind: 'port' | 'missing' | 'heavy' | 'plain';
  /** Each is a diagram of its own, inside the card. */
  bodies: { name: string; cards: Card[] }[];
}

/** The layout's time grows much faster than the graph. */
const MAX_CARDS = 3000;
const CONSTANTS = ['Constant', 'Const', 'TrainableParam'];

const isDrawn = ({ operator }: OutlineNode): boolean => !CONSTANTS.includes(operator);

/** How many of `room` cards are left after these nodes with their bodies. Negative if they do not fit. */
function roomAfter(nodes: readonly OutlineNode[], room: number, depth = 0): number {
  const drawn = nodes.filter(isDrawn);
  let left = room - drawn.length;
  for (const { inputs, outputs, nodes: inner } of drawn.flatMap(({ bodies = [] }) => bodies)) {
    if (left < 0 || depth === MAX_DEPTH) return -1;
    left = roomAfter(inner, left - inputs.length - outputs.length, depth + 1);
  }
  return left;
}

function kindOf(operator: string, missing: readonly string[]): Card['kind'] {
  if (missing.some((feature) => feature === operator || feature.startsWith(`${operator} (`))) return 'missing';
  return /conv(?!ert)|matmul|gemm|innerproduct|lstm|gru/i.test(operator) ? 'heavy' : 'plain';
}

function portCard(side: 'input' | 'output', name: string, subtitle: string): Card {
  const [inputs, outputs] = side === 'input' ? [[], [name]] : [[name], []];
  return { title: name, subtitle, kind: 'port', inputs, outputs, bodies: [] };
}

/** Constants are left out, and so are all bodies if they would pass the limit. */
export function cardsOf({ inputs, outputs, nodes }: Outline, missing: readonly string[]): Card[] {
  const ports = inputs.length + outputs.length;
  const count = ports + nodes.filter(isDrawn).length;
  if (count > MAX_CARDS) {
    throw new TenselError('limit', `a graph of ${count} nodes is past the limit of ${MAX_CARDS} for drawing`);
  }
  const showsBodies = roomAfter(nodes, MAX_CARDS - ports) >= 0;

  const nodeCard = ({ name, operator, inputs, outputs, bodies = [] }: OutlineNode): Card => ({
    title: operator,
    subtitle: name,
    kind: kindOf(operator, missing),
    inputs,
    outputs,
    bodies: showsBodies ? bodies.map((body) => ({ name: body.name, cards: bodyCards(body) })) : [],
  });
  const bodyCards = (body: OutlineBody): Card[] => [
    ...body.inputs.map((name) => portCard('input', name, '')),
    ...body.nodes.filter(isDrawn).map(nodeCard),
    ...body.outputs.map((name) => portCard('output', name, '')),
  ];
  const typeOf = ({ dtype, shape }: Outline['inputs'][number]): string =>
    [dtype, shape && formatShape(shape)].filter(Boolean).join(' ');
  return [
    ...inputs.map((port) => portCard('input', port.name, typeOf(port))),
    ...nodes.filter(isDrawn).map(nodeCard),
    ...outputs.map((port) => portCard('output', port.name, typeOf(port))),
  ];
}
