import { importCode } from '@tensel/graph/internal';
import type { Attribute, StoredGraph, StoredModel } from '../model.ts';
import type { Conversions } from '../node.ts';
import { ownConversions } from './table.ts';

const MICROSOFT = 'com.microsoft';

function usesMicrosoft(graph: StoredGraph | undefined): boolean {
  return !!graph?.nodes.some(({ domain, attributes }) => domain === MICROSOFT || anyUsesMicrosoft(attributes));
}

function anyUsesMicrosoft(attributes: ReadonlyMap<string, Attribute>): boolean {
  return [...attributes.values()].some(({ graph }) => usesMicrosoft(graph));
}

/** By the operators' names with their domains. The nodes decide, since a file need not declare a domain. */
export async function loadConversions({ graph, functions }: StoredModel): Promise<Conversions> {
  const inFunctions = [...functions.values()].some(
    (each) => usesMicrosoft(each.graph) || anyUsesMicrosoft(each.defaults),
  );
  if (!usesMicrosoft(graph) && !inFunctions) return ownConversions;
  const { microsoftConversions } = await importCode(import('./microsoft.ts'));
  const entries = Object.entries(microsoftConversions).map(([name, conversion]) => [
    `${MICROSOFT}.${name}`,
    conversion,
  ]);
  return { ...ownConversions, ...Object.fromEntries(entries) };
}
