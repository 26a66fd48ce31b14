import { BackendBuffer, type Contents, type Format, formats, readContents, widthOf } from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import { checkStorageSize, copyOf, createStorageBuffer, readBuffer } from './buffers.ts';
import { guarded, STORAGE_USAGE } from './device.ts';
import { storedBytesOf } from './storages.ts';

/** The array for bytes that hold a storage as shaders do. */
export function arrayOfStored(format: Format, bytes: ArrayBuffer): TensorData {
  if (format === 'i64') return BigInt64Array.from(new Int32Array(bytes), BigInt);
  return new formats[format].array(bytes, 0, bytes.byteLength / widthOf(format));
}

interface Provenance {
  /** Whether a program wrote it. Programs bind such a buffer, and an int64 takes 32 bits in it. */
  readonly isResult?: boolean;
  /** Rejects if the buffer could not be filled. */
  readonly ready?: Promise<void>;
  /** Takes the memory back. By default it is destroyed. */
  readonly recycle?: (buffer: GPUBuffer) => void;
}

/** A tensor's elements on the GPU. */
export class DeviceBuffer extends BackendBuffer {
  readonly isResult: boolean;
  readonly ready: Promise<void> | undefined;
  /** Absent once the memory has been handed over. */
  #recycle: Provenance['recycle'];

  constructor(
    readonly device: GPUDevice,
    readonly buffer: GPUBuffer,
    format: Format,
    length: number,
    { isResult = false, ready, recycle = (own) => own.destroy() }: Provenance,
  ) {
    super(format, length);
    this.isResult = isResult;
    this.ready = ready;
    this.#recycle = recycle;
    // A buffer that the model never reads is never waited for.
    ready?.catch(() => {});
  }

  get bytes(): number {
    return this.isResult ? storedBytesOf(this) : this.length * widthOf(this.format);
  }

  /** Whether shaders can take its bytes as they are. */
  get suitsShaders(): boolean {
    return this.bytes === storedBytesOf(this);
  }

  /** Whether it holds the bytes of the tensor's `data`. */
  get suitsCaller(): boolean {
    return this.bytes === this.length * widthOf(this.format);
  }

  async read(): Promise<TensorData> {
    // Where the filling failed, that is the cause of any other failure.
    const bytes = await readBuffer(this.device, this.buffer, this.bytes).finally(() => this.ready);
    return this.suitsCaller ? new formats[this.format].array(bytes, 0, this.length) : arrayOfStored(this.format, bytes);
  }

  /** The memory itself, if it has no other owner and shaders can use it, and otherwise a copy. */
  async handOver(): Promise<GPUBuffer> {
    const canGive = !this.isShared && this.buffer.usage === STORAGE_USAGE;
    if (canGive) this.#recycle = undefined;
    const buffer = canGive ? this.buffer : await copyOf(this.device, this.buffer, this.bytes);
    await this.ready?.catch((error) => {
      buffer.destroy();
      throw error;
    });
    return buffer;
  }

  protected free(): void {
    this.#recycle?.(this.buffer);
  }
}

export function isOnDevice(contents: Contents, device: GPUDevice): contents is DeviceBuffer {
  return contents instanceof DeviceBuffer && contents.device === device;
}

/** Reads the buffers that a device's shaders cannot take: other devices', other backends', and a caller's int64. */
export function readUnsuitable(
  inputs: readonly Contents[],
  device: GPUDevice,
  signal?: AbortSignal,
): Promise<Contents[]> {
  const suits = (input: Contents): boolean => isOnDevice(input, device) && input.suitsShaders;
  return Promise.all(inputs.map((input) => (suits(input) ? input : readContents(input, signal))));
}

/** A new buffer, which `fill` writes at once. If the GPU refuses that, `refusal` begins the message. */
export function filledBuffer(
  device: GPUDevice,
  format: Format,
  length: number,
  fill: (buffer: GPUBuffer) => void,
  refusal: string,
): DeviceBuffer {
  const bytes = length * widthOf(format);
  checkStorageSize(device, bytes);
  let buffer: GPUBuffer | undefined;
  const work = (): void => {
    buffer = createStorageBuffer(device, bytes);
    fill(buffer);
  };
  const ready = guarded(device, work, refusal);
  return new DeviceBuffer(device, buffer as GPUBuffer, format, length, { ready });
}
