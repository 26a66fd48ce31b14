// Arithmetic has six types, each 4 or 8 bytes wide. The narrower dtypes are computed in one of those.
import { narrowSingles, widenHalves } from '@tensel/formats/internal';
import type { Shape } from './shape.ts';
import { arrayTypes, type DType, type Tensor, type TensorData } from './tensor.ts';

export type ScalarType = 'f32' | 'f64' | 'i32' | 'u32' | 'i64' | 'u64';
export type Scalar = number | bigint;
export type WideArray = Float32Array | Float64Array | Int32Array | Uint32Array | BigInt64Array | BigUint64Array;

/** A tensor whose data has the scalar type of its dtype: `float16` in a Float32Array, `bool` in an Int32Array. */
export interface WideTensor {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly data: WideArray;
}

interface WideArrayType {
  new (length: number): WideArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): WideArray;
  readonly BYTES_PER_ELEMENT: number;
}

export const wideArrayTypes: Record<ScalarType, WideArrayType> = {
  f32: Float32Array,
  f64: Float64Array,
  i32: Int32Array,
  u32: Uint32Array,
  i64: BigInt64Array,
  u64: BigUint64Array,
};

export const scalarTypes: Record<DType, ScalarType> = {
  float16: 'f32',
  float32: 'f32',
  float64: 'f64',
  int8: 'i32',
  int16: 'i32',
  int32: 'i32',
  int64: 'i64',
  uint8: 'i32',
  uint16: 'i32',
  uint32: 'u32',
  uint64: 'u64',
  bool: 'i32',
};

export function isFloatType(type: ScalarType): type is 'f32' | 'f64' {
  return type === 'f32' || type === 'f64';
}

export function isBigType(type: ScalarType): type is 'i64' | 'u64' {
  return type === 'i64' || type === 'u64';
}

export function bytesOf(type: ScalarType): number {
  return type === 'f64' || isBigType(type) ? 8 : 4;
}

/** Rounds or wraps a value into a type. */
export const fitters: Record<ScalarType, (value: Scalar) => Scalar> = {
  f32: (value) => Math.fround(Number(value)),
  f64: (value) => Number(value),
  i32: (value) => (typeof value === 'bigint' ? Number(BigInt.asIntN(32, value)) : value | 0),
  u32: (value) => (typeof value === 'bigint' ? Number(BigInt.asUintN(32, value)) : value >>> 0),
  i64: (value) => BigInt.asIntN(64, typeof value === 'bigint' ? value : BigInt(Math.trunc(value))),
  u64: (value) => BigInt.asUintN(64, typeof value === 'bigint' ? value : BigInt(Math.trunc(value))),
};

const ranges: Partial<Record<DType, [Scalar, Scalar]>> = {
  int8: [-128, 127],
  int16: [-32768, 32767],
  int32: [-(2 ** 31), 2 ** 31 - 1],
  int64: [-(2n ** 63n), 2n ** 63n - 1n],
  uint8: [0, 255],
  uint16: [0, 65535],
  uint32: [0, 2 ** 32 - 1],
  uint64: [0n, 2n ** 64n - 1n],
  bool: [0, 1],
};

/** The lowest and the highest value of a type. */
export function rangeOf(dtype: DType): [Scalar, Scalar] {
  return ranges[dtype] ?? [-Infinity, Infinity];
}

export function wideTensor(dtype: DType, shape: Shape, values: ArrayLike<Scalar>): WideTensor {
  const type = scalarTypes[dtype];
  const data = new wideArrayTypes[type](values.length);
  for (let index = 0; index < values.length; index++) data[index] = fitters[type](values[index]);
  return { dtype, shape, data };
}

/** Shares the tensor's data where it is wide already. */
export function widen({ dtype, shape, data }: Tensor): WideTensor {
  if (dtype === 'float16') return { dtype, shape, data: widenHalves(data as Uint16Array) };
  if (dtype === 'bool') return { dtype, shape, data: new Int32Array(data as Uint8Array).map(Math.sign) };
  return { dtype, shape, data: data.BYTES_PER_ELEMENT < 4 ? new Int32Array(data as Int8Array) : (data as WideArray) };
}

/** Shares the tensor's data where its dtype is a wide one. */
export function narrow({ dtype, shape, data }: WideTensor): Tensor {
  const arrayType = arrayTypes[dtype];
  let narrowed: TensorData = data;
  if (dtype === 'float16') narrowed = narrowSingles(data as Float32Array);
  else if (arrayType.BYTES_PER_ELEMENT < 4) narrowed = new (arrayType as Int8ArrayConstructor)(data as Int32Array);
  return { dtype, shape: [...shape], data: narrowed };
}
