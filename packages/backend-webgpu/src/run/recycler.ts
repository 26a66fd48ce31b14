import { createStorageBuffer, maxStorageBytes, roundUp } from '../buffers.ts';

const MOST_IDLE = 256;
const MOST_IDLE_BYTES = 2 ** 27;
/** Sizes between one power of two and the next. A cache that grows finds its buffers again, and little is wasted. */
const SIZES_PER_DOUBLING = 8;

/** A model's buffers for large inputs, and for outputs that stay on the GPU. Those that their tensors have given up serve later runs. */
export class Recycler {
  readonly #device: GPUDevice;
  /** The oldest first. */
  readonly #idle: GPUBuffer[] = [];
  #idleBytes = 0;
  #room = MOST_IDLE;

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  take(bytes: number): GPUBuffer {
    const unit = Math.max(16, 2 ** Math.floor(Math.log2(bytes)) / SIZES_PER_DOUBLING);
    const rounded = roundUp(bytes, unit);
    const size = rounded <= maxStorageBytes(this.#device) ? rounded : bytes;
    const place = this.#idle.findLastIndex((buffer) => buffer.size === size);
    return place < 0 ? createStorageBuffer(this.#device, size) : this.#remove(place);
  }

  /** The queue keeps its order, so work that has been submitted may still be using the buffer. */
  readonly recycle = (buffer: GPUBuffer): void => {
    this.#idle.push(buffer);
    this.#idleBytes += buffer.size;
    this.#trim();
  };

  /** Buffers that come back later are destroyed. */
  dispose(): void {
    this.#room = 0;
    this.#trim();
  }

  #remove(place: number): GPUBuffer {
    const [buffer] = this.#idle.splice(place, 1);
    this.#idleBytes -= buffer.size;
    return buffer;
  }

  #trim(): void {
    while (this.#idle.length > this.#room || this.#idleBytes > MOST_IDLE_BYTES) this.#remove(0).destroy();
  }
}
