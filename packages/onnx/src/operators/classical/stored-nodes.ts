// The trees of TreeEnsembleClassifier and TreeEnsembleRegressor, whose nodes go by a tree's id and one of their own.

import type { Work } from '@tensel/ir/internal';
import { invalidModel, quote } from '@tensel/ops/internal';
import type { OnnxNode } from '../../node.ts';
import { DELIMITED, type Message } from '../../protobuf.ts';
import { MODES } from './forest-tables.ts';
import { checkLength, collect, countTo, readNumbers, STRINGS } from './lists.ts';

const MODE_NAMES = [...MODES, 'LEAF'];
export const LEAF = MODES.length;

/** Decoding each of a million names would take seconds. */
function modesIn(message: Message): number[] {
  const modes: number[] = [];
  message.each(STRINGS, DELIMITED, (file, start, end) => {
    const mode = MODE_NAMES.findIndex((name) => {
      let place = start;
      while (place < end && file[place] === name.charCodeAt(place - start)) place++;
      return place === end && name.length === end - start;
    });
    if (mode < 0) invalidModel(`there is no mode ${quote(message.strings(STRINGS)[modes.length])}`);
    modes.push(mode);
  });
  return modes;
}

/** Lists that have an item for each of `count` things. Without a count, the first sets it. */
export function* readColumns(node: OnnxNode, names: readonly string[], count?: number): Work<Float64Array[]> {
  const lists: Float64Array[] = [];
  for (const name of names) {
    const list = yield* readNumbers(node, name);
    lists.push(list);
    checkLength(name, list, count ?? lists[0].length);
  }
  return lists;
}

interface Tree {
  /** The place of its root, which its other nodes follow. */
  readonly start: number;
  /** The places of the nodes whose id is not their distance from the root. */
  readonly strays: Map<number, number>;
}

export interface StoredNodes {
  readonly modes: Float64Array;
  readonly treeIds: Float64Array;
  readonly rootPlaces: readonly number[];
  /** Where a node stands in the lists. */
  placeOf(treeId: number, nodeId: number): number;
}

export function* readNodes(node: OnnxNode): Work<StoredNodes> {
  const modes = yield* collect(node.attribute('nodes_modes')?.message, modesIn);
  const [treeIds, nodeIds] = yield* readColumns(node, ['nodes_treeids', 'nodes_nodeids'], modes.length);
  const trees = new Map<number, Tree>();
  let tree: Tree;
  yield* countTo(modes.length, (place) => {
    const treeId = treeIds[place];
    if (treeId !== treeIds[place - 1]) {
      if (trees.has(treeId)) invalidModel(`the nodes of tree ${treeId} do not stand together`);
      tree = { start: place, strays: new Map() };
      trees.set(treeId, tree);
    }
    if (nodeIds[place] !== place - tree.start) tree.strays.set(nodeIds[place], place);
  });
  const placeOf = (treeId: number, nodeId: number): number => {
    const found = trees.get(treeId);
    const place = found ? (found.strays.get(nodeId) ?? found.start + nodeId) : -1;
    const exists = treeIds[place] === treeId && nodeIds[place] === nodeId;
    return exists ? place : invalidModel(`tree ${treeId} has no node ${nodeId}`);
  };
  yield* countTo(modes.length, (place) => {
    if (placeOf(treeIds[place], nodeIds[place]) === place) return;
    invalidModel(`tree ${treeIds[place]} has node ${nodeIds[place]} twice`);
  });
  return { modes, treeIds, rootPlaces: Array.from(trees.values(), ({ start }) => start), placeOf };
}
