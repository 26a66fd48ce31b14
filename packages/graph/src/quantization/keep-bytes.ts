// Every form of an 8-bit model reaches the graph as float operators between `dequantize` and `quantize`. This pass moves the
// work onto the bytes. What stays in floats is element-wise for the most part, and so joins the epilogue of a product.
import { isPauseDue, pause } from '@tensel/ir/internal';
import { Graph, type GraphNode, prune, type Ref, subgraphsOf, usersIn, withSubgraphs } from '../graph.ts';
import { inPieces } from '../reading/reading.ts';
import type { ShapeAnalysis } from '../shapes/analysis.ts';
import { cancelRequantizing, dequantizeLater, padWithZeroPoint, quantizeBeforeConcat } from './moves.ts';
import { multiplyBytes } from './products.ts';
import { multiplyOut } from './requantize.ts';
import type { Rewriter, Rule } from './rewrite.ts';
import { packingWeights } from './weights.ts';

export async function keepBytes(root: Graph, analysis: ShapeAnalysis, signal?: AbortSignal): Promise<Graph> {
  const deferred: (() => void)[] = [];
  const rules: Rule[] = [
    multiplyBytes,
    dequantizeLater,
    padWithZeroPoint,
    packingWeights((length, work) => deferred.push(...inPieces(length, work))),
    cancelRequantizing,
    quantizeBeforeConcat,
    multiplyOut,
  ];
  const makers = new Map<Ref | undefined, GraphNode>();

  const rewrite = (graph: Graph): Graph => {
    const users = usersIn(graph);
    const privates = new Set(
      graph.nodes.flatMap(({ outputs }) => outputs).filter((ref) => users.get(ref)?.length === 1),
    );
    for (const { ref } of graph.outputs) privates.delete(ref);
    const nodes: GraphNode[] = [];
    const add = (node: GraphNode): void => {
      const rewriter: Rewriter = {
        analysis,
        makerOf: (ref) => makers.get(ref),
        isPrivate: (ref) => privates.has(ref),
        emit(operator, inputs, attributes, results) {
          const outputs = typeof results === 'string' ? [{ dtype: results }] : results;
          const emitted = { operator, inputs, attributes: { ...attributes }, outputs, origin: node.origin };
          analysis.visit(emitted);
          add(emitted);
          return outputs[0];
        },
      };
      if (rules.some((rule) => rule(node, rewriter))) return;
      nodes.push(node);
      for (const ref of node.outputs) makers.set(ref, node);
    };
    for (const node of graph.nodes) {
      const subgraphs = subgraphsOf(node);
      add(subgraphs.length > 0 ? withSubgraphs(node, new Map(subgraphs.map((each) => [each, rewrite(each)]))) : node);
    }
    return prune(new Graph(graph.inputs, graph.outputs, nodes));
  };
  const graph = rewrite(root);
  for (const piece of deferred) {
    if (isPauseDue()) await pause(signal);
    piece();
  }
  return graph;
}
