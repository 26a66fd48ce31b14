// Tensors that enter and leave a model in GPU buffers.
import { BackendBuffer, type Contents, dtypeFormats, type GpuTensor, readContents } from '@tensel/ir/internal';
import { arrayTypes, type DType, invalidInput, sizeOf, type TensorData, withTruthValues } from '@tensel/ops/internal';
import { checkStorageSize, copyOf, createStorageBuffer, readBuffer, roundUp, submit, uploadArray } from './buffers.ts';
import { BUFFER, guarded, STORAGE_USAGE } from './device.ts';

/** A tensor in a buffer of the backend's own, as the bytes of its dtype. */
export class BufferTensor extends BackendBuffer {
  /** Rejects if the buffer could not be filled. */
  readonly ready: Promise<void>;
  #release: (() => void) | undefined;

  constructor(
    readonly device: GPUDevice,
    readonly buffer: GPUBuffer,
    readonly dtype: DType,
    length: number,
    ready: Promise<void> = Promise.resolve(),
    release = (): void => buffer.destroy(),
  ) {
    super(dtypeFormats[dtype], length);
    this.ready = ready;
    this.#release = release;
    // A tensor that the model never reads is never waited for.
    ready.catch(() => {});
  }

  /** Kernels work on 32-bit words. Other types are converted on the CPU. */
  get holdsWords(): boolean {
    return arrayTypes[this.dtype].BYTES_PER_ELEMENT === 4;
  }

  get bytes(): number {
    return this.length * arrayTypes[this.dtype].BYTES_PER_ELEMENT;
  }

  async read(): Promise<TensorData> {
    const [bytes] = await Promise.all([readBuffer(this.device, this.buffer, this.bytes), this.ready]);
    const { dtype } = this;
    return withTruthValues({ dtype, shape: [this.length], data: new arrayTypes[dtype](bytes) }).data;
  }

  /** The buffer itself the first time, if it is one that shaders can use, and otherwise a copy. */
  async handOver(): Promise<GPUBuffer> {
    const canGive = !this.isShared && this.buffer.usage === STORAGE_USAGE;
    if (canGive) this.#release = undefined;
    await this.ready;
    return canGive ? this.buffer : guarded(this.device, () => copyOf(this.device, this.buffer, this.bytes));
  }

  protected free(): void {
    this.#release?.();
    this.#release = undefined;
  }
}

/** A new tensor, which `fill` writes at once. If the GPU refuses that, `refusal` begins the message. */
export function filledTensor(
  device: GPUDevice,
  dtype: DType,
  length: number,
  fill: (buffer: GPUBuffer) => void,
  refusal: string,
): BufferTensor {
  const bytes = length * arrayTypes[dtype].BYTES_PER_ELEMENT;
  checkStorageSize(device, bytes);
  let buffer: GPUBuffer | undefined;
  const work = (): void => {
    buffer = createStorageBuffer(device, bytes);
    fill(buffer);
  };
  const ready = guarded(device, work, refusal);
  return new BufferTensor(device, buffer as GPUBuffer, dtype, length, ready);
}

export function takeTensor(device: GPUDevice, { dtype, shape, buffer }: GpuTensor): BufferTensor {
  const bytes = roundUp(sizeOf(shape) * arrayTypes[dtype].BYTES_PER_ELEMENT, 4);
  if (!(buffer?.usage & BUFFER.copySource)) invalidInput('its buffer must be a GPUBuffer with the usage COPY_SRC');
  if (buffer.size < bytes) invalidInput(`its buffer has ${buffer.size} bytes, but its shape needs ${bytes}`);
  const copy = (target: GPUBuffer): void =>
    submit(device, (encoder) => encoder.copyBufferToBuffer(buffer, 0, target, 0, bytes));
  return filledTensor(device, dtype, sizeOf(shape), copy, "an input's buffer cannot be read");
}

export async function giveBuffer(device: GPUDevice, contents: Contents): Promise<GPUBuffer> {
  if (contents instanceof BufferTensor && contents.device === device) return contents.handOver();
  const data = await readContents(contents);
  return guarded(device, () => uploadArray(device, data));
}
