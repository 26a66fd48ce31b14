// Programs hold no memory of their own: those of one model borrow the same buffers, since they run one at a time.

interface Shared {
  readonly buffer: GPUBuffer;
  users: number;
}

/** A model's buffers, each by what it is made from and a key. A buffer lives while a lease holds it. */
export type SharedBuffers = WeakMap<object, Map<string, Shared>>;

/** What one program has borrowed. */
export class Lease {
  readonly #shared: SharedBuffers;
  readonly #returns: (() => void)[] = [];

  constructor(
    readonly device: GPUDevice,
    shared: SharedBuffers,
  ) {
    this.#shared = shared;
  }

  /** Whether `borrow` would find a buffer. */
  isAvailable(owner: object, key: string): boolean {
    return this.#shared.get(owner)?.has(key) ?? false;
  }

  borrow(owner: object, key: string, create: () => GPUBuffer): GPUBuffer {
    const buffers = this.#shared.get(owner) ?? new Map<string, Shared>();
    const shared = buffers.get(key) ?? { buffer: create(), users: 0 };
    this.#shared.set(owner, buffers.set(key, shared));
    shared.users++;
    this.#returns.push(() => {
      if (--shared.users > 0) return;
      buffers.delete(key);
      shared.buffer.destroy();
    });
    return shared.buffer;
  }

  /** Holds a buffer that nothing else may borrow. */
  hold(buffer: GPUBuffer): void {
    this.#returns.push(() => buffer.destroy());
  }

  end(): void {
    for (const giveBack of this.#returns.splice(0)) giveBack();
  }
}
