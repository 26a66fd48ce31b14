// Reads and writes pictures.
import { extname } from 'node:path';
import type { Pixels } from '@tensel/sampler';
import { openDocument } from '@tensel/vision';
import sharp, { type Channels, type FormatEnum, type Sharp } from 'sharp';
import { TenselError } from 'tensel';
import { UsageError } from './arguments.ts';
import { save } from './files.ts';
import { printNote } from './terminal.ts';

interface Format {
  name: keyof FormatEnum | 'avif';
  options?: object;
  /** In pixels. */
  longestSide?: number;
}

const JPEG: Format = { name: 'jpeg', options: { quality: 95, chromaSubsampling: '4:4:4' }, longestSide: 65500 };
const TIFF: Format = { name: 'tiff', options: { compression: 'lzw' } };
const FORMATS: Record<string, Format> = {
  '.png': { name: 'png' },
  '.jpg': JPEG,
  '.jpeg': JPEG,
  '.webp': { name: 'webp', options: { quality: 95 }, longestSide: 16383 },
  '.avif': { name: 'avif', options: { quality: 85 }, longestSide: 16384 },
  '.tif': TIFF,
  '.tiff': TIFF,
  '.gif': { name: 'gif', longestSide: 65535 },
};

const formatOf = (path: string): Format => FORMATS[extname(path).toLowerCase()];

export function isPictureName(path: string): boolean {
  return Object.hasOwn(FORMATS, extname(path).toLowerCase());
}

export function checkPictureName(path: string): void {
  if (!isPictureName(path)) throw new UsageError(`${path} must end in one of ${Object.keys(FORMATS).join(', ')}`);
}

/** For a command to call before its work, since the encoder would refuse only after it. */
export function checkPictureSize(path: string, width: number, height: number): void {
  const { longestSide = Infinity } = formatOf(path);
  if (Math.max(width, height) <= longestSide) return;
  const limit = `a side of a ${extname(path)} file is at most ${longestSide}`;
  throw new TenselError('limit', `${path} would have ${width}x${height} pixels, but ${limit}; choose .png`);
}

/** For a command that takes one picture. `bytes` are the file's, if it has been read: a pipe gives them only once. */
export async function readPicture(file: string, bytes?: Uint8Array): Promise<Pixels> {
  const { pageCount, decodePage } = await openDocument(bytes ?? file);
  if (pageCount > 1) printNote(`${file} has ${pageCount} pages, and only the first is taken`);
  return decodePage(1);
}

export function open({ data, width, height }: Pixels): Sharp {
  const channels = (data.length / (width * height)) as Channels;
  return sharp(data, { raw: { width, height, channels }, limitInputPixels: false });
}

/** In the format that the path's extension names. */
export async function savePicture(path: string, picture: Sharp): Promise<void> {
  const { name, options } = formatOf(path);
  if (name === 'jpeg') picture.flatten({ background: 'white' });
  await save(path, await picture.toFormat(name, options).toBuffer());
}
