// Lays a mask of any size over a picture, as its alpha.
import type { Pixels, RgbaPixels } from '@tensel/sampler';
import { pixelSourceOf, resizeTable } from '@tensel/sampler/internal';
import { pace } from '../pace.ts';

/** Opacity from 0 to 1, row by row. */
export interface Mask {
  data: Float32Array;
  width: number;
  height: number;
  /** Models leave a haze over the background and in the subject. Within this of an end, a value means that end. */
  haze: number;
}

const ROWS_BETWEEN_PAUSES = 32;

/** Blurs by one pixel. An edge that is then made firmer shows no steps. */
export function soften(data: Float32Array, width: number): Float32Array {
  const across = data.slice();
  for (let start = 0; start < data.length; start += width) {
    for (let at = start + 1; at < start + width - 1; at++) across[at] = (data[at - 1] + data[at] + data[at + 1]) / 3;
  }
  const result = across.slice();
  for (let at = width; at < data.length - width; at++)
    result[at] = (across[at - width] + across[at] + across[at + width]) / 3;
  return result;
}

/** Clear pixels lose their colour, so that the result does not hold the background unseen. */
export async function applyMask(picture: Pixels, mask: Mask, signal: AbortSignal | undefined): Promise<RgbaPixels> {
  const { data: from, width, height, pixelStep, red, green, blue, alpha } = pixelSourceOf(picture);
  const across = resizeTable({ inSize: mask.width, outSize: width, filter: 'linear' });
  const down = resizeTable({ inSize: mask.height, outSize: height, filter: 'linear' });
  const data = new Uint8ClampedArray(4 * width * height);
  const row = new Float32Array(mask.width);

  const blendRows = (y: number): void => {
    row.fill(0);
    for (let tap = y * down.taps; tap < (y + 1) * down.taps; tap++) {
      const [start, weight] = [down.indices[tap] * mask.width, down.weights[tap]];
      for (let x = 0; x < row.length; x++) row[x] += weight * mask.data[start + x];
    }
  };
  const writeRow = (y: number): void => {
    const { taps, indices, weights } = across;
    const { haze } = mask;
    const contrast = 1 / (1 - 2 * haze);
    for (let x = 0, at = y * width * pixelStep, to = 4 * y * width; x < width; x++, at += pixelStep, to += 4) {
      let value = 0;
      for (let tap = x * taps; tap < (x + 1) * taps; tap++) value += weights[tap] * row[indices[tap]];
      const opacity = Math.min(1, (value - haze) * contrast) * (alpha === undefined ? 255 : from[at + alpha]);
      if (!(opacity > 0.5)) continue;
      data[to] = from[at + red];
      data[to + 1] = from[at + green];
      data[to + 2] = from[at + blue];
      data[to + 3] = opacity;
    }
  };
  for (let y = 0; y < height; y++) {
    blendRows(y);
    writeRow(y);
    if (y % ROWS_BETWEEN_PAUSES === 0) await pace(signal);
  }
  return { data, width, height };
}
