import { invalidInput } from '../errors.ts';
import { formatShape, sameShape } from '../shape.ts';
import type { Tensor } from '../tensor.ts';
import { type BinaryOperation, type BinaryOptions, binary } from './binary.ts';
import { type PackedImage, type PackedType, packImage, type TensorLayout, unpackWide } from './packing.ts';
import { prelu } from './prelu.ts';

export interface ImageResultOptions {
  /** The result's type. Default: `signed-int32` for integer results, `half-float` from halves alone, else `float`. */
  type?: PackedType;
}

/** Integers stay exact among themselves. Beside a float they become float32. */
function unpackOperands(a: PackedImage, b: PackedImage, layout: TensorLayout): Tensor[] {
  const tensors = [unpackWide(a, layout), unpackWide(b, layout)];
  if (tensors[0].dtype === tensors[1].dtype) return tensors;
  return tensors.map(({ shape, data }) => ({ dtype: 'float32', shape, data: new Float32Array(data) }));
}

/** The result takes the layout of `a`. */
function packResult(result: Tensor, a: PackedImage, b: PackedImage, { type }: ImageResultOptions): PackedImage {
  const isHalf = result.dtype === 'float32' && a.type === 'half-float' && b.type === 'half-float';
  return packImage(result, { layout: a.layout, type: type ?? (isHalf ? 'half-float' : undefined) });
}

/** `binary` on two images of one shape, or on an image and a scalar: an image of a single element. */
export function binaryImage(
  operation: BinaryOperation,
  a: PackedImage,
  b: PackedImage,
  options: BinaryOptions & ImageResultOptions = {},
): PackedImage {
  const [full, other] = a?.shape?.every((size) => size === 1) ? [b, a] : [a, b];
  const [first, second] = unpackOperands(a, b, full?.layout);
  if (first.data.length > 1 && second.data.length > 1 && !sameShape(first.shape, second.shape)) {
    const shapes = `${formatShape(first.shape)} and ${formatShape(second.shape)}`;
    invalidInput(`binaryImage takes images of one shape, or a scalar, not ${shapes}`);
  }
  return packResult(binary(operation, first, second, options), full, other, options);
}

/** `prelu` on an image. Along each axis, the slope's image has one element or as many as `x`. */
export function preluImage(x: PackedImage, slope: PackedImage, options: ImageResultOptions = {}): PackedImage {
  const [values, slopes] = unpackOperands(x, slope, x?.layout);
  return packResult(prelu(values, slopes), x, slope, options);
}
