// Puts constants on the GPU, a piece at a time, so that large weights do not hold up the event loop.
import { narrowSingles } from '@tensel/formats/internal';
import { type Constant, type Format, type Storage, widthOf } from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import { createStorageBuffer, writeArray } from '../buffers.ts';
import { isPacked } from '../kernels/weights.ts';
import { storedBytesOf, storedFormatOf } from '../storages.ts';
import type { Lease } from './shared-buffers.ts';

/** Whole words in every format. */
const PIECE_LENGTH = 2 ** 19;
const HALF_INFINITY = 0x7c00;

export function isConstant(storage: Storage): boolean {
  return storage.constant !== undefined || isPacked(storage);
}

function saturatedHalves(singles: Float32Array): Uint16Array {
  const halves = narrowSingles(singles);
  for (let index = 0; index < halves.length; index++) {
    if ((halves[index] & 0x7fff) === HALF_INFINITY) halves[index]--;
  }
  return halves;
}

/** The array that stands for the elements in a storage of this format on the GPU. An int64 must fit 32 bits. */
export function storedArrayOf(data: TensorData, format: Format): ArrayBufferView {
  if (data instanceof BigInt64Array) return Int32Array.from(data, Number);
  return format === 'f16' && data instanceof Float32Array ? saturatedHalves(data) : data;
}

/** Packs and uploads a constant unless the model has it already. It yields wherever its caller may pause. */
export function* borrowConstant(lease: Lease, storage: Storage): Generator<void, GPUBuffer> {
  const { device } = lease;
  const [source, key] = isPacked(storage) ? [storage.source, storage.key] : [storage.constant as Constant, ''];
  const isFilled = lease.isAvailable(source, key);
  const buffer = lease.borrow(source, key, () => createStorageBuffer(device, storedBytesOf(storage), 'weights'));
  if (isFilled) return buffer;
  const data = isPacked(storage) ? yield* storage.pack(source) : source.read();
  const width = widthOf(storedFormatOf(storage.format));
  for (let start = 0; start < data.length; start += PIECE_LENGTH) {
    writeArray(
      device,
      buffer,
      storedArrayOf(data.subarray(start, start + PIECE_LENGTH), storage.format),
      start * width,
    );
    yield;
  }
  return buffer;
}
