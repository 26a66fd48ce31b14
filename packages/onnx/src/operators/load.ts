import type { ReadOptions } from '@tensel/graph';
import { importCode } from '@tensel/graph/internal';
import { Converter } from '../convert.ts';
import type { Attribute, StoredGraph, StoredModel, StoredNode } from '../model.ts';
import type { Conversions } from '../node.ts';
import { ownConversions } from './table.ts';

const MICROSOFT = 'com.microsoft';
const CLASSICAL = 'ai.onnx.ml';

/** The nodes decide, since a file need not declare a domain. */
function uses({ graph: main, functions }: StoredModel, isWanted: (node: StoredNode) => boolean): boolean {
  const inGraph = (graph: StoredGraph | undefined): boolean =>
    !!graph?.nodes.some((node) => isWanted(node) || inAny(node.attributes));
  const inAny = (attributes: ReadonlyMap<string, Attribute>): boolean =>
    [...attributes.values()].some(({ graph }) => inGraph(graph));
  return inGraph(main) || [...functions.values()].some((each) => inGraph(each.graph) || inAny(each.defaults));
}

/** By the operators' names with their domains. */
async function loadConversions(model: StoredModel): Promise<Conversions> {
  const isRare = ({ domain, operator }: StoredNode): boolean => !domain && !Object.hasOwn(ownConversions, operator);
  const rare = uses(model, isRare) ? await importCode(import('./rare.ts')) : undefined;
  const own = { ...ownConversions, ...rare?.rareConversions };
  if (!uses(model, ({ domain }) => domain === MICROSOFT)) return own;
  const { microsoftConversions } = await importCode(import('./microsoft.ts'));
  const entries = Object.entries(microsoftConversions).map(([name, conversion]) => [
    `${MICROSOFT}.${name}`,
    conversion,
  ]);
  return { ...own, ...Object.fromEntries(entries) };
}

/** Imports the code for just the domains that the model uses. */
export async function loadConverter(bytes: Uint8Array, options: ReadOptions, model: StoredModel): Promise<Converter> {
  const conversions = await loadConversions(model);
  const classical = uses(model, ({ domain }) => domain === CLASSICAL)
    ? await importCode(import('./classical/converter.ts'))
    : undefined;
  return new (classical?.ClassicalConverter ?? Converter)(bytes, options, model, conversions);
}
