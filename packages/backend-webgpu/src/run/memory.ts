// Gives each storage of a plan its buffer.
import type { Storage } from '@tensel/ir/internal';
import { createStorageBuffer, maxStorageBytes } from '../buffers.ts';
import type { StepDispatch } from '../kernels/kernel.ts';
import { storedBytesOf } from '../storages.ts';
import { borrowConstant, isConstant } from './constants.ts';
import type { Lease } from './shared-buffers.ts';

const LEAST_BUFFER_BYTES = 4096;

/** Powers of two, so that plans for similar shapes ask for the same buffers. */
export function sharedSize(bytes: number, limit: number): number {
  return Math.max(
    bytes,
    Math.min(limit - (limit % 16), Math.max(LEAST_BUFFER_BYTES, 2 ** Math.ceil(Math.log2(bytes)))),
  );
}

export interface Needs {
  readonly dispatches: readonly StepDispatch[];
  /** Filled before the first dispatch. */
  readonly first: readonly Storage[];
  /** Read after the last. */
  readonly last: readonly Storage[];
  /** Each run brings buffers for these, so a small one stands in for them all. */
  readonly brought: ReadonlySet<Storage>;
}

/**
 * Uploads the constants, and gives every other storage a buffer that is free while it lives.
 * It yields wherever its caller may pause.
 */
export function* assignBuffers(
  lease: Lease,
  { dispatches, first, last, brought }: Needs,
): Generator<void, Map<Storage, GPUBuffer>> {
  const { device } = lease;
  const assigned = new Map<Storage, GPUBuffer>();
  // Of the borrowed buffers. Asking a buffer for its size is a call out of JavaScript.
  const sizes = new Map<GPUBuffer, number>();
  const free: { buffer: GPUBuffer; size: number }[] = [];

  const workspaceFor = (storage: Storage): GPUBuffer => {
    const bytes = storedBytesOf(storage);
    let fitting = -1;
    for (let place = 0; place < free.length; place++) {
      if (free[place].size >= bytes && (fitting < 0 || free[place].size < free[fitting].size)) fitting = place;
    }
    if (fitting >= 0) return free.splice(fitting, 1)[0].buffer;
    const size = sharedSize(bytes, maxStorageBytes(device));
    const key = `${size} ${[...sizes.values()].filter((other) => other === size).length}`;
    const buffer = lease.borrow(device, key, () => createStorageBuffer(device, size));
    sizes.set(buffer, size);
    return buffer;
  };

  const lastUses = new Map(dispatches.flatMap(({ resources }, index) => resources.map((storage) => [storage, index])));
  for (const storage of last) lastUses.delete(storage);
  const standIn = (): GPUBuffer => lease.borrow(device, 'stand-in', () => createStorageBuffer(device, 0));
  for (const storage of first) assigned.set(storage, brought.has(storage) ? standIn() : workspaceFor(storage));
  for (const [index, { resources }] of dispatches.entries()) {
    for (const storage of resources) {
      if (assigned.has(storage)) continue;
      assigned.set(storage, isConstant(storage) ? yield* borrowConstant(lease, storage) : workspaceFor(storage));
    }
    for (const storage of new Set(resources)) {
      const buffer = assigned.get(storage) as GPUBuffer;
      const size = sizes.get(buffer);
      if (size !== undefined && lastUses.get(storage) === index) free.push({ buffer, size });
    }
  }
  return assigned;
}
