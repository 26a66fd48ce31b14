import { arrayTypes, type DType, unsupported } from '@tensel/ops/internal';

/** The element types, by their numbers in the format. */
export const TYPE_NAMES: readonly string[] = (
  'float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64 resource variant ' +
  'uint32 uint16 int4 bfloat16 int2 uint4 float8e4m3fn float8e5m2'
).split(' ');

export const isDType = (type: string): type is DType => Object.hasOwn(arrayTypes, type);

export function dtypeOf(type: string): DType {
  return isDType(type) ? type : unsupported(`the element type ${type}`);
}
