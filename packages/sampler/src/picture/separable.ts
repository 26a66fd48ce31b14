import type { AxisTable } from '../axes/table.ts';
import type { SeparableSampling } from './plan.ts';
import type { PixelSource, RowReader } from './source.ts';

/** Two taps each way or fewer: gather the four pixels directly. */
function bilinearRow(source: PixelSource, { columns, rows }: SeparableSampling, y: number, row: Float32Array): void {
  const { data, rowStep, pixelStep, red, green, blue } = source;
  const { taps, indices, weights } = columns;
  const top = rows.indices[y * rows.taps] * rowStep;
  const bottom = rows.indices[(y + 1) * rows.taps - 1] * rowStep;
  const topWeight = rows.weights[y * rows.taps];
  const bottomWeight = rows.taps === 2 ? rows.weights[2 * y + 1] : 0;
  for (let tap = 0, to = 0; tap < indices.length; tap += taps, to += 3) {
    const left = indices[tap] * pixelStep;
    const right = indices[tap + taps - 1] * pixelStep;
    const leftWeight = weights[tap];
    const rightWeight = taps === 2 ? weights[tap + 1] : 0;
    const p0 = top + left;
    const p1 = top + right;
    const p2 = bottom + left;
    const p3 = bottom + right;
    const w0 = topWeight * leftWeight;
    const w1 = topWeight * rightWeight;
    const w2 = bottomWeight * leftWeight;
    const w3 = bottomWeight * rightWeight;
    row[to] = w0 * data[p0 + red] + w1 * data[p1 + red] + w2 * data[p2 + red] + w3 * data[p3 + red];
    row[to + 1] = w0 * data[p0 + green] + w1 * data[p1 + green] + w2 * data[p2 + green] + w3 * data[p3 + green];
    row[to + 2] = w0 * data[p0 + blue] + w1 * data[p1 + blue] + w2 * data[p2 + blue] + w3 * data[p3 + blue];
  }
}

/** Filters row `y` of the picture along x. */
function filterAcross(source: PixelSource, columns: AxisTable, y: number, row: Float32Array): void {
  const { data, pixelStep, red, green, blue } = source;
  const { taps, indices, weights } = columns;
  const start = y * source.rowStep;
  for (let first = 0, to = 0; first < indices.length; first += taps, to += 3) {
    let r = 0;
    let g = 0;
    let b = 0;
    for (let tap = first; tap < first + taps; tap++) {
      const pixel = start + indices[tap] * pixelStep;
      const weight = weights[tap];
      r += weight * data[pixel + red];
      g += weight * data[pixel + green];
      b += weight * data[pixel + blue];
    }
    row[to] = r;
    row[to + 1] = g;
    row[to + 2] = b;
  }
}

function addScaled(sums: Float32Array, values: Float32Array, weight: number): void {
  for (let i = 0; i < sums.length; i++) sums[i] += weight * values[i];
}

/** Any number of taps. Each row of the picture is filtered along x once, and kept while later rows need it. */
function twoPassReader(source: PixelSource, { columns, rows }: SeparableSampling): RowReader {
  const length = (3 * columns.indices.length) / columns.taps;
  const kept = Array.from({ length: rows.taps }, () => ({ y: -1, values: new Float32Array(length) }));
  return (y, row) => {
    row.fill(0);
    for (let tap = y * rows.taps; tap < (y + 1) * rows.taps; tap++) {
      if (rows.weights[tap] === 0) continue;
      const pictureY = rows.indices[tap];
      const slot = kept[pictureY % rows.taps];
      if (slot.y !== pictureY) filterAcross(source, columns, pictureY, slot.values);
      slot.y = pictureY;
      addScaled(row, slot.values, rows.weights[tap]);
    }
  };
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
  const read: RowReader =
    columns.taps <= 2 && rows.taps <= 2
      ? (y, row) => bilinearRow(source, sampling, y, row)
      : twoPassReader(source, sampling);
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
