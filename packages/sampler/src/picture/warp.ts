// Crops that are turned or seen in perspective. `| 0` spares the engine an overflow check on every index.
import type { WarpSampling } from './plan.ts';
import type { PixelSource, RowReader } from './source.ts';

/** A line of reads, one for each pixel of a row. */
interface Reads {
  /** For each read, x and y inside the picture, where pixel `i` lies at `i`. */
  positions: Float64Array;
  weights: Float64Array;
}

/** The share of a linear read at `position` that falls on an axis of `size` pixels. */
function coverageAt(position: number, size: number): number {
  return Math.max(0, Math.min(1, position + 1, size - position));
}

/**
 * Places reads 1 apart, from (`startX`, `y`) of the content on. Those outside the picture move to its edge and,
 * where there is a border, lose the weight that falls on it.
 */
function placeReads(
  { width, height }: PixelSource,
  { map, filter, samples }: WarpSampling,
  hasBorder: boolean,
  startX: number,
  y: number,
  { positions, weights }: Reads,
): void {
  const [a, b, c, d, e, f, g, h, i] = map;
  const isNearest = filter === 'nearest';
  const share = 1 / (samples[0] * samples[1]);
  const rowU = b * y + c;
  const rowV = e * y + f;
  const rowDivisor = h * y + i;
  weights.fill(share);
  for (let read = 0; read < weights.length; read++) {
    const x = startX + read;
    const factor = 1 / (g * x + rowDivisor);
    let u = (a * x + rowU) * factor;
    let v = (d * x + rowV) * factor;
    u = isNearest ? Math.floor(u) : u - 0.5;
    v = isNearest ? Math.floor(v) : v - 0.5;
    if (!(u >= 0 && v >= 0 && u <= width - 1 && v <= height - 1)) {
      if (hasBorder) weights[read] = share * coverageAt(u, width) * coverageAt(v, height);
      u = Math.max(0, Math.min(width - 1, u));
      v = Math.max(0, Math.min(height - 1, v));
    }
    positions[read << 1] = u;
    positions[(read << 1) | 1] = v;
  }
}

function addReads(source: PixelSource, { positions, weights }: Reads, row: Float64Array): void {
  const { data } = source;
  const rowStep = source.rowStep | 0;
  const pixelStep = source.pixelStep | 0;
  const origin = source.red | 0;
  const toGreen = (source.green - source.red) | 0;
  const toBlue = (source.blue - source.red) | 0;
  for (let read = 0, to = 0; read < weights.length; read++, to = (to + 3) | 0) {
    const u = positions[read << 1];
    const v = positions[(read << 1) | 1];
    const column = u | 0;
    const line = v | 0;
    const right = u - column;
    const down = v - line;
    // A neighbour with no weight may lie outside the picture.
    const beside = right > 0 ? pixelStep : 0;
    const p0 = (origin + Math.imul(line, rowStep) + Math.imul(column, pixelStep)) | 0;
    const p1 = (p0 + beside) | 0;
    const p2 = (p0 + (down > 0 ? rowStep : 0)) | 0;
    const p3 = (p2 + beside) | 0;
    const lower = down * weights[read];
    const upper = weights[read] - lower;
    const w1 = upper * right;
    const w0 = upper - w1;
    const w3 = lower * right;
    const w2 = lower - w3;
    row[to] += w0 * data[p0] + w1 * data[p1] + w2 * data[p2] + w3 * data[p3];
    row[(to + 1) | 0] +=
      w0 * data[(p0 + toGreen) | 0] +
      w1 * data[(p1 + toGreen) | 0] +
      w2 * data[(p2 + toGreen) | 0] +
      w3 * data[(p3 + toGreen) | 0];
    row[(to + 2) | 0] +=
      w0 * data[(p0 + toBlue) | 0] +
      w1 * data[(p1 + toBlue) | 0] +
      w2 * data[(p2 + toBlue) | 0] +
      w3 * data[(p3 + toBlue) | 0];
  }
}

/** Adds the border colour with the weight that each read has lost. */
function addBorder(border: number[], share: number, { weights }: Reads, row: Float64Array): void {
  for (let read = 0; read < weights.length; read++) {
    if (weights[read] === share) continue;
    for (let channel = 0; channel < 3; channel++) row[3 * read + channel] += (share - weights[read]) * border[channel];
  }
}

/** `border` is the colour outside the picture; without one, its edge repeats. */
export function warpReader(
  source: PixelSource,
  sampling: WarpSampling,
  width: number,
  border: number[] | undefined,
): RowReader {
  const [across, down] = sampling.samples;
  const reads = { positions: new Float64Array(2 * width), weights: new Float64Array(width) };
  return (y, row) => {
    row.fill(0);
    for (let j = 0; j < down; j++) {
      for (let i = 0; i < across; i++) {
        placeReads(source, sampling, border !== undefined, (i + 0.5) / across, y + (j + 0.5) / down, reads);
        addReads(source, reads, row);
        if (border !== undefined) addBorder(border, 1 / (across * down), reads, row);
      }
    }
  };
}
