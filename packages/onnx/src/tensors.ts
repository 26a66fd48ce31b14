// Stored tensors to typed arrays. Bytes that lie aligned in the file are not copied.
import type { Ref } from '@tensel/graph';
import { constantRef, PackedIntegers } from '@tensel/graph/internal';
import {
  arrayTypes,
  checkShape,
  type DType,
  formatShape,
  invalidModel,
  quote,
  sizeOf,
  type Tensor,
  type TensorData,
  unsupported,
} from '@tensel/ops/internal';
import type { StoredTensor } from './model.ts';
import type { Message } from './protobuf.ts';

export type ExternalFiles = ReadonlyMap<string, Uint8Array>;

export const BFLOAT16 = 16;

/** By their numbers in the format. Tensel holds a bfloat16 as a float32. */
const ELEMENT_TYPES = (
  'undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64 ' +
  'complex128 float32 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2'
).split(' ');

export const isTensorType = (elementType = 0): boolean => Object.hasOwn(arrayTypes, ELEMENT_TYPES[elementType]);

export function dtypeOf(elementType: number): DType {
  if (elementType === 0) invalidModel('a tensor has no element type');
  const name = ELEMENT_TYPES[elementType] ?? `number ${elementType}`;
  return isTensorType(elementType) ? (name as DType) : unsupported(`the element type ${name}`);
}

function externalBytes({ name, external }: StoredTensor, files: ExternalFiles, size: number): Uint8Array | undefined {
  if (!external) return undefined;
  const location = external.get('location') ?? '';
  const file = files.get(location) as Uint8Array;
  const offset = Number(external.get('offset') ?? 0);
  const end = offset + (Number(external.get('length')) || size);
  if (!(Number.isInteger(offset) && offset >= 0 && offset <= end && end <= file.length)) {
    invalidModel(
      `tensor ${quote(name)} lies at bytes ${offset} to ${end} of ${quote(location)}, which has ${file.length}`,
    );
  }
  return file.subarray(offset, end);
}

function storedBytes(message: Message, dtype: DType): Uint8Array | undefined {
  const raw = message.bytes(9);
  if (raw?.length) return raw;
  if (dtype === 'float32') return message.fixed(4, 4);
  return dtype === 'float64' ? message.fixed(10, 8) : undefined;
}

function readDense(
  stored: StoredTensor,
  files: ExternalFiles,
  dtype = dtypeOf(stored.message.integer(2) ?? 0),
  shape = stored.message.integers(1),
): Tensor {
  const { name, message } = stored;
  const arrayType = arrayTypes[dtype] as Float32ArrayConstructor;
  const width = arrayType.BYTES_PER_ELEMENT;
  const length = sizeOf(shape);
  const checkLength = (count: number): void => {
    if (count !== length || shape.some((size) => size < 0)) {
      invalidModel(`tensor ${quote(name)} has ${count} values, which do not fit its shape ${formatShape(shape)}`);
    }
    checkShape(shape, Math.max(4, width));
  };

  const bytes = externalBytes(stored, files, length * width) ?? storedBytes(message, dtype);
  if (bytes) {
    checkLength(bytes.length / width);
    const { buffer, byteOffset } = bytes.byteOffset % width === 0 ? bytes : new Uint8Array(bytes);
    return { dtype, shape, data: new arrayType(buffer, byteOffset, length) };
  }

  const field = dtype === 'int64' ? 7 : dtype === 'uint32' || dtype === 'uint64' ? 11 : 5;
  let count = 0;
  message.eachInteger(field, () => count++);
  checkLength(count);
  const data = new arrayType(length) as TensorData;
  count = 0;
  message.eachInteger(field, (value) => {
    data[count++] = width === 8 ? BigInt(value) : Number(value);
  });
  return { dtype, shape, data };
}

/** The element type's name, if it is one of the integers that share a byte. */
export function packedTypeOf({ message }: StoredTensor): string | undefined {
  return ELEMENT_TYPES[message.integer(2) ?? 0]?.match(/^u?int[24]$/)?.[0];
}

/** Integers of 2 or 4 bits, the first in the lowest bits. To the graph they are bytes. */
export function readPacked(stored: StoredTensor, files: ExternalFiles, type: string): Ref {
  const bits = Number(type.at(-1)) as 2 | 4;
  const shape = stored.message.integers(1);
  checkShape(shape, 1);
  const bytes = readDense(stored, files, 'uint8', [Math.ceil((sizeOf(shape) * bits) / 8)]).data as Uint8Array;
  const [dtype, format] = type.startsWith('u') ? (['uint8', 'u8'] as const) : (['int8', 'i8'] as const);
  return constantRef(dtype, shape, new PackedIntegers(format, sizeOf(shape), { bytes, bits }));
}

/** A bfloat16 is the upper half of a float32. */
function readBfloat16(stored: StoredTensor, files: ExternalFiles): Tensor {
  const { shape, data } = readDense(stored, files, 'uint16');
  const words = new Uint32Array(data as Uint16Array);
  for (let index = 0; index < words.length; index++) words[index] <<= 16;
  return { dtype: 'float32', shape, data: new Float32Array(words.buffer) };
}

export function readTensor(stored: StoredTensor, files: ExternalFiles): Tensor {
  const values = (stored.message.integer(2) === BFLOAT16 ? readBfloat16 : readDense)(stored, files);
  const { name, sparse } = stored;
  if (!sparse) return values;
  const shape = sparse.integers(3);
  checkShape(shape, Math.max(4, values.data.BYTES_PER_ELEMENT));
  const data = new arrayTypes[values.dtype](sizeOf(shape));
  const indices = readDense(
    { name, message: sparse.message(2) ?? invalidModel('a sparse tensor has no indices') },
    files,
  );
  // An index is a row-major place, or a row of coordinates.
  const sizes = indices.shape.length === 2 ? shape : [data.length];
  for (let index = 0; index < values.data.length; index++) {
    const place = sizes.reduce((sum, size, axis) => {
      const coordinate = Number(indices.data[index * sizes.length + axis]);
      if (!(coordinate >= 0 && coordinate < size)) invalidModel(`an index of ${quote(name)} is out of range`);
      return sum * size + coordinate;
    }, 0);
    data[place] = values.data[index];
  }
  return { dtype: values.dtype, shape, data };
}
