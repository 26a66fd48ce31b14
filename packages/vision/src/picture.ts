import { checkOptions, labelled } from '@tensel/graph/internal';
import type { DomObject } from '@tensel/ir/internal';
import { invalidInput } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import { pixelSourceOf } from '@tensel/sampler/internal';
import type { ByteSource } from 'tensel';
import { readBytes } from 'tensel/internal';
import { capture, openPages } from '#host';
import { onePage, type Pages } from './decoders/pages.ts';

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

/** A file whose pages are decoded one at a time. It needs no disposal. */
export interface PagedDocument {
  /** 1 for all but a TIFF or a PDF. */
  readonly pageCount: number;
  /** The pixels of a page, as `decodePicture` gives those of the first. Pages count from 1. */
  decodePage(page: number): Promise<Pixels>;
}

async function pagesOf(source: PictureSource, signal: AbortSignal | undefined): Promise<Pages> {
  if (!source || (typeof source !== 'string' && typeof source !== 'object')) invalidInput('no picture was given');
  if (!isFile(source)) return onePage('data' in source ? copyPixels(source) : await capture(source));
  const bytes = await readBytes(source, { signal });
  if (bytes.length === 0) invalidInput('the picture file is empty');
  return openPages(bytes);
}

/** Opens any picture as a document. `signal` also stops the decoding of its pages. */
export async function openDocument(
  source: PictureSource,
  options: { signal?: AbortSignal } = {},
): Promise<PagedDocument> {
  checkOptions(options);
  const { signal } = options;
  const { count, decode } = await pagesOf(source, signal);
  return {
    pageCount: count,
    async decodePage(page: number): Promise<Pixels> {
      if (!(Number.isInteger(page) && page >= 1 && page <= count))
        invalidInput(`there is no page ${page}: the file has ${count}`);
      signal?.throwIfAborted();
      const pixels = await decode(page - 1);
      signal?.throwIfAborted();
      return pixels;
    },
  };
}

/** The 8-bit sRGB pixels of a picture, upright by its EXIF orientation. Of several pages or frames, the first. */
export async function decodePicture(source: PictureSource, options: { signal?: AbortSignal } = {}): Promise<Pixels> {
  return (await openDocument(source, options)).decodePage(1);
}
