// What can be done before any size is known. It runs once, at load.

import { createReferenceBackend } from '@tensel/ir/internal';
import { pinAnyCaches } from '../caches/load.ts';
import { applyFusions } from '../fusions/apply.ts';
import type { Finding } from '../fusions/fusion.ts';
import { allNodesOf, Graph, type GraphNode, mapSubgraphs, prune, type Ref, subgraphsOf } from '../graph.ts';
import { withPadding } from '../lengths/load.ts';
import { importCode, loadOperators } from '../operators/load.ts';
import { foldAffine } from './fold-affine.ts';
import type { FoldingContext } from './fold-constants.ts';
import { foldPadding } from './fold-padding.ts';
import { propagate } from './propagate.ts';

/** Applies a pass to each subgraph, and then to the graph around it. */
async function everywhere(graph: Graph, pass: (graph: Graph) => Graph | Promise<Graph>): Promise<Graph> {
  const nodes = graph.nodes.slice();
  for (const [index, node] of nodes.entries()) {
    if (subgraphsOf(node).length > 0) nodes[index] = await mapSubgraphs(node, (subgraph) => everywhere(subgraph, pass));
  }
  return pass(new Graph(graph.inputs, graph.outputs, nodes));
}

/** It is folded only once the products that can read its integers have found them. */
const dequantizesBytes = ({ operator, inputs }: GraphNode): boolean =>
  operator === 'dequantize' && (inputs[0] as Ref).dtype.endsWith('int8');

/** `findings` gains an entry for each pattern that was fused, or nearly was. */
export async function simplify(source: Graph, context: FoldingContext, findings: Finding[] = []): Promise<Graph> {
  let { graph, analysis } = await propagate(source, context, dequantizesBytes);
  if (allNodesOf(graph).some(dequantizesBytes)) {
    const { keepBytes } = await importCode(import('../quantization/keep-bytes.ts'));
    ({ graph, analysis } = await propagate(await keepBytes(graph, analysis, context.signal), context));
  }
  graph = await everywhere(graph, (each) => prune(applyFusions(each, analysis, findings)));
  // The fused nodes say more of their results' shapes than their parts did.
  if (findings.some(({ reason }) => !reason)) ({ graph, analysis } = await propagate(graph, context));
  return everywhere(graph, async (each) => {
    // First, since the folds drop tensors that the analysis may speak of.
    const pinned = await pinAnyCaches(each, { analysis, operators: context.operators }, findings);
    return foldAffine(prune(foldPadding(pinned)), context.signal);
  });
}

/** What loading the graph would fuse, and what it nearly would. */
export async function findFusions(graph: Graph): Promise<Finding[]> {
  const findings: Finding[] = [];
  const context = { operators: await loadOperators(graph), backend: createReferenceBackend() };
  await withPadding(await simplify(graph, context, findings), findings);
  return findings;
}
