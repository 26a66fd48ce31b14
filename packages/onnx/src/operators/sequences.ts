// Sequences of tensors, as exporters use them for lists. They are resolved while reading, and never reach the graph.

import type { Ref } from '@tensel/graph';
import { stack } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../node.ts';
import type { ListedItems, LoopedItems, Sequence } from '../sequence.ts';

const loopedItemsOf = (sequence: Ref): LoopedItems => ((sequence as Sequence).items ?? {}) as LoopedItems;

const listOf = (list: Ref[], dtype = list[0].dtype): Sequence => ({ dtype, items: { list, length: list.length } });

function itemsOf(node: OnnxNode, sequence: Ref): ListedItems {
  const { items } = sequence as Sequence;
  return 'length' in items ? items : node.refuse('x' in items ? 'the parts of a split' : 'a sequence from a loop');
}

/** Copies count towards the limit of nodes, since a small file could otherwise fill the memory with them. */
function copyOf(node: OnnxNode, { list, length }: ListedItems): Ref[] {
  node.converter.count(Math.floor(length / 1000), 0);
  return list.slice(0, length);
}

/** What a loop's body takes for a list. The list must start empty, and each iteration must append one tensor. */
export function listInLoop(node: OnnxNode, list: Ref): Sequence {
  if (itemsOf(node, list).length > 0) node.refuse('a sequence that does not start empty');
  return { dtype: list.dtype, items: { added: [list] } };
}

export function addedInLoop(node: OnnxNode, list: Ref, result: Ref): Ref {
  const [start, item, another] = loopedItemsOf(result).added ?? [];
  return start === list && item && !another ? item : node.refuse('a sequence that does not grow by one each iteration');
}

export const listAfterLoop = (collected: Ref[]): Sequence => ({ dtype: collected[0].dtype, items: { collected } });

function placeOf(node: OnnxNode, position: Ref, length: number, highest = length - 1): number {
  const place = Number(position.constant?.data[0] ?? node.refuse('a position that is not constant'));
  if (place < -length || place > highest) invalidModel(`a sequence of ${length} tensors has no position ${place}`);
  return place < 0 ? place + length : place;
}

export const sequenceConversions: Conversions = {
  ConcatFromSequence(node, [sequence]) {
    const axis = node.number('axis');
    const stacks = node.flag('new_axis');
    const { collected } = loopedItemsOf(sequence);
    if (collected) return node.apply('concatRagged', collected, { axis, stacks });
    const parts = copyOf(node, itemsOf(node, sequence));
    return stacks ? stack(node, parts, axis) : node.apply('concat', parts, { axis });
  },
  SequenceAt(node, [sequence, position]) {
    const { items } = sequence as Sequence;
    if (!('x' in items)) {
      const { list, length } = itemsOf(node, sequence);
      return list[placeOf(node, position, length)];
    }
    const { x, sizes, ...attributes } = items;
    return node.apply('part', [x, position, sizes], attributes);
  },
  SequenceConstruct: (_node, inputs) => listOf(inputs),
  SequenceEmpty: (node) => listOf([], node.dtype('dtype', 'float32')),
  SequenceErase(node, [sequence, position]) {
    const items = copyOf(node, itemsOf(node, sequence));
    return listOf(items.toSpliced(position ? placeOf(node, position, items.length) : -1, 1), sequence.dtype);
  },
  SequenceInsert(node, [sequence, item, position]) {
    const { added } = loopedItemsOf(sequence);
    if (added && !position) return { dtype: item.dtype, items: { added: [...added.slice(0, 2), item] } } as Sequence;
    const items = itemsOf(node, sequence);
    const { length } = items;
    const place = position ? placeOf(node, position, length, length) : length;
    // The first to append to a list extends it in place.
    const list = place === items.list.length ? items.list : copyOf(node, items);
    list.splice(place, 0, item);
    return listOf(list);
  },
  SequenceLength(node, [sequence]) {
    const { items } = sequence as Sequence;
    if (!('x' in items)) return node.integer(itemsOf(node, sequence).length);
    return node.applyAll('part', [items.x, undefined, items.sizes], { axis: items.axis })[1];
  },
  SplitToSequence: (node, [x, sizes]): Sequence => ({
    dtype: x.dtype,
    items: { x, sizes, axis: node.number('axis', 0), keepAxis: node.flag('keepdims', true) },
  }),
};
