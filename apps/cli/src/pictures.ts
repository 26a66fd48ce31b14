// Writes pictures.
import { extname } from 'node:path';
import type { Pixels } from '@tensel/sampler';
import sharp, { type Channels, type FormatEnum, type Sharp } from 'sharp';
import { UsageError } from './arguments.ts';
import { save } from './files.ts';

const FORMATS: Record<string, [keyof FormatEnum | 'avif', object]> = {
  '.png': ['png', {}],
  '.jpg': ['jpeg', { quality: 95, chromaSubsampling: '4:4:4' }],
  '.jpeg': ['jpeg', { quality: 95, chromaSubsampling: '4:4:4' }],
  '.webp': ['webp', { quality: 95 }],
  '.avif': ['avif', { quality: 85 }],
  '.tif': ['tiff', { compression: 'lzw' }],
  '.tiff': ['tiff', { compression: 'lzw' }],
  '.gif': ['gif', {}],
};

export function isPictureName(path: string): boolean {
  return Object.hasOwn(FORMATS, extname(path).toLowerCase());
}

export function checkPictureName(path: string): void {
  if (!isPictureName(path)) throw new UsageError(`${path} must end in one of ${Object.keys(FORMATS).join(', ')}`);
}

export function open({ data, width, height }: Pixels): Sharp {
  return sharp(data, { raw: { width, height, channels: (data.length / (width * height)) as Channels } });
}

/** In the format that the path's extension names. */
export async function savePicture(path: string, picture: Sharp): Promise<void> {
  const [format, options] = FORMATS[extname(path).toLowerCase()];
  if (format === 'jpeg') picture.flatten({ background: 'white' });
  await save(path, await picture.toFormat(format, options).toBuffer());
}
