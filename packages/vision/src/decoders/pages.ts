// What every decoder gives, and how one is chosen.
import { TenselError } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';

export interface Pages {
  count: number;
  /** `index` counts from 0. */
  decode(index: number): Promise<Pixels>;
}

/** Sharp's own limit. */
export const MAX_PIXELS = 16383 ** 2;

export function tooManyPixels(cause?: unknown): TenselError {
  return new TenselError('limit', 'the picture is past the limit of 268 megapixels', { cause });
}

export function onePage(pixels: Pixels): Pages {
  return { count: 1, decode: async () => pixels };
}

const SIGNATURES = {
  bmp: /^BM/,
  tiff: /^(II\*\0|MM\0\*)/,
  // Readers of PDF pass over text before the header, such as a mail program leaves.
  pdf: /^[\s!-;=-~]*%PDF-/,
};

/** The formats that some host's usual decoder lacks. */
export function hasFormat(bytes: Uint8Array, format: keyof typeof SIGNATURES): boolean {
  return SIGNATURES[format].test(new TextDecoder().decode(bytes.subarray(0, 1024)));
}
