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
/** Where in the arena a gather or a scatter reports a bad index: the step's index plus 1, and the bad index. */
export const FAULT_OFFSET = 0;
export const REGION_TABLE_OFFSET = 2 * WORD_BYTES;

/** The offsets in a region from a block's first byte up to its end. */
export type Extent = readonly [start: number, end: number];

export interface Address {
  readonly region: number;
  /** In bytes. */
  readonly offset: number;
  /** Of the storage, packed constant or scratch memory that it must point into. */
  readonly extent: Extent;
  /** What it points into, if that is a storage of the plan. A repeat step may advance it. */
  readonly storage: Storage | undefined;
}

/** The start of a block of so many bytes. */
export function createAddress(region: number, offset: number, bytes = 0, storage?: Storage): Address {
  return { region, offset, extent: [offset, offset + bytes], storage };
}

export function shifted({ region, offset, extent, storage }: Address, bytes: number): Address {
  return { region, offset: offset + bytes, extent, storage };
}

/** Machine code has no bounds trap, so a mistake of the planner or the scheduler must not get as far as a kernel. */
export function checkInside({ offset, extent }: Address, bytes = 0): void {
  if (offset + bytes >= extent[0] && offset + bytes <= extent[1]) return;
  const place = offset + bytes - extent[0];
  throw new RangeError(`a kernel would reach byte ${place} of a block of ${extent[1] - extent[0]}`);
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
