import { checkOptions, labelled } from '@tensel/graph/internal';
import type { DomObject } from '@tensel/ir/internal';
import { invalidInput } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import { pixelSourceOf } from '@tensel/sampler/internal';
import type { ByteSource } from 'tensel';
import { readBytes } from 'tensel/internal';
import { capture, decode } from '#host';

type CanvasSource = DomObject<
  | 'HTMLImageElement'
  | 'SVGImageElement'
  | 'HTMLVideoElement'
  | 'HTMLCanvasElement'
  | 'ImageBitmap'
  | 'OffscreenCanvas'
  | 'VideoFrame'
>;

/** A file, by path, URL or bytes; raw pixels such as an `ImageData`; in browsers also any canvas image source. */
export type PictureSource = ByteSource | Pixels | CanvasSource;

function isFile(source: PictureSource): source is ByteSource {
  return typeof source === 'string' || source instanceof URL || source instanceof Blob || 'byteLength' in source;
}

function copyPixels(pixels: Pixels): Pixels {
  labelled('the picture', () => pixelSourceOf(pixels));
  return { data: new Uint8Array(pixels.data), width: pixels.width, height: pixels.height };
}

/** The 8-bit sRGB pixels of a picture, upright by its EXIF orientation. Of an animation, the first frame. */
export async function decodePicture(source: PictureSource, options: { signal?: AbortSignal } = {}): Promise<Pixels> {
  checkOptions(options);
  const { signal } = options;
  if (!source || (typeof source !== 'string' && typeof source !== 'object')) invalidInput('no picture was given');
  if (!isFile(source)) return 'data' in source ? copyPixels(source) : capture(source);
  const bytes = await readBytes(source, { signal });
  if (bytes.length === 0) invalidInput('the picture file is empty');
  const pixels = await decode(bytes);
  signal?.throwIfAborted();
  return pixels;
}
