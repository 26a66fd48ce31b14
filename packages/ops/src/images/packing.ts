// MNN's NC4HW4 as an RGBA image: element (n, c, h, w) is component c % 4 of texel (⌊c / 4⌋·W + w, n·H + h).
import { createTexelCodec, decodeTexels, encodeTexels, type TexelValues } from '@tensel/formats';
import { createImage, type Image } from '@tensel/sampler';
import { invalidInput, messageOf, TenselError } from '../errors.ts';
import { narrow, widen } from '../scalar.ts';
import { formatShape, type Shape, sameShape, sizeOf } from '../shape.ts';
import { arrayTypes, checkShape, checkTensor, type Tensor } from '../tensor.ts';

export type PackedType = 'float' | 'half-float' | 'signed-int32';
export type TensorLayout = 'nchw' | 'nhwc';

/** A 2D RGBA image, which the sampler can read, with the shape and layout of the tensor that it holds. */
export interface PackedImage extends Image {
  readonly type: PackedType;
  readonly shape: readonly number[];
  readonly layout: TensorLayout;
}

export interface PackOptions {
  /** The order of the tensor's axes. Default `nchw`. */
  layout?: TensorLayout;
  /** Default: the tensor's own type. Floats stored as integers truncate and saturate. */
  type?: PackedType;
}

const DTYPES = { float: 'float32', 'half-float': 'float16', 'signed-int32': 'int32' } as const;

function checkType(type: string): asserts type is PackedType {
  if (!Object.hasOwn(DTYPES, type)) invalidInput(`a packed image is ${Object.keys(DTYPES).join(', ')}, not ${type}`);
}

/** The sampler throws `RangeError` and `TypeError`; from here up, every failure is a `TenselError`. */
export function withSampler<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (cause) {
    throw new TenselError('invalid-input', messageOf(cause), { cause });
  }
}

/** A shape in another layout. */
function reorder(shape: Shape, from: TensorLayout, to: TensorLayout): number[] {
  for (const layout of [from, to]) {
    if (layout !== 'nchw' && layout !== 'nhwc') invalidInput(`a layout is nchw or nhwc, not ${JSON.stringify(layout)}`);
  }
  if (shape?.length !== 4 || !shape.every((size) => Number.isInteger(size) && size > 0)) {
    invalidInput(`an image holds a tensor with four axes, none of them empty, not ${JSON.stringify(shape)}`);
  }
  return [...to].map((axis) => shape[from.indexOf(axis)]);
}

function imageSize(shape: Shape, layout: TensorLayout): number[] {
  const [batch, channels, height, width] = reorder(shape, layout, 'nchw');
  return [Math.ceil(channels / 4) * width, batch * height];
}

/** Visits each element with its index in the tensor and its index among the image's components. */
function forEachElement(shape: Shape, layout: TensorLayout, visit: (element: number, component: number) => void): void {
  const [, channels, height, width] = reorder(shape, layout, 'nchw');
  const [columns, rows] = imageSize(shape, layout);
  for (let row = 0; row < rows; row++) {
    const item = Math.floor(row / height);
    for (let channel = 0; channel < channels; channel++) {
      const planar = ((item * channels + channel) * height + (row % height)) * width;
      const first = layout === 'nchw' ? planar : row * width * channels + channel;
      const step = layout === 'nchw' ? 1 : channels;
      const component = (row * columns + (channel >> 2) * width) * 4 + (channel & 3);
      for (let x = 0; x < width; x++) visit(first + x * step, component + 4 * x);
    }
  }
}

function checkImage(given: Image): Image {
  if (given?.kind !== '2d' || given.data === undefined) invalidInput(`expected a 2d image, not ${given?.kind}`);
  return withSampler(() => createImage(given));
}

/** Row `y` of an image, without its padding. */
function rowBytes(image: Image, y: number): Uint8Array {
  const { data, rowPitch, size } = image;
  return new Uint8Array(data.buffer, data.byteOffset + y * rowPitch, size[0] * createTexelCodec(image).bytes);
}

/** r, g, b and a for every texel of a 2D image, whatever its format and pitch. */
function componentsOf(image: Image): TexelValues {
  const [width, height] = image.size;
  const length = width * createTexelCodec(image).bytes;
  const unpadded = new Uint8Array(length * height);
  for (let y = 0; y < height; y++) unpadded.set(rowBytes(image, y), y * length);
  return decodeTexels(image, unpadded);
}

/** A float32, float16 or int32 tensor as an image. The components past the last channel are 0. */
export function packImage(tensor: Tensor, { layout = 'nchw', type }: PackOptions = {}): PackedImage {
  checkTensor(tensor, 'the tensor to pack');
  const ownType = Object.entries(DTYPES).find(([, dtype]) => dtype === tensor.dtype)?.[0];
  if (ownType === undefined) invalidInput(`an image holds float32, float16 or int32, not ${tensor.dtype}`);
  const storedType = type ?? ownType;
  checkType(storedType);
  const size = imageSize(tensor.shape, layout);
  checkShape([...size, 4], 4);

  const values = widen(tensor).data as Float32Array | Int32Array;
  const components = new (tensor.dtype === 'int32' ? Int32Array : Float32Array)(sizeOf(size) * 4);
  forEachElement(tensor.shape, layout, (element, component) => {
    components[component] = values[element];
  });
  const format = { order: 'rgba', type: storedType } as const;
  const data = new arrayTypes[DTYPES[storedType]](encodeTexels(format, components).buffer);
  const image = createImage({ kind: '2d', ...format, size, data });
  return Object.freeze({ ...image, type: storedType, shape: [...tensor.shape], layout });
}

/** The tensor in an image, with halves as float32. */
export function unpackWide(image: PackedImage, layout: TensorLayout): Tensor<'float32' | 'int32'> {
  const components = componentsOf(checkImage(image));
  checkType(image.type);
  const shape = reorder(image.shape, image.layout, layout);
  const size = imageSize(shape, layout);
  if (!sameShape(image.size, size)) {
    invalidInput(`shape ${formatShape(image.shape)} packs into ${size.join('x')} texels, not ${image.size.join('x')}`);
  }
  const dtype = image.type === 'signed-int32' ? 'int32' : 'float32';
  const data = new arrayTypes[dtype](sizeOf(shape));
  forEachElement(shape, layout, (element, component) => {
    data[element] = components[component];
  });
  return { dtype, shape, data };
}

/** The tensor that an image holds: by default, in the layout that it was packed from. */
export function unpackImage(image: PackedImage, { layout }: Pick<PackOptions, 'layout'> = {}): Tensor {
  const wide = unpackWide(image, layout ?? image?.layout);
  return narrow({ ...wide, dtype: DTYPES[image.type] });
}

/**
 * Copies every texel of a 2D image to the same place in `destination`, converting to its format, and returns that.
 * A larger destination keeps its other texels. Without one, the copy is a new image like the source.
 */
export function copyImage<Source extends Image>(source: Source): Source;
export function copyImage<Destination extends Image>(source: Image, destination: Destination): Destination;
export function copyImage(source: Image, destination?: Image): Image {
  const from = checkImage(source);
  if (destination === undefined) {
    const { buffer, byteOffset, byteLength, constructor: View } = source.data;
    const bytes = new Uint8Array(buffer, byteOffset, byteLength).slice();
    // Node's Buffer is a Uint8Array whose own constructor is deprecated.
    const data = source.data instanceof Uint8Array ? bytes : new (View as Uint8ArrayConstructor)(bytes.buffer);
    return Object.freeze({ ...source, data });
  }
  const [width, height] = from.size;
  const to = checkImage(destination);
  if (to.size[0] < width || to.size[1] < height) {
    invalidInput(`a ${width}x${height} image does not fit in a ${to.size.join('x')} image`);
  }
  const converted = encodeTexels(to, componentsOf(from));
  const length = converted.length / height;
  for (let y = 0; y < height; y++) rowBytes(to, y).set(converted.subarray(y * length, (y + 1) * length));
  return destination;
}
