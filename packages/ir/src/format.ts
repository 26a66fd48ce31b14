// How elements lie in memory, as against the six types that expressions compute in.

import { widenHalves } from '@tensel/formats/internal';
import type { DType, ScalarType, TensorData, WideArray } from '@tensel/ops/internal';
export type Format = ScalarType | 'f16' | 'i8' | 'u8' | 'i16' | 'u16';

interface ArrayType {
  new (length: number): TensorData;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): TensorData;
  readonly BYTES_PER_ELEMENT: number;
}

/**
 * A load widens an element to its format's `type`, exactly. A store narrows: halves round to nearest, ties to even,
 * and overflow to infinity; integers wrap.
 */
export const formats: Record<Format, { readonly type: ScalarType; readonly array: ArrayType }> = {
  f16: { type: 'f32', array: Uint16Array },
  f32: { type: 'f32', array: Float32Array },
  f64: { type: 'f64', array: Float64Array },
  i8: { type: 'i32', array: Int8Array },
  u8: { type: 'i32', array: Uint8Array },
  i16: { type: 'i32', array: Int16Array },
  u16: { type: 'i32', array: Uint16Array },
  i32: { type: 'i32', array: Int32Array },
  u32: { type: 'u32', array: Uint32Array },
  i64: { type: 'i64', array: BigInt64Array },
  u64: { type: 'u64', array: BigUint64Array },
};

/** The format of a tensor's `data`. */
export const dtypeFormats: Record<DType, Format> = {
  float16: 'f16',
  float32: 'f32',
  float64: 'f64',
  int8: 'i8',
  int16: 'i16',
  int32: 'i32',
  int64: 'i64',
  uint8: 'u8',
  uint16: 'u16',
  uint32: 'u32',
  uint64: 'u64',
  bool: 'u8',
};

/** The bytes of one element. */
export function widthOf(format: Format): number {
  return formats[format].array.BYTES_PER_ELEMENT;
}

export function isByteFormat(format: Format): format is 'i8' | 'u8' {
  return format === 'i8' || format === 'u8';
}

/** The lowest value of a format of bytes or floats. */
export function lowestOf(format: Format): number {
  if (!isByteFormat(format)) return -Infinity;
  return format === 'i8' ? -128 : 0;
}

export function isNarrow(format: Format): boolean {
  return formats[format].type !== format;
}

/** The elements in their arithmetic type. It is the same array where the format is not narrow. */
export function widenElements(data: TensorData, format: Format): WideArray {
  if (format === 'f16') return widenHalves(data as Uint16Array);
  return isNarrow(format) ? new Int32Array(data as Int8Array) : (data as WideArray);
}
