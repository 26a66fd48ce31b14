// The garbage collector does not see a backend's memory, so it has to be told when a collection would pay.
import { type BackendBuffer, byteLengthOf } from '@tensel/ir/internal';

/** V8 starts a full collection when array buffers have grown by this much since the last one. */
export const COLLECTION_BYTES = 2 ** 26;

/** The array takes addresses but hardly any memory. Without a use, bundlers would drop it. */
export function askForCollection(): void {
  Atomics.load(new Uint8Array(COLLECTION_BYTES), 0);
}

/** Counts the memory that kept tensors hold, and asks for a collection whenever that has grown by much. */
export class KeptMemory {
  readonly #holders = new Map<BackendBuffer, number>();
  #growth = 0;

  add({ memory }: BackendBuffer): void {
    const holders = this.#holders.get(memory) ?? 0;
    this.#holders.set(memory, holders + 1);
    if (holders === 0) this.#growth += byteLengthOf(memory);
    if (this.#growth < COLLECTION_BYTES) return;
    this.#growth = 0;
    askForCollection();
  }

  remove({ memory }: BackendBuffer): void {
    const holders = (this.#holders.get(memory) as number) - 1;
    this.#holders.set(memory, holders);
    if (holders > 0) return;
    this.#holders.delete(memory);
    this.#growth = Math.max(0, this.#growth - byteLengthOf(memory));
  }
}
