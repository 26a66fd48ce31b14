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
  const borrowed: GPUBuffer[] = [];
  const free: GPUBuffer[] = [];

  const workspaceFor = (storage: Storage): GPUBuffer => {
    const bytes = storedBytesOf(storage);
    const [fitting] = free.filter(({ size }) => size >= bytes).sort((a, b) => a.size - b.size);
    if (fitting) return free.splice(free.indexOf(fitting), 1)[0];
    const size = sharedSize(bytes, maxStorageBytes(device));
    const key = `${size} ${borrowed.filter((buffer) => buffer.size === size).length}`;
    borrowed.push(lease.borrow(device, key, () => createStorageBuffer(device, size)));
    return borrowed[borrowed.length - 1];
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
      if (lastUses.get(storage) === index && !isConstant(storage)) free.push(assigned.get(storage) as GPUBuffer);
    }
  }
  return assigned;
}
