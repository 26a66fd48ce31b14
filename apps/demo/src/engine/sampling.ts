import { createTexelCodec, encodeTexels, type Rgba, type TexelFormat } from '@tensel/formats';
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

let latest: { key: string; image: Image } | undefined;

/** What white is stored as: integer types hold the levels themselves. */
function whiteIn(format: TexelFormat): number {
  return createTexelCodec(format).valueType === 'float32' ? 1 : 255;
}

function imageOf(pixels: Pixels, { format, size }: Sampling): Image {
  const scale = whiteIn(format) / 255;
  const { data } = pictureToTensor(pixels, { size, scale, filter: 'antialias', channels: 'rgba', layout: 'nhwc' });
  return createImage({ kind: '2d', ...format, size, data: encodeTexels(format, data) });
}

export async function sample(picture: Picture, sampling: Sampling): Promise<{ view: ImageData; probed: Rgba }> {
  const { format, size, view, probe } = sampling;
  const key = JSON.stringify([picture.url, format, size]);
  if (latest?.key !== key) latest = { key, image: imageOf(await pixelsOf(picture), sampling) };
  const sampler = createSampler(sampling.sampler);
  const { data } = resample(latest.image, sampler, view);

  const gain = 255 / whiteIn(format);
  // An absent alpha reads as 1, in integer types too.
  const alphaGain = format.order.includes('a') ? gain : 255;
  const levels = new Uint8ClampedArray(data.length);
  for (let index = 0; index < data.length; index++) levels[index] = data[index] * (index % 4 === 3 ? alphaGain : gain);
  return { view: new ImageData(levels, ...view.size), probed: readImage(latest.image, sampler, probe) };
}
