export { elementwise } from './elementwise.ts';
export { type ErrorCode, TenselError } from './errors.ts';
export type { ElementwiseName } from './expression/table.ts';
export { type BinaryOperation, type BinaryOptions, binary } from './images/binary.ts';
export { binaryImage, type ImageResultOptions, preluImage } from './images/operators.ts';
export {
  copyImage,
  type PackedImage,
  type PackedType,
  type PackOptions,
  packImage,
  type TensorLayout,
  unpackImage,
} from './images/packing.ts';
export { type PreluOptions, prelu } from './images/prelu.ts';
export type { AnyTensor, DType, Tensor, TensorArrays, TensorData } from './tensor.ts';
