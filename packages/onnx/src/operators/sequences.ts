// Sequences of tensors, as exporters use them for lists. They are resolved while reading as far as that goes, and are
// ragged tensors otherwise.

import type { Ref } from '@tensel/graph';
import { type NodeBuilder, stack } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../node.ts';
import { isSequence, type ListedItems, type RaggedItems, type Sequence } from '../sequence.ts';
import {
  bareShapes,
  between,
  countOf,
  joined,
  partAndCount,
  raggedOfList,
  raggedOfSplit,
  raggedSequence,
} from './ragged.ts';

export const listOf = (list: Ref[], dtype = list[0].dtype): Sequence => ({
  dtype,
  items: { list, length: list.length },
});

function itemsOf(sequence: Ref): Sequence['items'] {
  return isSequence(sequence) ? sequence.items : invalidModel('a tensor stands where a sequence is expected');
}

/** Copies count towards the limit of nodes, since a small file could otherwise fill the memory with them. */
export function copyOf(node: OnnxNode, { list, length }: ListedItems): Ref[] {
  node.converter.count(Math.floor(length / 1000), 0);
  return list.slice(0, length);
}

/** `target` gets the nodes, of which each listed tensor takes a few. */
export function raggedOf(node: OnnxNode, sequence: Ref, target: NodeBuilder = node): RaggedItems {
  const items = itemsOf(sequence);
  if ('elements' in items) return items;
  if ('x' in items) return raggedOfSplit(target, items);
  node.converter.count(items.length, 0);
  return raggedOfList(target, items.list.slice(0, items.length), sequence.dtype);
}

const isKnown = (items: Sequence['items'], position: Ref | undefined): items is ListedItems =>
  'list' in items && (!position || position.constant !== undefined);

function placeOf(position: Ref, length: number, highest = length - 1): number {
  const place = Number(position.constant?.data[0]);
  if (!(place >= -length && place <= highest)) invalidModel(`a sequence of ${length} tensors has no position ${place}`);
  return place < 0 ? place + length : place;
}

/** The same as a vector of one, for a run to work out and check. `spare` allows the place after the last tensor. */
function placeInRun(node: OnnxNode, items: RaggedItems, position: Ref, spare = 0): Ref {
  const count = countOf(node, items);
  const index = node.reshape(node.cast(position, 'int64'), [1]);
  const places = node.range(0, node.add(count, spare), 1);
  return node.apply('gather', [places, node.where(node.less(index, 0), node.sub(index, spare), index)], { axis: 0 });
}

export const sequenceConversions: Conversions = {
  ConcatFromSequence(node, [sequence]) {
    const axis = node.number('axis');
    const stacks = node.flag('new_axis');
    const items = itemsOf(sequence);
    if ('list' in items) {
      const parts = copyOf(node, items);
      return stacks ? stack(node, parts, axis) : node.apply('concat', parts, { axis });
    }
    const { elements, shapes } = raggedOf(node, sequence);
    return node.apply('concatRagged', [elements, bareShapes(node, shapes)], { axis, stacks });
  },
  SequenceAt(node, [sequence, position = invalidModel('its position is missing')]) {
    const items = itemsOf(sequence);
    if ('x' in items) return partAndCount(node, items, position)[0];
    if (isKnown(items, position)) return items.list[placeOf(position, items.length)];
    const all = raggedOf(node, sequence);
    const place = placeInRun(node, all, position);
    const { elements, shapes } = between(node, all, place, node.add(place, 1));
    return node.reshape(elements, node.squeeze(bareShapes(node, shapes), [0]));
  },
  SequenceConstruct: (_node, inputs) => listOf(inputs),
  SequenceEmpty: (node) => listOf([], node.dtype('dtype', 'float32')),
  SequenceErase(node, [sequence, position = node.integer(-1)]) {
    const items = itemsOf(sequence);
    if (isKnown(items, position)) {
      return listOf(copyOf(node, items).toSpliced(placeOf(position, items.length), 1), sequence.dtype);
    }
    const all = raggedOf(node, sequence);
    const place = placeInRun(node, all, position);
    return raggedSequence(joined(node, [between(node, all, [0], place), between(node, all, node.add(place, 1))]));
  },
  SequenceInsert(node, [sequence, item, position]) {
    const items = itemsOf(sequence);
    if (isKnown(items, position)) {
      const { length } = items;
      const place = position ? placeOf(position, length, length) : length;
      // The first to append to a list extends it in place.
      const list = place === items.list.length ? items.list : copyOf(node, items);
      list.splice(place, 0, item);
      return listOf(list);
    }
    const [all, added] = [raggedOf(node, sequence), raggedOfList(node, [item], item.dtype)];
    if (!position) return raggedSequence(joined(node, [all, added]));
    const place = placeInRun(node, all, position, 1);
    return raggedSequence(joined(node, [between(node, all, [0], place), added, between(node, all, place)]));
  },
  SequenceLength(node, [sequence]) {
    const items = itemsOf(sequence);
    if ('list' in items) return node.integer(items.length);
    return 'x' in items ? partAndCount(node, items)[1] : countOf(node, items);
  },
  SplitToSequence: (node, [x, sizes]): Sequence => ({
    dtype: x.dtype,
    items: { x, sizes, axis: node.number('axis', 0), keepAxis: node.flag('keepdims', true) },
  }),
};
