// `writeBuffer` allocates for large arrays, and needs a private copy to be made first. A mapped buffer is that copy.
import { type Format, widthOf } from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import { maxStorageBytes, roundUp } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import { DeviceBuffer } from '../device-buffer.ts';

const LEAST_BYTES = 2 ** 18;
const MOST_IDLE = 4;

/** A model's buffers for large inputs, which stay mapped between runs. */
export class Uploads {
  readonly #device: GPUDevice;
  /** Mapped, or about to be. The oldest first. */
  readonly #idle: GPUBuffer[] = [];
  #room = MOST_IDLE;

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  /** Copies an array at once, if it is one that gains by this. */
  take(data: TensorData, format: Format): DeviceBuffer | undefined {
    const device = this.#device;
    const { buffer: memory, byteOffset, byteLength } = data;
    const isWorthIt = byteLength >= LEAST_BYTES && byteLength <= maxStorageBytes(device) - LEAST_BYTES;
    if (!isWorthIt || widthOf(format) > 4) return undefined;
    const place = this.#idle.findIndex(
      ({ size, mapState }) => size >= byteLength && size < 4 * byteLength && mapState === 'mapped',
    );
    let [buffer] = place < 0 ? [] : this.#idle.splice(place, 1);
    const ready = guarded(device, () => {
      const size = roundUp(byteLength, LEAST_BYTES);
      buffer ??= device.createBuffer({ size, usage: BUFFER.mapWrite | BUFFER.copySource, mappedAtCreation: true });
      const mapped = buffer.getMappedRange(0, roundUp(byteLength, 4));
      new Uint8Array(mapped).set(new Uint8Array(memory, byteOffset, byteLength));
      buffer.unmap();
    });
    // Where there was no memory to map, there is no buffer, and `ready` says so.
    return new DeviceBuffer(device, buffer, format, data.length, {
      ready,
      recycle: (own) => own && this.#recycle(own),
    });
  }

  /** Buffers that come back later are destroyed. */
  dispose(): void {
    this.#room = 0;
    this.#trim();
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
