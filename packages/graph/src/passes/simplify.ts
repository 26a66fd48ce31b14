// What can be done before any shape is known. It runs once, at load.

import { isPauseDue, pause } from '@tensel/ir/internal';
import { TenselError } from '@tensel/ops/internal';
import { Graph, type GraphNode, prune, type Ref, subgraphsOf, withSubgraphs } from '../graph.ts';
import { isLowered } from '../operators/load.ts';
import { absorbTransposes } from './absorb-transposes.ts';
import { foldAffine } from './fold-affine.ts';
import { type FoldingContext, foldConstants } from './fold-constants.ts';
import { rewritePatterns } from './rewrite.ts';

/** A branch may hold a node that would fail and never runs, so there a failure waits for the run. */
async function foldIn(node: GraphNode, isBranch: boolean, context: FoldingContext): Promise<Ref[] | undefined> {
  try {
    return await foldConstants(node, context);
  } catch (error) {
    context.signal?.throwIfAborted();
    if (isBranch) return undefined;
    const isModelAtFault = error instanceof TenselError && error.code === 'invalid-input';
    throw isModelAtFault ? new TenselError('invalid-model', error.message, { cause: error.cause }) : error;
  }
}

export function simplify(root: Graph, context: FoldingContext): Promise<Graph> {
  const replacements = new Map<Ref, Ref>();
  const replace = (ref: Ref): Ref => replacements.get(ref) ?? ref;

  const simplifyGraph = async (graph: Graph): Promise<Graph> => {
    const nodes: GraphNode[] = [];
    for (const original of absorbTransposes(graph).nodes) {
      if (isPauseDue()) await pause(context.signal);
      const node = { ...original, inputs: original.inputs.map((ref) => ref && replace(ref)) };
      if (!isLowered(node, context.operators)) {
        const subgraphs = new Map<Graph, Graph>();
        for (const subgraph of subgraphsOf(node)) subgraphs.set(subgraph, await simplifyGraph(subgraph));
        nodes.push(withSubgraphs(node, subgraphs));
      } else if (node.operator === 'identity') {
        replacements.set(node.outputs[0], node.inputs[0] as Ref);
      } else {
        const isConstant = node.inputs.every((ref) => !ref || ref.constant);
        const results = isConstant ? await foldIn(node, graph !== root, context) : undefined;
        if (!results) nodes.push(node);
        for (const [index, ref] of results?.entries() ?? []) replacements.set(node.outputs[index], ref);
      }
    }
    const outputs = graph.outputs.map((port) => ({ ...port, ref: replace(port.ref) }));
    return foldAffine(prune(rewritePatterns(new Graph(graph.inputs, outputs, nodes))), context.signal);
  };
  return simplifyGraph(root);
}
