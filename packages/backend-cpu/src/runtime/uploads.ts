import type { Format } from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import type { Heap } from './heap.ts';
import { HeapBuffer } from './heap-buffer.ts';

/** A smaller input costs nothing to copy twice, and may be one whose values the planner reads. */
const SMALLEST_BYTES = 1024;
/** Past this, the inputs of further runs wait on the host: a long queue would fill the heap, which cannot shrink. */
const MOST_WAITING_BYTES = 2 ** 26;

/** Copies a model's inputs straight into the heap. */
export class Uploads {
  readonly #heap: Heap;
  readonly #memoryLimit: number;
  #waitingBytes = 0;

  constructor(heap: Heap, memoryLimit: number) {
    this.#heap = heap;
    this.#memoryLimit = memoryLimit;
  }

  /** Gives nothing for an input that is better left on the host. */
  add(data: TensorData, format: Format): HeapBuffer | undefined {
    const bytes = data.byteLength;
    if (bytes < SMALLEST_BYTES || bytes > this.#memoryLimit || this.#waitingBytes > MOST_WAITING_BYTES)
      return undefined;
    const buffer = HeapBuffer.from(this.#heap, format, data, () => {
      this.#waitingBytes -= bytes;
    });
    this.#waitingBytes += bytes;
    return buffer;
  }
}
