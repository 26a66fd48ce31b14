// Plans hold no memory of their own: those of one model borrow the same buffers, since they run one at a time.
import { narrowSingles } from '@tensel/formats/internal';
import type { Storage } from '@tensel/ir/internal';
import type { WideArray } from '@tensel/ops/internal';
import { createStorageBuffer, maxStorageBytes, uploadArray } from '../buffers.ts';
import type { StepDispatch } from '../kernels/kernel.ts';
import type { PackedStorage } from '../kernels/weights.ts';

const LEAST_BUFFER_BYTES = 4096;

interface Shared {
  readonly buffer: GPUBuffer;
  users: number;
}

/** A model's buffers, each by what it is made from and a key. A buffer lives while a lease holds it. */
export type Pool = WeakMap<object, Map<string, Shared>>;

/** What one program has borrowed. */
export class Lease {
  readonly #returns: (() => void)[] = [];

  constructor(
    readonly device: GPUDevice,
    readonly pool: Pool,
  ) {}

  borrow(owner: object, key: string, create: () => GPUBuffer): GPUBuffer {
    const buffers = this.pool.get(owner) ?? new Map<string, Shared>();
    const shared = buffers.get(key) ?? { buffer: create(), users: 0 };
    this.pool.set(owner, buffers.set(key, shared));
    shared.users++;
    this.#returns.push(() => {
      if (--shared.users > 0) return;
      buffers.delete(key);
      shared.buffer.destroy();
    });
    return shared.buffer;
  }

  /** Holds a buffer that nothing else may borrow. */
  keep(buffer: GPUBuffer): void {
    this.#returns.push(() => buffer.destroy());
  }

  end(): void {
    for (const giveBack of this.#returns.splice(0)) giveBack();
  }
}

/** Powers of two, so that plans for similar shapes ask for the same buffers. */
export function pooledSize(bytes: number, limit: number): number {
  return Math.max(
    bytes,
    Math.min(limit - (limit % 16), Math.max(LEAST_BUFFER_BYTES, 2 ** Math.ceil(Math.log2(bytes)))),
  );
}

/** The words that stand for a wide array on the GPU. An int64 must fit. */
export function wordsOf(data: WideArray): ArrayBufferView {
  return data instanceof BigInt64Array ? Int32Array.from(data, Number) : data;
}

const isPacked = (storage: Storage): storage is PackedStorage => 'pack' in storage;

export interface Needs {
  readonly dispatches: readonly StepDispatch[];
  /** Filled before the first dispatch. */
  readonly first: readonly Storage[];
  /** Read after the last. */
  readonly last: readonly Storage[];
  readonly halves: ReadonlySet<Storage>;
}

/** Uploads the constants, and gives every other storage a buffer that is free while it lives. */
export function assignBuffers(lease: Lease, { dispatches, first, last, halves }: Needs): Map<Storage, GPUBuffer> {
  const { device } = lease;
  const assigned = new Map<Storage, GPUBuffer>();
  const borrowed: GPUBuffer[] = [];
  const free: GPUBuffer[] = [];

  const workspace = (bytes: number): GPUBuffer => {
    const [fitting] = free.filter(({ size }) => size >= bytes).sort((a, b) => a.size - b.size);
    if (fitting) return free.splice(free.indexOf(fitting), 1)[0];
    const size = pooledSize(bytes, maxStorageBytes(device));
    const key = `${size} ${borrowed.filter((buffer) => buffer.size === size).length}`;
    borrowed.push(lease.borrow(device, key, () => createStorageBuffer(device, size)));
    return borrowed[borrowed.length - 1];
  };
  const bufferFor = (storage: Storage): GPUBuffer => {
    const { constant, length } = storage;
    const isHalf = halves.has(storage);
    if (isPacked(storage)) {
      const upload = (): GPUBuffer => uploadArray(device, isHalf ? narrowSingles(storage.pack()) : storage.pack());
      return lease.borrow(storage.source, storage.key, upload);
    }
    return constant
      ? lease.borrow(constant, '', () => uploadArray(device, wordsOf(constant.read() as WideArray)))
      : workspace(length * (isHalf ? 2 : 4));
  };

  const lastUses = new Map(dispatches.flatMap(({ resources }, index) => resources.map((storage) => [storage, index])));
  for (const storage of last) lastUses.delete(storage);
  for (const storage of first) assigned.set(storage, bufferFor(storage));
  dispatches.forEach(({ resources }, index) => {
    for (const storage of resources) if (!assigned.has(storage)) assigned.set(storage, bufferFor(storage));
    for (const storage of new Set(resources)) {
      const buffer = assigned.get(storage) as GPUBuffer;
      if (lastUses.get(storage) === index && borrowed.includes(buffer)) free.push(buffer);
    }
  });
  return assigned;
}
