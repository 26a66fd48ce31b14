// Rewrites a decoder so that its cache stays put. Before: `present = appendTokens(past, new)` for each key and value, whose
// shapes change with every token. After:
//
//   evaluateOnce     masks, positions, and the shapes of the new tokens
//   reserveCaches    each past as a cache with spare capacity, and the masks padded to that
//   ...              the layers, with `appendInPlace` and `attend` taking the length as a number: one plan for all tokens
//   cachePrefixes    the filled parts, as the outputs

import { describeOrigin } from '@tensel/ir/internal';
import { integerConstant } from '../constant-ref.ts';
import type { Finding } from '../fusions/fusion.ts';
import { Graph, type GraphNode, prune, type Ref, usersIn } from '../graph.ts';
import type { LoadedOperators } from '../operators/load.ts';
import type { ShapeAnalysis } from '../shapes/analysis.ts';
import { keyOf } from '../shapes/formula.ts';
import { withHeads } from '../shapes/rules.ts';
import { sizesNode } from '../shapes/sizes.ts';
import { copyingGraph } from './copy.ts';
import { splitOffSmallStage } from './small-stage.ts';
import { unstack } from './stacked.ts';

export interface PinningContext {
  readonly analysis: ShapeAnalysis;
  readonly operators: LoadedOperators;
}

type Users = ReadonlyMap<Ref, readonly GraphNode[]>;

/** Why one append cannot be done in place, if it cannot. */
function obstacleTo(
  { inputs: [past], outputs: [present] }: GraphNode,
  appends: readonly GraphNode[],
  graph: Graph,
  users: Users,
): string | undefined {
  if (past?.dtype !== present.dtype) return 'its past has another type than its new tokens';
  if (!graph.outputs.some(({ ref }) => ref === present)) return 'its present is no output';
  const isCache = (ref: Ref | undefined): boolean => appends.some(({ outputs }) => outputs[0] === ref);
  const stranger = users
    .get(present)
    ?.find(
      ({ operator, inputs: [query, key, value, ...rest] }) =>
        operator !== 'attend' || !isCache(key) || !isCache(value) || [query, ...rest].includes(present),
    );
  return stranger && `${describeOrigin(stranger.origin)} needs all of it`;
}

/** A node that gives the sizes `[batch, heads, tokens, size]` of what an append adds. */
function addedSizesOf({ inputs, attributes, origin }: GraphNode, analysis: ShapeAnalysis): GraphNode | undefined {
  const given = analysis.shapeOf(inputs[1]);
  const shape = given && withHeads(given, attributes.heads as number | undefined);
  return shape?.every((size) => size !== undefined) ? sizesNode(shape, false, { dtype: 'int32' }, origin) : undefined;
}

/** The graph's layers on reserved caches, between the nodes that reserve them and give their filled parts. */
function onReservedCaches(
  layers: readonly GraphNode[],
  appends: readonly GraphNode[],
  addedSizes: readonly Ref[],
): GraphNode[] {
  const { origin } = appends[0];
  const cacheIndices = new Map(appends.map(({ outputs }, index) => [outputs[0] as Ref | undefined, index]));
  const readers = layers.filter(({ operator, inputs }) => operator === 'attend' && cacheIndices.has(inputs[1]));
  const masks = [...new Set(readers.flatMap(({ inputs }) => inputs[3] ?? []))];
  const inputs: Ref[] = [];
  const placeOf = (ref: Ref | undefined): number | undefined =>
    ref && (inputs.includes(ref) ? inputs.indexOf(ref) : inputs.push(ref) - 1);
  const indexOf = (cache: Ref | undefined): number => cacheIndices.get(cache) as number;
  const attributes = {
    caches: appends.map(({ inputs: [past, , starts, total] }, index) => ({
      past: placeOf(past),
      added: placeOf(addedSizes[index]),
      starts: placeOf(starts),
      total: placeOf(total),
    })),
    readers: readers.map(({ inputs: [, key, value, mask], attributes: { maskFit } }) => ({
      key: indexOf(key),
      value: indexOf(value),
      mask: mask && masks.indexOf(mask),
      maskFit,
    })),
    masks: masks.map(placeOf),
    ...Object.fromEntries(appends.map(({ outputs: [{ dtype }] }) => [dtype, copyingGraph(dtype, origin)])),
  };

  const like = ({ dtype }: Ref): Ref => ({ dtype });
  const presents = appends.map(({ outputs }) => outputs[0]);
  const [starts, ends]: Ref[] = [{ dtype: 'int32' }, { dtype: 'int32' }];
  const [caches, filled, paddedMasks] = [presents, presents, masks].map((refs) => refs.map(like));
  const nodes: GraphNode[] = [
    { operator: 'reserveCaches', inputs, outputs: [starts, ends, ...caches, ...paddedMasks], attributes, origin },
  ];
  const pick = (vector: Ref, index: number): Ref => {
    const element = like(vector);
    nodes.push({
      operator: 'gather',
      inputs: [vector, integerConstant([], [index])],
      outputs: [element],
      attributes: { axis: 0 },
      origin,
    });
    return element;
  };
  for (const node of layers) {
    const index = cacheIndices.get(node.outputs[0]);
    if (index !== undefined) {
      const [, added, ownStarts] = node.inputs;
      const operands = [caches[index], added, ownStarts ?? pick(starts, index)];
      nodes.push({ ...node, operator: 'appendInPlace', inputs: operands, outputs: [filled[index]] });
    } else if (readers.includes(node)) {
      const [query, key, value, mask, counts, firstPlaces] = node.inputs;
      const operands = [
        query,
        filled[indexOf(key)],
        filled[indexOf(value)],
        mask && paddedMasks[masks.indexOf(mask)],
        counts ?? pick(ends, indexOf(key)),
        firstPlaces,
      ];
      nodes.push({ ...node, inputs: operands, attributes: { ...node.attributes, maskFit: 'prefix' } });
    } else {
      nodes.push(node);
    }
  }
  return [
    ...nodes,
    { operator: 'cachePrefixes', inputs: [ends, ...filled], outputs: presents, attributes: {}, origin },
  ];
}

/** All caches of a graph are pinned, or none: one that grows would have the whole graph planned again all the same. */
export function pinCaches(whole: Graph, { analysis, operators }: PinningContext, findings: Finding[]): Graph {
  const { graph, before, after } = unstack(whole);
  const made = new Set(graph.nodes.flatMap(({ outputs }) => outputs));
  const appends = graph.nodes.filter(
    ({ operator, inputs: [past] }) => operator === 'appendTokens' && past && !past.constant && !made.has(past),
  );
  if (appends.length === 0) return whole;
  const refuse = ({ origin }: GraphNode, reason: string): Graph => {
    findings.push({ pattern: 'cache in place', origin, reason });
    return whole;
  };

  const users = usersIn(graph);
  const sizeNodes = new Map<string, GraphNode>();
  const addedSizes: Ref[] = [];
  for (const append of appends) {
    const obstacle = obstacleTo(append, appends, graph, users);
    const node = addedSizesOf(append, analysis);
    if (obstacle || !node)
      return refuse(append, obstacle ?? 'the shape of its new tokens does not follow from the inputs');
    const key = `${analysis.shapeOf(append.inputs[1])?.map(keyOf)} ${append.attributes.heads}`;
    if (!sizeNodes.has(key)) sizeNodes.set(key, node);
    addedSizes.push((sizeNodes.get(key) as GraphNode).outputs[0]);
  }

  const masks = appends.flatMap(({ outputs }) => users.get(outputs[0]) ?? []).map(({ inputs }) => inputs[3]);
  const wanted = [...masks, ...addedSizes, ...appends.flatMap(({ inputs }) => inputs.slice(2))].filter(
    (ref) => ref !== undefined,
  );
  const pasts = [...appends, ...before].map(({ inputs }) => inputs[0] as Ref);
  const extended = new Graph(graph.inputs, graph.outputs, [...graph.nodes, ...sizeNodes.values()]);
  const split = splitOffSmallStage(extended, wanted, pasts, operators);
  if ('obstacle' in split)
    return refuse(appends[0], `a mask or a size waits for ${describeOrigin(split.obstacle.origin)}`);
  for (const { origin } of appends) findings.push({ pattern: 'cache in place', origin });
  const nodes = [...before, split.small, ...onReservedCaches(split.rest, appends, addedSizes), ...after];
  return prune(new Graph(whole.inputs, whole.outputs, nodes));
}
