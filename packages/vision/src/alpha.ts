// What transparency needs around the model, which knows only colours. All pixels here are RGBA.
import type { Pixels, RgbaPixels } from '@tensel/sampler';
import { secondNearest } from './flat.ts';
import { pace } from './pace.ts';

const ALPHA = 3;
/** The colours that lie further than this from a pixel hardly move it. */
const BLEED = 3;

export function isTranslucent({ data }: RgbaPixels): boolean {
  for (let at = ALPHA; at < data.length; at += 4) if (data[at] < 255) return true;
  return false;
}

function bleedInto({ data, width, height }: RgbaPixels, x: number, y: number): void {
  let [red, green, blue, weight] = [0, 0, 0, 0];
  for (let row = Math.max(0, y - BLEED); row <= Math.min(height - 1, y + BLEED); row++) {
    const end = 4 * (row * width + Math.min(width - 1, x + BLEED));
    for (let at = 4 * (row * width + Math.max(0, x - BLEED)); at <= end; at += 4) {
      const alpha = data[at + ALPHA];
      red += alpha * data[at];
      green += alpha * data[at + 1];
      blue += alpha * data[at + 2];
      weight += alpha;
    }
  }
  if (weight > 0) data.set([red / weight, green / weight, blue / weight], 4 * (y * width + x));
}

/** Gives invisible pixels the colour of the visible ones near them. Their own, often black, would make a fringe. */
export async function bleedColors(pixels: RgbaPixels, signal?: AbortSignal): Promise<void> {
  const { data, width, height } = pixels;
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) if (data[4 * (y * width + x) + ALPHA] === 0) bleedInto(pixels, x, y);
    await pace(signal);
  }
}

export function alphaOf({ data, width, height }: RgbaPixels): Pixels {
  return { data: new Uint8Array(width * height).map((_, index) => data[4 * index + ALPHA]), width, height };
}

/**
 * Sets the alpha of a tile at twice the size from the green of `upscaled`. Each value stays within the range of the
 * four nearest in `source`, so what was clear or opaque is still exactly that.
 */
export function setAlpha(tile: RgbaPixels, upscaled: RgbaPixels, { data, width, height }: Pixels): void {
  for (let y = 0, at = 0; y < tile.height; y++) {
    const [near, far] = [(y >> 1) * width, secondNearest(y, height) * width];
    for (let x = 0; x < tile.width; x++, at += 4) {
      const other = secondNearest(x, width);
      const a = data[near + (x >> 1)];
      const b = data[near + other];
      const c = data[far + (x >> 1)];
      const d = data[far + other];
      tile.data[at + ALPHA] = Math.max(Math.min(a, b, c, d), Math.min(Math.max(a, b, c, d), upscaled.data[at + 1]));
    }
  }
}
