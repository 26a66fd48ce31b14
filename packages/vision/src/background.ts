import type { Pixels } from '@tensel/sampler';
import { pixelSourceOf } from '@tensel/sampler/internal';
import { pace } from './pace.ts';

/** A kind of edge that is rarer than this does not count. */
const MINORITY = 0.15;

/**
 * The grey level to show through a picture, or `undefined` if it is opaque. It contrasts with the pixels at which
 * opacity changes: there, the background is all that gives the content its shape.
 */
export async function chooseBackground(pixels: Pixels, signal?: AbortSignal): Promise<number | undefined> {
  const { data, width, height, rowStep, pixelStep, red, green, blue, alpha } = pixelSourceOf(pixels);
  if (alpha === undefined) return undefined;
  const edges = { dark: 0, middle: 0, light: 0 };
  const scanRow = (y: number): void => {
    let previous = data[y * rowStep + alpha];
    for (let x = 1, at = y * rowStep + pixelStep; x < width; x++, at += pixelStep) {
      const rise = data[at + alpha] - previous;
      previous += rise;
      if (rise <= 0) continue;
      const level = 0.299 * data[at + red] + 0.587 * data[at + green] + 0.114 * data[at + blue];
      edges[level < 80 ? 'dark' : level > 150 ? 'light' : 'middle'] += rise;
    }
  };
  for (let y = 0; y < height; y++) {
    scanRow(y);
    if (y % 32 === 0) await pace(signal);
  }
  const total = edges.dark + edges.middle + edges.light;
  if (total === 0) return data[alpha] === 255 ? undefined : 255;
  if (Math.min(edges.dark, edges.light) > MINORITY * total) return 128;
  return edges.light > edges.dark + edges.middle ? 0 : 255;
}
