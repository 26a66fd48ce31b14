import type { WarpSampling } from './plan.ts';
import type { PixelSource, RowReader } from './source.ts';

/** The share of a linear read at `position` that falls on an axis of `size` pixels. */
function coverageAt(position: number, size: number): number {
  return Math.max(0, Math.min(1, position + 1, size - position));
}

/** Adds one read to each pixel of `row`. The first is at (`startX`, `y`) of the content, the others 1 apart. */
function addReads(
  source: PixelSource,
  { map, filter, samples }: WarpSampling,
  border: number[] | undefined,
  startX: number,
  y: number,
  row: Float32Array,
): void {
  const { data, width, height, rowStep, pixelStep, red, green, blue } = source;
  const [a, b, c, d, e, f, g, h, i] = map;
  const share = 1 / (samples[0] * samples[1]);
  const isNearest = filter === 'nearest';
  for (let to = 0, x = startX; to < row.length; to += 3, x++) {
    const divisor = g * x + h * y + i;
    let u = (a * x + b * y + c) / divisor;
    let v = (d * x + e * y + f) / divisor;
    u = isNearest ? Math.floor(u) : u - 0.5;
    v = isNearest ? Math.floor(v) : v - 0.5;

    let weight = share;
    if (!(u >= 0 && v >= 0 && u <= width - 1 && v <= height - 1)) {
      if (border !== undefined) {
        weight *= coverageAt(u, width) * coverageAt(v, height);
        for (let channel = 0; channel < 3; channel++) row[to + channel] += (share - weight) * border[channel];
      }
      u = Math.max(0, Math.min(width - 1, u));
      v = Math.max(0, Math.min(height - 1, v));
    }

    const column = u | 0;
    const line = v | 0;
    const right = u - column;
    const lower = (v - line) * weight;
    const upper = weight - lower;
    const p0 = line * rowStep + column * pixelStep;
    const p1 = right > 0 ? p0 + pixelStep : p0;
    const below = v > line ? rowStep : 0;
    const p2 = p0 + below;
    const p3 = p1 + below;
    const w1 = upper * right;
    const w0 = upper - w1;
    const w3 = lower * right;
    const w2 = lower - w3;
    row[to] += w0 * data[p0 + red] + w1 * data[p1 + red] + w2 * data[p2 + red] + w3 * data[p3 + red];
    row[to + 1] += w0 * data[p0 + green] + w1 * data[p1 + green] + w2 * data[p2 + green] + w3 * data[p3 + green];
    row[to + 2] += w0 * data[p0 + blue] + w1 * data[p1 + blue] + w2 * data[p2 + blue] + w3 * data[p3 + blue];
  }
}

/** `border` is the colour outside the picture; without one, its edge repeats. */
export function warpReader(source: PixelSource, sampling: WarpSampling, border: number[] | undefined): RowReader {
  const [across, down] = sampling.samples;
  return (y, row) => {
    row.fill(0);
    for (let j = 0; j < down; j++) {
      for (let i = 0; i < across; i++)
        addReads(source, sampling, border, (i + 0.5) / across, y + (j + 0.5) / down, row);
    }
  };
}
