import { type Format, formats, megabytes, RangeAllocator } from '@tensel/ir/internal';
import { TenselError, type TensorData } from '@tensel/ops/internal';
import { CACHE_LINE, MAX_VECTOR_BYTES } from '../vector/target.ts';
import { MAX_PAGES } from '../wasm/encoding.ts';

const PAGE_BYTES = 65536;
/** The words through which threads share out work lie below this. */
export const RESERVED_BYTES = 4096;
const FEWEST_PAGES = 2048;

/** With room for a vector that starts at the last element, and no cache line shared with a neighbour. */
export function blockSize(bytes: number): number {
  return Math.ceil((bytes + MAX_VECTOR_BYTES) / CACHE_LINE) * CACHE_LINE;
}

function createMemory(shared: boolean, maximum = MAX_PAGES): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: 1, maximum, shared });
  } catch (error) {
    // Phones refuse to set aside so many addresses.
    if (maximum <= FEWEST_PAGES) throw error;
    return createMemory(shared, maximum / 2);
  }
}

export class Heap {
  readonly shared = typeof SharedArrayBuffer === 'function';
  readonly memory = createMemory(this.shared);
  readonly #ranges = new RangeAllocator(RESERVED_BYTES);
  #bytesInUse = 0;
  /** All of the memory. Asking it for its buffer takes as long as a small kernel. */
  #words = new Int32Array(this.memory.buffer);

  get bytesInUse(): number {
    return this.#bytesInUse;
  }

  allocate(bytes: number): number {
    const address = this.#ranges.allocate(blockSize(bytes));
    this.#bytesInUse += blockSize(bytes);
    const missing = this.#ranges.top - this.#words.byteLength;
    if (missing <= 0) return address;
    try {
      this.memory.grow(Math.ceil(missing / PAGE_BYTES));
    } catch (cause) {
      this.free(address, bytes);
      const message = `WebAssembly has no room for ${megabytes(bytes)} beside the ${megabytes(this.#ranges.top)} in use`;
      throw new TenselError('limit', message, { cause });
    }
    this.#words = new Int32Array(this.memory.buffer);
    return address;
  }

  free(address: number, bytes: number): void {
    this.#ranges.free(address, blockSize(bytes));
    this.#bytesInUse -= blockSize(bytes);
  }

  /** Good until the next allocation, which any model may make during an `await`. */
  array(format: Format, address: number, length: number): TensorData {
    return new formats[format].array(this.#words.buffer, address, length);
  }

  /** The whole heap, which starts with the words of `protocol.ts`. Good for as long as an `array`. */
  words(): Int32Array {
    return this.#words;
  }

  write(format: Format, address: number, data: TensorData): void {
    this.array(format, address, data.length).set(data as never);
  }
}
