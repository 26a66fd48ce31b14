import type { Pixels, RgbaPixels } from '@tensel/sampler';
import { decodePicture } from '@tensel/vision';
import type { Picture } from '../picture.ts';

let latest: { url: string; pixels: Pixels } | undefined;

/** The latest picture is decoded only once. */
export async function pixelsOf({ url, file }: Picture): Promise<Pixels> {
  if (latest?.url !== url) latest = { url, pixels: await decodePicture(file) };
  return latest.pixels;
}

export function encodePng({ data, width, height }: RgbaPixels): Promise<Blob> {
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext('2d', { willReadFrequently: true })?.putImageData(new ImageData(data, width, height), 0, 0);
  return canvas.convertToBlob();
}
