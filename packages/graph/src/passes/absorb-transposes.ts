// A product reads its weights in any order. Folding their transposition would copy them, and a tied embedding, which
// is also looked up as it is, would then be held twice. So this comes before constants are folded.

import { Graph, type GraphNode, prune, type Ref } from '../graph.ts';

const isMatrix = (ref: Ref | undefined): boolean => ref?.constant?.shape.length === 2;

/** The matrix of weights that a node transposes, if it does. */
function transposedMatrix(
  { operator, inputs: [matrix, order] }: GraphNode,
  dequantized: ReadonlySet<Ref>,
): Ref | undefined {
  if (operator !== 'transpose' || !matrix || !(isMatrix(matrix) || dequantized.has(matrix))) return undefined;
  const isSwap = !order || (order.constant?.shape.length === 1 && order.constant.data.join() === '1,0');
  return isSwap ? matrix : undefined;
}

export function absorbTransposes(graph: Graph): Graph {
  const originals = new Map<Ref | undefined, Ref>();
  const dequantized = new Set<Ref>();
  for (const node of graph.nodes) {
    const [levels, ...parameters] = node.inputs;
    // Parameters of more axes would broadcast.
    const keepsRank = (ref: Ref | undefined): boolean => !ref || (ref.constant?.shape.length ?? Infinity) <= 2;
    if (node.operator === 'dequantize' && isMatrix(levels) && parameters.every(keepsRank))
      dequantized.add(node.outputs[0]);
    const matrix = transposedMatrix(node, dequantized);
    if (matrix) originals.set(node.outputs[0], matrix);
  }
  if (originals.size === 0) return graph;
  const nodes = graph.nodes.map((node) => {
    const matrix = node.operator === 'matmul' && originals.get(node.inputs[1]);
    if (!matrix) return node;
    const attributes = { ...node.attributes, transposeB: !node.attributes.transposeB };
    return { ...node, inputs: node.inputs.with(1, matrix), attributes };
  });
  return prune(new Graph(graph.inputs, graph.outputs, nodes));
}
