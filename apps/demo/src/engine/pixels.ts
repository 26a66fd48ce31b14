import type { Pixels, RgbaPixels } from '@tensel/sampler';
import { decodePicture } from '@tensel/vision';
import type { Picture } from '../picture.ts';
import { Latest } from './latest.ts';

const decoded = new Latest<Pixels>();

/** The latest picture is decoded only once. */
export function pixelsOf({ url, file }: Picture): Promise<Pixels> {
  return decoded.get(url, () => decodePicture(file));
}

export function encodePng({ data, width, height }: RgbaPixels): Promise<Blob> {
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext('2d', { willReadFrequently: true })?.putImageData(new ImageData(data, width, height), 0, 0);
  return canvas.convertToBlob();
}
