// A sequence of tensors stands where a tensor's ref would, until the operators that use it have been read.
import type { Ref } from '@tensel/graph';

export interface Sequence extends Ref {
  /** Its tensors, or the split or the loop that makes them. */
  readonly items: ListedItems | { x: Ref; sizes?: Ref; axis: number; keepAxis: boolean } | LoopedItems;
}

/** The first `length` of `list`, which the sequences that were appended to this one share. */
export interface ListedItems {
  readonly list: Ref[];
  readonly length: number;
}

export interface LoopedItems {
  /** Within a loop's body: the empty list, and what this iteration has appended. */
  readonly added?: Ref[];
  /** After the loop: the elements and the shapes that all iterations gave. */
  readonly collected?: Ref[];
}

export const isSequence = (value: Ref | undefined): value is Sequence => value !== undefined && 'items' in value;
