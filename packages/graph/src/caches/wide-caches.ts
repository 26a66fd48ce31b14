// A decoder that was converted to halves may have kept float32 inputs and outputs, and so casts all of its cache twice in
// every run. With only the new tokens cast, the cache stays float32 and can be appended to in place.
import { Graph, type GraphNode, prune, type Ref, usersIn } from '../graph.ts';
import type { ShapeAnalysis } from '../shapes/analysis.ts';

function isCast(node: GraphNode | undefined, from: string, to: string): node is GraphNode {
  return node?.operator === 'cast' && node.inputs[0]?.dtype === from && node.outputs[0].dtype === to;
}

export function keepCachesWide(graph: Graph, analysis: ShapeAnalysis): Graph {
  const appends = graph.nodes.filter(
    ({ operator, outputs }) => operator === 'appendTokens' && outputs[0].dtype === 'float16',
  );
  if (appends.length === 0) return graph;
  const users = usersIn(graph);
  const makers = new Map(graph.nodes.map((node) => [node.outputs[0] as Ref | undefined, node]));
  const replacements = new Map<GraphNode, GraphNode[]>();
  const widened = new Map<Ref | undefined, Ref>();
  for (const append of appends) {
    const [past, added, ...rest] = append.inputs;
    const [present] = append.outputs;
    const narrowing = makers.get(past);
    const [widening, ...others] = (users.get(present) ?? []).filter(({ operator }) => operator !== 'attend');
    const isOutput = graph.outputs.some(({ ref }) => ref === present);
    if (
      !isCast(narrowing, 'float32', 'float16') ||
      !isCast(widening, 'float16', 'float32') ||
      others.length > 0 ||
      isOutput
    )
      continue;
    const cast: GraphNode = { ...widening, inputs: [added], outputs: [{ dtype: 'float32' }] };
    analysis.visit(cast);
    const inputs = [narrowing.inputs[0], cast.outputs[0], ...rest];
    replacements.set(append, [cast, { ...append, inputs, outputs: widening.outputs }]).set(widening, []);
    widened.set(present, widening.outputs[0]);
  }
  if (widened.size === 0) return graph;
  const nodes = graph.nodes.flatMap(
    (node) => replacements.get(node) ?? { ...node, inputs: node.inputs.map((ref) => widened.get(ref) ?? ref) },
  );
  return prune(new Graph(graph.inputs, graph.outputs, nodes));
}
