// A learnt upscaler tints flat colours a little, and more so near an edge. Logos and screenshots must keep theirs.
import type { RgbaPixels } from '@tensel/sampler';

/** Along one axis, the second nearest source pixel of a `place` at twice the size. The nearest is `place >> 1`. */
export function secondNearest(place: number, size: number): number {
  return Math.max(0, Math.min(size - 1, (place >> 1) + (place % 2 === 0 ? -1 : 1)));
}

/** Where the four nearest pixels of `source` have one colour, gives exactly that to the `tile` at twice the size. */
export function keepFlatColors(tile: RgbaPixels, { data, width, height }: RgbaPixels): void {
  const isSame = (a: number, b: number): boolean =>
    data[a] === data[b] && data[a + 1] === data[b + 1] && data[a + 2] === data[b + 2];
  for (let y = 0, at = 0; y < tile.height; y++) {
    const down = 4 * width * (secondNearest(y, height) - (y >> 1));
    for (let x = 0; x < tile.width; x++, at += 4) {
      const nearest = 4 * ((y >> 1) * width + (x >> 1));
      const beside = nearest + 4 * (secondNearest(x, width) - (x >> 1));
      if (!(isSame(nearest, beside) && isSame(nearest, nearest + down) && isSame(nearest, beside + down))) continue;
      for (let channel = 0; channel < 3; channel++) tile.data[at + channel] = data[nearest + channel];
    }
  }
}
