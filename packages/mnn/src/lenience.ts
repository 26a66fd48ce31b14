// MNN counts elements where the graph's operators compare shapes. These bring its operands into the strict form, by
// arithmetic on shapes that costs a run nothing.
import type { Operand, Ref } from '@tensel/graph';
import type { Node } from './node.ts';
import { lengthOf, rankOf } from './ranks.ts';

/** The first `count` elements, as a vector. */
export function firstOf(node: Node, values: Operand, count: Ref): Ref {
  return node.slice(node.reshape(values, [-1]), [0], node.reshape(count, [1]));
}

/** A list that has `width` entries for each axis of `x`, without any that follow those. */
export function forAxesOf(node: Node, x: Ref, list: Operand, width = 1): Operand {
  if (list === undefined || lengthOf(list) <= width * rankOf(x)) return list;
  return firstOf(node, list, node.mul(node.rank(x), width));
}

/** A list without the entries that `other` has no counterpart for. */
export function asLongAs(node: Node, other: Operand, list: Ref): Ref {
  return !list || lengthOf(list) === lengthOf(other) ? list : firstOf(node, list, node.size(other));
}

/** The elements from the start of `x` that fill a shape. */
export function readAs(node: Node, x: Ref, shape: Ref): Ref {
  return node.reshape(firstOf(node, x, node.reduce(shape, undefined, 'product')), shape);
}
