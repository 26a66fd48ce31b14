// Upright crops. In the inner loops, `| 0` spares the engine an overflow check on every index.
import type { AxisTable } from '../axes/table.ts';
import type { SeparableSampling } from './plan.ts';
import type { PixelSource, RowReader } from './source.ts';

/** One tap each way: the nearest filter, or no change of size. */
function copyRow(source: PixelSource, { columns, rows }: SeparableSampling, y: number, row: Float64Array): void {
  const { data, pixelStep, red, green, blue } = source;
  const { indices, weights } = columns;
  const start = (rows.indices[y] * source.rowStep) | 0;
  const rowWeight = rows.weights[y];
  for (let x = 0, to = 0; x < indices.length; x++, to = (to + 3) | 0) {
    const pixel = (start + Math.imul(indices[x], pixelStep)) | 0;
    const weight = rowWeight * weights[x];
    row[to] = weight * data[(pixel + red) | 0];
    row[(to + 1) | 0] = weight * data[(pixel + green) | 0];
    row[(to + 2) | 0] = weight * data[(pixel + blue) | 0];
  }
}

/** Two taps each way or fewer: gather the four pixels directly. */
function bilinearRow(source: PixelSource, { columns, rows }: SeparableSampling, y: number, row: Float64Array): void {
  const { data, rowStep, pixelStep } = source;
  const { indices, weights } = columns;
  const taps = columns.taps | 0;
  const toGreen = (source.green - source.red) | 0;
  const toBlue = (source.blue - source.red) | 0;
  const top = (rows.indices[y * rows.taps] * rowStep + source.red) | 0;
  const bottom = (rows.indices[(y + 1) * rows.taps - 1] * rowStep + source.red) | 0;
  const topWeight = rows.weights[y * rows.taps];
  const bottomWeight = rows.taps === 2 ? rows.weights[2 * y + 1] : 0;
  for (let tap = 0, to = 0; tap < indices.length; tap = (tap + taps) | 0, to = (to + 3) | 0) {
    const left = Math.imul(indices[tap], pixelStep);
    const right = Math.imul(indices[tap | (taps >> 1)], pixelStep);
    const rightWeight = taps === 2 ? weights[tap | 1] : 0;
    const p0 = (top + left) | 0;
    const p1 = (top + right) | 0;
    const p2 = (bottom + left) | 0;
    const p3 = (bottom + right) | 0;
    const w0 = topWeight * weights[tap];
    const w1 = topWeight * rightWeight;
    const w2 = bottomWeight * weights[tap];
    const w3 = bottomWeight * rightWeight;
    const red = w0 * data[p0] + w1 * data[p1] + w2 * data[p2] + w3 * data[p3];
    const green =
      w0 * data[(p0 + toGreen) | 0] +
      w1 * data[(p1 + toGreen) | 0] +
      w2 * data[(p2 + toGreen) | 0] +
      w3 * data[(p3 + toGreen) | 0];
    const blue =
      w0 * data[(p0 + toBlue) | 0] +
      w1 * data[(p1 + toBlue) | 0] +
      w2 * data[(p2 + toBlue) | 0] +
      w3 * data[(p3 + toBlue) | 0];
    row[to] = red;
    row[(to + 1) | 0] = green;
    row[(to + 2) | 0] = blue;
  }
}

/** A table without its weightless taps. The weights of output `o` end at `ends[o]`; its pixels start at `firsts[o]`. */
interface Runs {
  firsts: Int32Array;
  ends: Int32Array;
  weights: Float64Array;
}

function runsOf(table: AxisTable, pixelStep: number): Runs {
  const { taps, indices } = table;
  const firsts = new Int32Array(indices.length / taps);
  const ends = new Int32Array(firsts.length);
  const weights = new Float64Array(indices.length);
  let count = 0;
  for (let output = 0; output < firsts.length; output++) {
    const first = indices[output * taps];
    const length = indices[(output + 1) * taps - 1] - first + 1;
    for (let tap = 0; tap < length; tap++) weights[count++] = table.weights[output * taps + tap];
    firsts[output] = first * pixelStep;
    ends[output] = count;
  }
  return { firsts, ends, weights };
}

/** Filters row `y` of the picture along x. */
function filterAcross(source: PixelSource, { firsts, ends, weights }: Runs, y: number, row: Float64Array): void {
  const { data } = source;
  const pixelStep = source.pixelStep | 0;
  const toGreen = (source.green - source.red) | 0;
  const toBlue = (source.blue - source.red) | 0;
  const start = (y * source.rowStep + source.red) | 0;
  for (let x = 0, tap = 0, to = 0; x < ends.length; x++, to = (to + 3) | 0) {
    let red = 0;
    let green = 0;
    let blue = 0;
    let pixel = (start + firsts[x]) | 0;
    for (const end = ends[x]; tap < end; tap = (tap + 1) | 0, pixel = (pixel + pixelStep) | 0) {
      const weight = weights[tap];
      red += weight * data[pixel];
      green += weight * data[(pixel + toGreen) | 0];
      blue += weight * data[(pixel + toBlue) | 0];
    }
    row[to] = red;
    row[(to + 1) | 0] = green;
    row[(to + 2) | 0] = blue;
  }
}

/** Four rows at a time, which saves most of the loads and stores of the sums. */
function addFourRows(sums: Float64Array, [a, b, c, d]: Float64Array[], weights: Float64Array): void {
  const wa = weights[0];
  const wb = weights[1];
  const wc = weights[2];
  const wd = weights[3];
  for (let i = 0; i < sums.length; i++) sums[i] += wa * a[i] + wb * b[i] + (wc * c[i] + wd * d[i]);
}

/** Bounds the memory of an extreme shrink, which then filters its rows twice. */
const MAX_KEPT_ROWS = 128;

/** Any number of taps. Each row of the picture is filtered along x once, and kept while later rows need it. */
function twoPassReader(source: PixelSource, { columns, rows }: SeparableSampling): RowReader {
  const runs = runsOf(columns, source.pixelStep);
  const kept = Array.from({ length: Math.min(rows.taps, MAX_KEPT_ROWS) }, () => ({
    y: -1,
    values: new Float64Array(3 * runs.ends.length),
  }));
  const filtered = (y: number): Float64Array => {
    const slot = kept[y % kept.length];
    if (slot.y !== y) filterAcross(source, runs, y, slot.values);
    slot.y = y;
    return slot.values;
  };

  const group: Float64Array[] = [];
  const weights = new Float64Array(4);
  return (y, row) => {
    row.fill(0);
    const last = (y + 1) * rows.taps - 1;
    for (let first = y * rows.taps; first <= last && rows.weights[first] !== 0; first += 4) {
      for (let i = 0; i < 4; i++) {
        group[i] = filtered(rows.indices[Math.min(first + i, last)]);
        weights[i] = first + i <= last ? rows.weights[first + i] : 0;
      }
      addFourRows(row, group, weights);
    }
  };
}

function readerOf(source: PixelSource, sampling: SeparableSampling): RowReader {
  const { columns, rows } = sampling;
  if (columns.taps === 1 && rows.taps === 1) return (y, row) => copyRow(source, sampling, y, row);
  if (columns.taps <= 2 && rows.taps <= 2) return (y, row) => bilinearRow(source, sampling, y, row);
  return twoPassReader(source, sampling);
}

/** For each output, the share of its weight that falls on the picture. */
function coverageOf({ taps, weights }: AxisTable): Float32Array {
  const coverage = new Float32Array(weights.length / taps);
  for (let tap = 0; tap < weights.length; tap++) coverage[Math.floor(tap / taps)] += weights[tap];
  return coverage;
}

/** `border` is the colour outside the picture; without one, the tables repeat its edge. */
export function separableReader(
  source: PixelSource,
  sampling: SeparableSampling,
  border: number[] | undefined,
): RowReader {
  const { columns, rows } = sampling;
  const read = readerOf(source, sampling);
  if (border === undefined) return read;

  const across = coverageOf(columns);
  const down = coverageOf(rows);
  return (y, row) => {
    read(y, row);
    for (let x = 0; x < across.length; x++) {
      const coverage = across[x] * down[y];
      for (let channel = 0; channel < 3; channel++) {
        const at = 3 * x + channel;
        // Weightless taps may point at pixels that were never laid over the background.
        row[at] = coverage === 0 ? border[channel] : row[at] + (1 - coverage) * border[channel];
      }
    }
  };
}
