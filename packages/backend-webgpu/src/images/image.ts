// Images in textures, and the way there and back.
import { type ChannelOrder, createTexelCodec, decodeTexels } from '@tensel/formats';
import type { PackedImage, TensorLayout } from '@tensel/ops';
import { invalidInput, withSampler } from '@tensel/ops/internal';
import { createImage, type Image, type ImageKind } from '@tensel/sampler';
import { readBack, roundUp } from '../buffers.ts';
import { getDevice, guarded, TEXTURE } from '../device.ts';
import { checkTextureSize } from './texture.ts';

/** A plain object, so it can be written around any texture that has the usage `TEXTURE_BINDING`. */
export interface GpuImage {
  readonly device: GPUDevice;
  /** 1D kinds are 2D textures of height 1. */
  readonly texture: GPUTexture;
  readonly kind: ImageKind;
  /** It decides the border's alpha. Default `rgba`. */
  readonly order?: ChannelOrder;
}

/** A tensor as an NC4HW4 texture: `rgba32float`, `rgba16float` or `rgba32sint`. */
export interface GpuPackedImage extends GpuImage {
  readonly shape: readonly number[];
  readonly layout: TensorLayout;
}

/** The RGBA channel types that a texture holds as they are. */
export const FORMATS = {
  float: { format: 'rgba32float', array: Float32Array },
  'half-float': { format: 'rgba16float', array: Uint16Array },
  'signed-int32': { format: 'rgba32sint', array: Int32Array },
  'unsigned-int32': { format: 'rgba32uint', array: Uint32Array },
} as const;

export type StoredType = keyof typeof FORMATS;

const DECODED_TYPES = { float32: 'float', int32: 'signed-int32', uint32: 'unsigned-int32' } as const;

export function storedTypeOf({ texture }: GpuImage): StoredType {
  const type = (Object.keys(FORMATS) as StoredType[]).find((name) => FORMATS[name].format === texture?.format);
  const known = Object.values(FORMATS).map(({ format }) => format);
  return type ?? invalidInput(`the image's texture must be ${known.join(', ')}, not ${texture?.format}`);
}

export function createTexture(device: GPUDevice, type: StoredType, size: number[], is3d = false): GPUTexture {
  checkTextureSize(device, size.slice(0, is3d ? 3 : 2), is3d ? 'maxTextureDimension3D' : 'maxTextureDimension2D');
  if (!is3d) checkTextureSize(device, size.slice(2), 'maxTextureArrayLayers');
  const usage = TEXTURE.copySource | TEXTURE.copyTarget | TEXTURE.sampled | TEXTURE.storage;
  return device.createTexture({ size, format: FORMATS[type].format, dimension: is3d ? '3d' : '2d', usage });
}

/** The rows of `height` times `slices`, with nothing between them. */
function tightRows(
  data: ArrayBufferView,
  rowBytes: number,
  [, height, slices]: number[],
  pitches: number[],
): Uint8Array<ArrayBuffer> {
  const tight = new Uint8Array(rowBytes * height * slices);
  for (let row = 0; row < height * slices; row++) {
    const start = data.byteOffset + (row % height) * pitches[0] + Math.floor(row / height) * pitches[1];
    tight.set(new Uint8Array(data.buffer, start, rowBytes), row * rowBytes);
  }
  return tight;
}

/** Formats that WebGPU could read differently, or lacks, are decoded to 32 bits on the way. */
export function uploadImage(image: PackedImage, device?: GPUDevice): Promise<GpuPackedImage>;
export function uploadImage(image: Image, device?: GPUDevice): Promise<GpuImage>;
export async function uploadImage(
  given: Image | PackedImage,
  ownDevice?: GPUDevice,
): Promise<GpuImage | GpuPackedImage> {
  const image = withSampler(() => createImage(given));
  const { kind, order, layers, rowPitch, slicePitch } = image;
  const [width, height = 1, depth = 1] = image.size;
  const size = [width, height, Math.max(layers, depth)];
  const { bytes, valueType } = createTexelCodec(image);
  const tight = tightRows(image.data, width * bytes, size, [rowPitch, slicePitch]);
  const isStored = order === 'rgba' && image.type in FORMATS;
  const texels = isStored ? tight : decodeTexels(image, tight);
  const device = ownDevice ?? (await getDevice());
  return guarded(device, () => {
    const texture = createTexture(
      device,
      isStored ? (image.type as StoredType) : DECODED_TYPES[valueType],
      size,
      kind === '3d',
    );
    const bytesPerRow = texels.byteLength / (height * size[2]);
    device.queue.writeTexture({ texture }, texels, { bytesPerRow, rowsPerImage: height }, size);
    return { device, texture, kind, order, ...('shape' in given && { shape: given.shape, layout: given.layout }) };
  });
}

/** The texels as an RGBA image of the texture's type. The texture needs the usage `COPY_SRC`. */
export function downloadImage(image: GpuPackedImage): Promise<PackedImage>;
export function downloadImage(image: GpuImage): Promise<Image>;
export async function downloadImage(image: GpuImage | GpuPackedImage): Promise<Image | PackedImage> {
  const { device, texture, kind } = image;
  const type = storedTypeOf(image);
  const { array } = FORMATS[type];
  const { width, height, depthOrArrayLayers: slices } = texture;
  const size = [width, height, slices];
  const rowBytes = 4 * width * array.BYTES_PER_ELEMENT;
  const bytesPerRow = roundUp(rowBytes, 256);
  const padded = await readBack(device, bytesPerRow * height * slices, (encoder, buffer) =>
    encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow, rowsPerImage: height }, size),
  );
  const data = new array(tightRows(new Uint8Array(padded), rowBytes, size, [bytesPerRow, bytesPerRow * height]).buffer);
  const layers = kind.endsWith('array') ? slices : 0;
  const result = createImage({
    kind,
    order: 'rgba',
    type,
    size: size.slice(0, Number.parseInt(kind, 10)),
    layers,
    data,
  });
  return 'shape' in image ? Object.freeze({ ...result, shape: image.shape, layout: image.layout }) : result;
}
