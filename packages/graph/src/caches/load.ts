import type { Finding } from '../fusions/fusion.ts';
import { allNodesOf, type Graph } from '../graph.ts';
import { importCode, type LoadedOperators } from '../operators/load.ts';
import type { PinningContext } from './pin.ts';

const importTable = (): Promise<typeof import('./table.ts')> => importCode(import('./table.ts'));

/** With the operators that `pinCaches` has written, if it has. */
export async function withCacheOperators(operators: LoadedOperators, graph: Graph): Promise<LoadedOperators> {
  if (!allNodesOf(graph).some(({ operator }) => operator === 'reserveCaches')) return operators;
  return { ...operators, ...(await importTable()).cacheOperators } as LoadedOperators;
}

/** Imports nothing for a graph that appends to no past. */
export async function pinAnyCaches(graph: Graph, context: PinningContext, findings: Finding[]): Promise<Graph> {
  if (!graph.nodes.some(({ operator, inputs }) => operator === 'appendTokens' && inputs[0])) return graph;
  const operators = await withCacheOperators(context.operators, graph);
  const { keepCachesWide, pinCaches } = await importTable();
  return pinCaches(keepCachesWide(graph, context.analysis), { ...context, operators }, findings);
}
