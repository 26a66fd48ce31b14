import { createTexelCodec, encodeTexels, type Rgba, type TexelFormat } from '@tensel/formats';
import { messageOf } from '@tensel/ops/internal';
import {
  createImage,
  createSampler,
  type Image,
  type Pixels,
  pictureToTensor,
  readImage,
  resample,
  type SamplerDescription,
} from '@tensel/sampler';
import type { Picture } from '../picture.ts';
import { Latest } from './latest.ts';
import { pixelsOf } from './pixels.ts';

export interface Sampling {
  format: TexelFormat;
  /** Of the image, in texels. */
  size: [number, number];
  sampler: SamplerDescription;
  /** The size of the view, and the matrix from its pixels to the sampler's coordinates. */
  view: { size: [number, number]; affine: number[] };
  probe: [number, number];
}

/** What the sampler gave, or why it threw. */
export type Attempt<Result> = { result: Result } | { refusal: string };

/** Each of the two may be undefined while the other is not. */
export interface Samples {
  view: Attempt<ImageData>;
  probed: Attempt<Rgba>;
}

/** The weights of a linear read add up to 1, but for rounding. */
const ALL_INSIDE = 1 - 1e-6;

const images = new Latest<Image>();

function attempt<Result>(work: () => Result): Attempt<Result> {
  try {
    return { result: work() };
  } catch (error) {
    return { refusal: messageOf(error) };
  }
}

/** What white is stored as: integer types hold the levels themselves. */
function whiteIn(format: TexelFormat): number {
  return createTexelCodec(format).valueType === 'float32' ? 1 : 255;
}

function imageOf(pixels: Pixels, { format, size }: Sampling): Image {
  const scale = whiteIn(format) / 255;
  const { data } = pictureToTensor(pixels, { size, scale, filter: 'antialias', channels: 'rgba', layout: 'nhwc' });
  return createImage({ kind: '2d', ...format, size, data: encodeTexels(format, data) });
}

/** Makes transparent each pixel whose read reaches outside the image, where a white image shows its black border. */
function clearOutside(levels: Uint8ClampedArray, { size, sampler, view }: Sampling): void {
  const data = new Float32Array(size[0] * size[1]).fill(1);
  const white = createImage({ kind: '2d', order: 'r', type: 'float', size, data });
  const bordered = createSampler({ normalized: sampler.normalized, filter: sampler.filter, addressing: 'clamp' });
  const inside = resample(white, bordered, view).data;
  for (let index = 0; index < levels.length; index += 4) if (inside[index] < ALL_INSIDE) levels[index + 3] = 0;
}

function viewOf(image: Image, sampling: Sampling): ImageData {
  const { format, sampler, view } = sampling;
  // With no addressing, one read outside the image would refuse the whole view.
  const isBounded = sampler.addressing === 'none';
  const { data } = resample(image, createSampler(isBounded ? { ...sampler, addressing: 'clamp' } : sampler), view);

  const gain = 255 / whiteIn(format);
  // An absent alpha reads as 1, in integer types too.
  const alphaGain = format.order.includes('a') ? gain : 255;
  const levels = new Uint8ClampedArray(data.length);
  for (let index = 0; index < data.length; index++) levels[index] = data[index] * (index % 4 === 3 ? alphaGain : gain);
  if (isBounded) clearOutside(levels, sampling);
  return new ImageData(levels, ...view.size);
}

export async function sample(picture: Picture, sampling: Sampling): Promise<Samples> {
  const key = JSON.stringify([picture.url, sampling.format, sampling.size]);
  const image = await images.get(key, async () => imageOf(await pixelsOf(picture), sampling));
  return {
    view: attempt(() => viewOf(image, sampling)),
    probed: attempt(() => readImage(image, createSampler(sampling.sampler), sampling.probe)),
  };
}
