// Every form of an 8-bit model reaches the graph as float operators between `dequantize` and `quantize`. This pass moves the
// work onto the bytes. What stays in floats is element-wise for the most part, and so joins the epilogue of a product.
import { isPauseDue, pause } from '@tensel/ir/internal';
import { sizeOf, TenselError } from '@tensel/ops/internal';
import { allNodesOf, Graph, type GraphNode, prune, type Ref, subgraphsOf, usersIn, withSubgraphs } from '../graph.ts';
import { inPieces } from '../reading/reading.ts';
import type { ShapeAnalysis } from '../shapes/analysis.ts';
import { readsOnlyShapes } from '../shapes/sizes.ts';
import { cancelRequantizing, dequantizeLater, padWithZeroPoint, quantizeBeforeConcat } from './moves.ts';
import { multiplyBytes } from './products.ts';
import { multiplyOut } from './requantize.ts';
import type { Rewriter, Rule } from './rewrite.ts';
import { packingWeights } from './weights.ts';

const MAX_WIDENED_BYTES = 2 ** 31;

/** The weights that no rule has taken are about to be folded into floats. */
function checkWidening(graph: Graph): void {
  const sizes = new Map<Ref | undefined, number>();
  let bytes = 0;
  for (const { operator, inputs, outputs } of allNodesOf(graph)) {
    if (!inputs.every((ref) => !ref || ref.constant || sizes.has(ref))) continue;
    const size = sizes.get(inputs[0]) ?? sizeOf(inputs[0]?.constant?.shape ?? []);
    sizes.set(outputs[0], size);
    if (operator === 'dequantize') bytes += 4 * size;
  }
  if (bytes <= MAX_WIDENED_BYTES) return;
  const cause = 'the quantised weights that no kernel reads as they are';
  throw new TenselError('limit', `${cause} take ${bytes} bytes as floats, which is past the limit of 2 GiB`);
}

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
      graph.nodes
        .flatMap(({ outputs }) => outputs)
        .filter((ref) => users.get(ref)?.filter((user) => !readsOnlyShapes(user)).length === 1),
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
  checkWidening(graph);
  for (const piece of deferred) {
    if (isPauseDue()) await pause(signal);
    piece();
  }
  return graph;
}
