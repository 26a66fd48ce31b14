import { TenselError } from '@tensel/ops/internal';
import { BUFFER, guarded, STORAGE_USAGE } from './device.ts';

export function roundUp(size: number, unit: number): number {
  return Math.ceil(size / unit) * unit;
}

export function maxStorageBytes({ limits }: GPUDevice): number {
  return Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize);
}

export function checkStorageSize(device: GPUDevice, bytes: number): void {
  const limit = maxStorageBytes(device);
  if (bytes > limit) throw new TenselError('limit', `a tensor of ${bytes} bytes is past the GPU's limit of ${limit}`);
}

export function createStorageBuffer(device: GPUDevice, bytes: number, label = ''): GPUBuffer {
  checkStorageSize(device, bytes);
  // Whole vectors, so that any array type can be bound to it.
  return device.createBuffer({ size: Math.max(16, roundUp(bytes, 16)), usage: STORAGE_USAGE, label });
}

/** Pads to the whole words that WebGPU moves. Dawn refuses shared memory, so that is copied too. */
export function writeArray(device: GPUDevice, buffer: GPUBuffer, data: ArrayBufferView, start = 0): void {
  let bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (bytes.length % 4 !== 0 || !(bytes.buffer instanceof ArrayBuffer)) {
    const padded = new Uint8Array(roundUp(bytes.length, 4));
    padded.set(bytes);
    bytes = padded;
  }
  if (bytes.length > 0) device.queue.writeBuffer(buffer, start, bytes as Uint8Array<ArrayBuffer>);
}

export function uploadArray(device: GPUDevice, data: ArrayBufferView): GPUBuffer {
  const buffer = createStorageBuffer(device, data.byteLength);
  writeArray(device, buffer, data);
  return buffer;
}

export function record(device: GPUDevice, commands: (encoder: GPUCommandEncoder) => void): GPUCommandBuffer {
  const encoder = device.createCommandEncoder();
  commands(encoder);
  return encoder.finish();
}

export function submit(device: GPUDevice, commands: (encoder: GPUCommandEncoder) => void): void {
  device.queue.submit([record(device, commands)]);
}

/** A new buffer, once the GPU has accepted what `fill` does to it. */
export async function createFilled(
  device: GPUDevice,
  bytes: number,
  fill: (buffer: GPUBuffer) => void,
): Promise<GPUBuffer> {
  let buffer: GPUBuffer | undefined;
  try {
    return await guarded(device, () => {
      buffer = createStorageBuffer(device, bytes);
      fill(buffer);
      return buffer;
    });
  } catch (error) {
    buffer?.destroy();
    throw error;
  }
}

export function copyOf(device: GPUDevice, source: GPUBuffer, bytes: number): Promise<GPUBuffer> {
  return createFilled(device, bytes, (copy) =>
    submit(device, (encoder) => encoder.copyBufferToBuffer(source, 0, copy, 0, roundUp(bytes, 4))),
  );
}

/** Reads back what `commands` copy into a buffer of this many bytes. */
export function readBack(
  device: GPUDevice,
  bytes: number,
  commands: (encoder: GPUCommandEncoder, target: GPUBuffer) => void,
): Promise<ArrayBuffer> {
  return guarded(device, async () => {
    const target = device.createBuffer({ size: roundUp(bytes, 4), usage: BUFFER.mapRead | BUFFER.copyTarget });
    try {
      submit(device, (encoder) => commands(encoder, target));
      await target.mapAsync(BUFFER.mapRead);
      return target.getMappedRange().slice(0, bytes);
    } finally {
      target.destroy();
    }
  });
}

export function readBuffer(device: GPUDevice, source: GPUBuffer, bytes: number): Promise<ArrayBuffer> {
  return readBack(device, bytes, (encoder, target) => encoder.copyBufferToBuffer(source, 0, target, 0, target.size));
}
