import { messageOf, TenselError } from '@tensel/ops/internal';
import { allNodesOf, type Graph, type GraphNode } from '../graph.ts';
import { internalOperators } from './internal.ts';
import type { Implementation } from './operator.ts';
import { commonOperators } from './table.ts';

/** The code of the common operators, and of the rare ones if a graph uses any, by name. */
export type LoadedOperators = Readonly<Record<string, Implementation<unknown>>>;

export function importCode<Module>(module: Promise<Module>): Promise<Module> {
  return module.catch((cause) => {
    throw new TenselError('io', `the code of the model's operators did not load: ${messageOf(cause)}`, { cause });
  });
}

// Each is merged once: copying hundreds of entries shows in the load of a small graph.
let atHand: LoadedOperators | undefined;
let all: LoadedOperators | undefined;

/** Imports nothing for a graph that, with its subgraphs, uses only common operators. */
export async function loadOperators(graph: Graph): Promise<LoadedOperators> {
  const isCommon = ({ operator }: GraphNode): boolean => Object.hasOwn(commonOperators, operator);
  atHand ??= { ...commonOperators, ...internalOperators } as LoadedOperators;
  if (allNodesOf(graph).every(isCommon)) return atHand;
  all ??= { ...atHand, ...(await importCode(import('./rare/table.ts'))).rareOperators } as LoadedOperators;
  return all;
}

/** Whether it becomes steps of a plan, rather than running between stages. */
export function isLowered(node: GraphNode, operators: LoadedOperators): boolean {
  return 'lower' in operators[node.operator];
}
