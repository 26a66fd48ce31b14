// `writeBuffer` allocates for large arrays, and needs a private copy to be made first. A mapped buffer is that copy.
import { arrayTypes, type TensorData } from '@tensel/ops/internal';
import { maxStorageBytes, roundUp } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import { BufferTensor } from '../tensors.ts';
import { WORD_DTYPES } from '../wgsl/expression.ts';

const LEAST_BYTES = 2 ** 18;
const MOST_IDLE = 4;

/** A model's buffers for large inputs, which stay mapped between runs. */
export class Uploads {
  readonly #device: GPUDevice;
  readonly #idle: GPUBuffer[] = [];
  #room = MOST_IDLE;

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  /** Copies an array at once, if it is one that gains by this. */
  take(data: TensorData): BufferTensor | undefined {
    const device = this.#device;
    const dtype = Object.values(WORD_DTYPES).find((each) => data instanceof arrayTypes[each]);
    const { buffer: memory, byteOffset, byteLength } = data;
    if (!dtype || byteLength < LEAST_BYTES || byteLength > maxStorageBytes(device) - LEAST_BYTES) return undefined;
    const place = this.#idle.findIndex(({ size }) => size >= byteLength && size < 4 * byteLength);
    let [buffer] = place < 0 ? [] : this.#idle.splice(place, 1);
    const ready = guarded(device, () => {
      const size = roundUp(byteLength, LEAST_BYTES);
      buffer ??= device.createBuffer({ size, usage: BUFFER.mapWrite | BUFFER.copySource, mappedAtCreation: true });
      new Uint8Array(buffer.getMappedRange(0, byteLength)).set(new Uint8Array(memory, byteOffset, byteLength));
      buffer.unmap();
    });
    return new BufferTensor(device, buffer, dtype, data.length, ready, () => buffer && this.#recycle(buffer));
  }

  dispose(): void {
    this.#room = 0;
    this.#trim();
  }

  #recycle(buffer: GPUBuffer): void {
    const keep = (): void => {
      this.#idle.push(buffer);
      this.#trim();
    };
    buffer.mapAsync(BUFFER.mapWrite).then(keep, () => buffer.destroy());
  }

  #trim(): void {
    while (this.#idle.length > this.#room) this.#idle.shift()?.destroy();
  }
}
