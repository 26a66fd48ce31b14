// How kernels find memory. A kernel is called with `(record, arena, scratch)`. The record holds its arguments in the
// order of their declaration: one word for a number, and two for an address, which are a region and an offset into it.
// The arena starts with the two fault words, and then a table with the base address of each region.
import type { Storage } from '@tensel/ir/internal';

/** The whole heap, where constants lie. Its base is 0. */
export const ABSOLUTE_REGION = 0;
/** The memory of the thread that runs the call. Its base is the third parameter, not the table's entry. */
export const SCRATCH_REGION = 1;
export const ARENA_REGION = 2;
/** From here on there is one region for each of the plan's inputs, and then for each of its other outputs. */
export const FIRST_BUFFER_REGION = 3;

export const WORD_BYTES = 4;
/** Where in the arena a gather reports a bad index: the step's index plus 1, and the bad index. */
export const FAULT_OFFSET = 0;
export const REGION_TABLE_OFFSET = 2 * WORD_BYTES;

export interface Address {
  readonly region: number;
  /** In bytes. */
  readonly offset: number;
  /** What it points into, if that is a storage of the plan. A repeat step may advance it. */
  readonly storage: Storage | undefined;
}

export function createAddress(region: number, offset: number, storage?: Storage): Address {
  return { region, offset, storage };
}

export function shifted({ region, offset, storage }: Address, bytes: number): Address {
  return createAddress(region, offset + bytes, storage);
}

export function arenaHeaderBytes(bufferCount: number): number {
  return REGION_TABLE_OFFSET + WORD_BYTES * (FIRST_BUFFER_REGION + bufferCount);
}

/** Writes the words that the arena must start with when a run begins. `buffers` are the inputs and outputs. */
export function writeArenaHeader(
  heap: Int32Array,
  arena: number,
  buffers: readonly { readonly address: number }[],
): void {
  const table = (arena + REGION_TABLE_OFFSET) / WORD_BYTES;
  heap[(arena + FAULT_OFFSET) / WORD_BYTES] = 0;
  heap[table + ABSOLUTE_REGION] = 0;
  heap[table + ARENA_REGION] = arena;
  for (let index = 0; index < buffers.length; index++)
    heap[table + FIRST_BUFFER_REGION + index] = buffers[index].address;
}
