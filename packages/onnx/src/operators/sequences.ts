// Sequences of tensors, as exporters use them for lists. They are resolved while reading, and never reach the graph.
import type { Ref } from '@tensel/graph';
import { invalidModel } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../node.ts';

interface Sequence extends Ref {
  /** Its tensors, or the split that makes them. */
  readonly items: readonly Ref[] | { x: Ref; sizes?: Ref; axis: number; keepAxis: boolean };
}

export const isSequence = (value: Ref | undefined): value is Sequence => value !== undefined && 'items' in value;

const listOf = (items: readonly Ref[], dtype = items[0].dtype): Sequence => ({ dtype, items });

function itemsOf(node: OnnxNode, sequence: Ref): readonly Ref[] {
  const { items } = sequence as Sequence;
  return 'x' in items ? node.refuse('the parts of a split') : items;
}

function placeOf(node: OnnxNode, position: Ref, length: number, highest = length - 1): number {
  const place = Number(position.constant?.data[0] ?? node.refuse('a position that is not constant'));
  if (place < -length || place > highest) invalidModel(`a sequence of ${length} tensors has no position ${place}`);
  return place < 0 ? place + length : place;
}

export const sequenceConversions: Conversions = {
  ConcatFromSequence(node, [sequence]) {
    const axis = node.number('axis');
    const stacks = node.flag('new_axis');
    const parts = itemsOf(node, sequence).map((item) => (stacks ? node.apply('unsqueeze', [item, [axis]]) : item));
    return node.apply('concat', parts, { axis });
  },
  SequenceAt(node, [sequence, position]) {
    const { items } = sequence as Sequence;
    if (!('x' in items)) return items[placeOf(node, position, items.length)];
    const { x, sizes, ...attributes } = items;
    return node.apply('part', [x, position, sizes], attributes);
  },
  SequenceConstruct: (_node, inputs) => listOf(inputs),
  SequenceEmpty: (node) => listOf([], node.dtype('dtype', 'float32')),
  SequenceErase(node, [sequence, position]) {
    const items = itemsOf(node, sequence);
    return listOf(items.toSpliced(position ? placeOf(node, position, items.length) : -1, 1), sequence.dtype);
  },
  SequenceInsert(node, [sequence, item, position]) {
    const items = itemsOf(node, sequence);
    const { length } = items;
    return listOf(items.toSpliced(position ? placeOf(node, position, length, length) : length, 0, item));
  },
  SequenceLength(node, [sequence]) {
    const { items } = sequence as Sequence;
    if (!('x' in items)) return node.integer(items.length);
    return node.applyAll('part', [items.x, undefined, items.sizes], { axis: items.axis })[1];
  },
  SplitToSequence: (node, [x, sizes]): Sequence => ({
    dtype: x.dtype,
    items: { x, sizes, axis: node.number('axis', 0), keepAxis: node.flag('keepdims', true) },
  }),
};
