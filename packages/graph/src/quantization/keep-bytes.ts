// Every form of an 8-bit model reaches the graph as float operators between `dequantize` and `quantize`. This pass moves the
// work onto the bytes. What stays in floats is element-wise for the most part, and so joins the epilogue of a product.
import { Graph, type GraphNode, prune, type Ref, subgraphsOf, usersIn, withSubgraphs } from '../graph.ts';
import type { ShapeAnalysis } from '../shapes/analysis.ts';
import { cancelRequantizing, dequantizeLater, quantizeBeforeConcat } from './moves.ts';
import { multiplyBytes } from './products.ts';
import type { Rewriter, Rule } from './rewrite.ts';

const RULES: readonly Rule[] = [multiplyBytes, dequantizeLater, cancelRequantizing, quantizeBeforeConcat];

export function keepBytes(root: Graph, analysis: ShapeAnalysis): Graph {
  const makers = new Map<Ref | undefined, GraphNode>();

  const rewrite = (graph: Graph): Graph => {
    const users = usersIn(graph);
    const own = new Set(graph.nodes.flatMap(({ outputs }) => outputs));
    for (const { ref } of graph.outputs) own.delete(ref);
    const nodes: GraphNode[] = [];
    const add = (node: GraphNode): void => {
      const rewriter: Rewriter = {
        analysis,
        makerOf: (ref) => makers.get(ref),
        isPrivate: (ref) => own.has(ref) && users.get(ref)?.length === 1,
        emit(operator, inputs, attributes, results) {
          const outputs = typeof results === 'string' ? [{ dtype: results }] : results;
          const emitted = { operator, inputs, attributes: { ...attributes }, outputs, origin: node.origin };
          analysis.visit(emitted);
          add(emitted);
          return outputs[0];
        },
      };
      if (RULES.some((rule) => rule(node, rewriter))) return;
      nodes.push(node);
      for (const ref of node.outputs) makers.set(ref, node);
    };
    for (const node of graph.nodes) {
      const subgraphs = subgraphsOf(node);
      add(subgraphs.length > 0 ? withSubgraphs(node, new Map(subgraphs.map((each) => [each, rewrite(each)]))) : node);
    }
    return prune(new Graph(graph.inputs, graph.outputs, nodes));
  };
  return rewrite(root);
}
