import { type ChannelOrder, type ChannelType, createTexelCodec, type TexelCodec } from '@tensel/formats';
import { createTexelReader, type TexelReader } from '@tensel/formats/internal';
import { checkChoice, checkImageBytes, checkResultLength, checkSize } from './checks.ts';

export type ImageKind = '1d' | '1d-buffer' | '1d-array' | '2d' | '2d-array' | '3d';

export interface ImageDescription<Data extends ArrayBufferView = ArrayBufferView> {
  kind: ImageKind;
  order: ChannelOrder;
  type: ChannelType;
  /** Width, height and depth in texels: as many as the kind has. */
  size: readonly number[];
  /** How many images an array holds. */
  layers?: number;
  /** Bytes from one row to the next. Absent or 0: no padding. */
  rowPitch?: number;
  /** Bytes from one depth slice or layer to the next, in a 1D array too. Absent or 0: no padding. */
  slicePitch?: number;
  /** Little-endian texels, which the image shares rather than copies. Absent: zeroed memory. */
  data?: Data;
}

/** A checked description with nothing left out. `layers` is 0 unless the image is an array. */
export type Image<Data extends ArrayBufferView = ArrayBufferView> = Readonly<Required<ImageDescription<Data>>>;

const DIMENSIONS: Record<ImageKind, number> = {
  '1d': 1,
  '1d-buffer': 1,
  '1d-array': 1,
  '2d': 2,
  '2d-array': 2,
  '3d': 3,
};

function resolvePitch(name: string, pitch: number | undefined, least: number): number {
  if (pitch === undefined || pitch === 0) return least;
  if (!Number.isInteger(pitch) || pitch < least) {
    throw new RangeError(`${name} must be a whole number of at least ${least} bytes, not ${pitch}`);
  }
  return pitch;
}

function checkNoLayers({ kind, layers = 0 }: ImageDescription): void {
  if (layers !== 0 && layers !== 1) throw new RangeError(`A ${kind} image has no layers, but ${layers} were given`);
}

function resolveLayers(description: ImageDescription): number {
  const { kind, layers = 0 } = description;
  if (kind !== '1d-array' && kind !== '2d-array') {
    checkNoLayers(description);
    return 0;
  }
  if (Number.isInteger(layers) && layers >= 1) return layers;
  throw new RangeError(`A ${kind} image needs a positive whole number of layers, not ${layers}`);
}

/** The last row needs no padding, so an image can be a window on a larger one. */
function checkData({ kind, size }: ImageDescription, data: ArrayBufferView, needed: number): void {
  if (!ArrayBuffer.isView(data)) throw new TypeError("An image's data must be a typed array or a DataView");
  checkImageBytes(needed);
  if (data.byteLength < needed) {
    throw new RangeError(`This ${size.join('x')} ${kind} image needs ${needed} bytes, but has ${data.byteLength}`);
  }
}

export function createImage<Data extends ArrayBufferView = Uint8Array>(
  description: ImageDescription<Data>,
): Image<Data>;
export function createImage(description: ImageDescription): Image {
  const { kind, order, type, size } = description;
  checkChoice('image kind', kind, Object.keys(DIMENSIONS));
  checkSize(`The size of a ${kind} image`, size, DIMENSIONS[kind]);
  const layers = resolveLayers(description);
  const [width, height = 1, depth = 1] = size;
  const slices = Math.max(layers, depth);
  const rowBytes = width * createTexelReader(description).bytes;
  const rowPitch = resolvePitch('rowPitch', description.rowPitch, rowBytes);
  const hasSlices = layers > 0 || kind === '3d';
  const slicePitch = resolvePitch('slicePitch', hasSlices ? description.slicePitch : 0, rowPitch * height);

  let { data } = description;
  if (data === undefined) {
    checkResultLength(Math.ceil((slicePitch * slices) / 4));
    data = new Uint8Array(slicePitch * slices);
  }
  checkData(description, data, (slices - 1) * slicePitch + (height - 1) * rowPitch + rowBytes);
  return Object.freeze({ kind, order, type, size: Object.freeze([...size]), layers, rowPitch, slicePitch, data });
}

/** Checks an image that serves as a picture, as `createImage` would, without the code for the other kinds. */
export function planeOf(image: Image): { reader: TexelReader; rowPitch: number } {
  const { kind, size, data } = image;
  if (kind !== '2d') throw new TypeError(`A picture must be a 2d image, not ${kind}`);
  checkSize('The size of a 2d image', size, 2);
  checkNoLayers(image);
  const reader = createTexelReader(image);
  const rowBytes = size[0] * reader.bytes;
  const rowPitch = resolvePitch('rowPitch', image.rowPitch, rowBytes);
  checkData(image, data, (size[1] - 1) * rowPitch + rowBytes);
  return { reader, rowPitch };
}

/** An image made ready for reading and writing. */
export interface Storage {
  image: Image;
  codec: TexelCodec;
  view: DataView;
  /** The length of each axis that is filtered: not the layers. */
  sizes: Int32Array;
  /** Bytes per step along each of those axes. */
  strides: Float64Array;
}

const storages = /* @__PURE__ */ new WeakMap<Image, Storage>();

/** An image is a plain object and may have come through `postMessage`, so it is checked again on first use. */
export function storageOf(given: Image): Storage {
  const known = storages.get(given);
  if (known) return known;
  if (given?.data === undefined) throw new TypeError('Expected an image, as createImage makes one');
  const image = createImage(given);
  const codec = createTexelCodec(image);
  const storage = {
    image,
    codec,
    view: new DataView(image.data.buffer, image.data.byteOffset, image.data.byteLength),
    sizes: Int32Array.from(image.size),
    strides: Float64Array.of(codec.bytes, image.rowPitch, image.slicePitch),
  };
  if (Object.isFrozen(given)) storages.set(given, storage);
  return storage;
}

/** How many coordinates name a texel: one per axis, and one more for an array's layer. */
export function coordinateCount(image: Image): number {
  return image.size.length + (image.layers > 0 ? 1 : 0);
}
