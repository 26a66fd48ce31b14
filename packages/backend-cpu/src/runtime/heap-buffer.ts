import { BackendBuffer, type Format, widthOf } from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import type { Heap } from './heap.ts';

/** A block of the heap. It belongs to no model, so it serves all that run on `cpu`, and outlives them. */
export class HeapBuffer extends BackendBuffer {
  readonly address: number;
  readonly #bytes: number;
  readonly #onFree: (() => void) | undefined;

  /** Its contents are whatever lay there before. */
  constructor(
    readonly heap: Heap,
    format: Format,
    length: number,
    onFree?: () => void,
  ) {
    super(format, length);
    this.#bytes = length * widthOf(format);
    this.address = heap.allocate(this.#bytes);
    this.#onFree = onFree;
  }

  static from(heap: Heap, format: Format, data: TensorData, onFree?: () => void): HeapBuffer {
    const buffer = new HeapBuffer(heap, format, data.length, onFree);
    heap.write(format, buffer.address, data);
    return buffer;
  }

  toArray(): TensorData {
    return this.heap.array(this.format, this.address, this.length).slice();
  }

  override get hostReader(): () => TensorData {
    return () => this.toArray();
  }

  async read(): Promise<TensorData> {
    return this.toArray();
  }

  protected free(): void {
    this.heap.free(this.address, this.#bytes);
    this.#onFree?.();
  }
}
