// A sequence of tensors stands where a tensor's ref would, until the operators that use it have been read.
import type { Ref } from '@tensel/graph';

export interface Sequence extends Ref {
  readonly items: ListedItems | SplitItems | RaggedItems;
}

/** The first `length` of `list`, which the sequences that were appended to this one share. */
export interface ListedItems {
  readonly list: Ref[];
  readonly length: number;
}

export interface SplitItems {
  readonly x: Ref;
  readonly sizes?: Ref;
  readonly axis: number;
  readonly keepAxis: boolean;
}

/** Tensors of which only a run tells the count: all their elements as one vector, and a row of sizes for each. */
export interface RaggedItems {
  readonly elements: Ref;
  readonly shapes: Ref;
}

export const isSequence = (value: Ref | undefined): value is Sequence => value !== undefined && 'items' in value;
