import { invalidInput, quote, TenselError } from './errors.ts';
import { formatShape, type Shape, sizeOf } from './shape.ts';

/** The array that holds each element type. `float16` is raw bits; `bool` is 0 or 1. */
export interface TensorArrays {
  float16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  bool: Uint8Array;
}

export type DType = keyof TensorArrays;
export type TensorData = TensorArrays[DType];

/** A plain object: `data` holds the elements in row-major order. */
export interface Tensor<Type extends DType = DType> {
  dtype: Type;
  shape: number[];
  data: TensorArrays[Type];
}

/** A tensor of some dtype. Testing its `dtype` tells TypeScript what its `data` is. */
export type AnyTensor = { [Type in DType]: Tensor<Type> }[DType];

export const arrayTypes = {
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
} as const;

export const MAX_TENSOR_BYTES = 2 ** 30;
export const MAX_RANK = 64;
const MAX_EMPTY_AXIS = 2 ** 24;

export function isFloat(dtype: DType): boolean {
  return dtype === 'float32' || dtype === 'float16' || dtype === 'float64';
}

/** Refuses a shape that is malformed or too large, before anything is allocated for it. */
export function checkShape(shape: Shape, bytesPerElement: number): void {
  if (!Array.isArray(shape) || !shape.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    invalidInput(`a shape is a list of whole numbers from 0 up, not ${quote(shape)}`);
  }
  if (shape.length > MAX_RANK) throw new TenselError('limit', `${shape.length} axes are past the limit of ${MAX_RANK}`);
  const size = sizeOf(shape);
  // Planning may list the places along an axis even of an empty tensor.
  if (size > 0 ? size * bytesPerElement > MAX_TENSOR_BYTES : shape.some((length) => length > MAX_EMPTY_AXIS)) {
    const limit = size > 0 ? '1 GiB' : `${MAX_EMPTY_AXIS} for an axis`;
    throw new TenselError('limit', `a tensor of shape ${formatShape(shape)} is past the limit of ${limit}`);
  }
}

/** Checks that a caller's tensor holds what it says. `label` names it in the message. */
export function checkTensor(tensor: Tensor, label: string): void {
  if (typeof tensor !== 'object' || tensor === null)
    invalidInput(`${label} is not a tensor: give { dtype, shape, data }`);
  const { dtype, shape, data } = tensor;
  if (!Object.hasOwn(arrayTypes, dtype)) invalidInput(`${label} has the unknown dtype ${quote(dtype)}`);
  const { name, BYTES_PER_ELEMENT } = arrayTypes[dtype];
  // The tag, unlike instanceof, also knows arrays from other realms.
  const given = Object.prototype.toString.call(data).slice('[object '.length, -1);
  if (given.replace('Clamped', '') !== name) {
    invalidInput(`${label} is ${dtype}, so its data must be ${name}, not ${given}`);
  }
  if (shape === undefined) invalidInput(`${label} has no shape`);
  checkShape(shape, BYTES_PER_ELEMENT);
  if (data.length !== sizeOf(shape)) {
    invalidInput(`${label} has ${data.length} values, but its shape ${formatShape(shape)} needs ${sizeOf(shape)}`);
  }
}

/** A `bool` tensor with every true value as 1. Any other is returned as it is. */
export function withTruthValues(tensor: Tensor): Tensor {
  const { dtype, shape, data } = tensor;
  return dtype === 'bool' ? { dtype, shape, data: new Uint8Array(data as Uint8Array).map(Math.sign) } : tensor;
}
