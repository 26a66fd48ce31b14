// `writeBuffer` allocates for large arrays, and needs a private copy to be made first. A mapped buffer is that copy.
import { type Format, widthOf } from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import { maxStorageBytes, roundUp, submit } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import { DeviceBuffer } from '../device-buffer.ts';
import type { Recycler } from './recycler.ts';

const LEAST_BYTES = 2 ** 18;
const MOST_IDLE = 8;
/** From this size on, an input goes in pieces, so that the GPU fetches one while the host copies the next. */
const LEAST_PIECED_BYTES = 2 ** 23;
const PIECES = 4;

/** A model's buffers for large inputs, which stay mapped between runs. */
export class Uploads {
  readonly #device: GPUDevice;
  readonly #recycler: Recycler;
  /** Mapped, or about to be. The oldest first. */
  readonly #idle: GPUBuffer[] = [];
  #room = MOST_IDLE;

  constructor(device: GPUDevice, recycler: Recycler) {
    this.#device = device;
    this.#recycler = recycler;
  }

  /** Copies an array at once, if it is one that gains by this. */
  take(data: TensorData, format: Format): DeviceBuffer | undefined {
    const device = this.#device;
    const { buffer: memory, byteOffset, byteLength } = data;
    const isWorthIt = byteLength >= LEAST_BYTES && byteLength <= maxStorageBytes(device) - LEAST_BYTES;
    if (!isWorthIt || widthOf(format) > 4) return undefined;
    const bytes = new Uint8Array(memory, byteOffset, byteLength);
    const isPieced = byteLength >= LEAST_PIECED_BYTES;
    let buffer: GPUBuffer | undefined;
    const ready = guarded(device, () => {
      buffer = isPieced ? this.#recycler.take(byteLength) : this.#stage(bytes);
      if (isPieced) this.#sendInPieces(bytes, buffer);
    });
    // Where there was no memory to map, there is no buffer, and `ready` says so.
    const recycle = (own: GPUBuffer): void => {
      if (isPieced)
        ready.then(
          () => this.#recycler.recycle(own),
          () => own?.destroy(),
        );
      else if (own) this.#recycle(own);
    };
    return new DeviceBuffer(device, buffer as GPUBuffer, format, data.length, { ready, recycle });
  }

  /** Buffers that come back later are destroyed. */
  dispose(): void {
    this.#room = 0;
    this.#trim();
  }

  /** A buffer to copy these bytes from. */
  #stage(bytes: Uint8Array): GPUBuffer {
    const { length } = bytes;
    const place = this.#idle.findIndex(
      ({ size, mapState }) => size >= length && size < 4 * length && mapState === 'mapped',
    );
    const descriptor = {
      size: roundUp(length, LEAST_BYTES),
      usage: BUFFER.mapWrite | BUFFER.copySource,
      mappedAtCreation: true,
    };
    const [buffer] = place < 0 ? [this.#device.createBuffer(descriptor)] : this.#idle.splice(place, 1);
    new Uint8Array(buffer.getMappedRange(0, roundUp(length, 4))).set(bytes);
    buffer.unmap();
    return buffer;
  }

  #sendInPieces(bytes: Uint8Array, target: GPUBuffer): void {
    const length = roundUp(bytes.length / PIECES, 4);
    const staged: GPUBuffer[] = [];
    try {
      for (let start = 0; start < bytes.length; start += length) {
        const piece = bytes.subarray(start, start + length);
        const source = this.#stage(piece);
        staged.push(source);
        submit(this.#device, (encoder) =>
          encoder.copyBufferToBuffer(source, 0, target, start, roundUp(piece.length, 4)),
        );
      }
    } finally {
      for (const source of staged) this.#recycle(source);
    }
  }

  #recycle(buffer: GPUBuffer): void {
    // One that fails to map is never taken, and so is trimmed in the end.
    if (this.#room > 0) buffer.mapAsync(BUFFER.mapWrite).catch(() => {});
    this.#idle.push(buffer);
    this.#trim();
  }

  #trim(): void {
    while (this.#idle.length > this.#room) this.#idle.shift()?.destroy();
  }
}
