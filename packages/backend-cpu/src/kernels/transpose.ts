// A copy that swaps two axes of 32-bit elements, a square of vectors at a time.
import { times } from '../lanes/lanes.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Ints } from '../vector/code.ts';
import { loadVector } from '../vector/memory.ts';
import { i32, i32x, min, offsetBy } from '../vector/operations.ts';
import { WORD_BYTES } from './address.ts';
import { defineKernel } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';

/** The words of a cache line. Both sides must be at least this long. */
export const SQUARE_SIDE = 16;
/** The rows of the output that are written together, which read a few adjacent lines from each row of the source. */
const BAND_ROWS = 64;

/** Zipping the first half of the vectors with the second, once for each bit of a lane's index, transposes them. */
function transposed(fn: KernelBuilder, vectors: readonly Ints[]): readonly Ints[] {
  const half = vectors.length / 2;
  let rows = vectors;
  for (let round = 1; round < vectors.length; round *= 2) {
    const before = rows;
    rows = times(2 * half, (index) =>
      fn.let((index % 2 ? i32x.zipHigh : i32x.zipLow)(before[index >> 1], before[half + (index >> 1)])),
    );
  }
  return rows;
}

/** `rows` and `columns` are the output's. Strides are in bytes, from row to row and from matrix to matrix. */
const PARAMETERS = {
  ...addresses('output', 'source'),
  ...numbers('count', 'rows', 'columns', 'outputStride', 'sourceStride', 'outputMatrixStride', 'sourceMatrixStride'),
};

export const transposeKernel = defineKernel(
  'transpose',
  (_spec: null) => PARAMETERS,
  (
    fn,
    { output, source, count, rows, columns, outputStride, sourceStride, outputMatrixStride, sourceMatrixStride },
  ) => {
    const { lanes } = fn.target;
    const lastRow = fn.let(i32.sub(rows, lanes), 'lastRow');
    fn.for(0, count, 1, () => {
      fn.for(0, rows, BAND_ROWS, (band) => {
        const bandEnd = fn.let(min(i32.add(band, BAND_ROWS), rows), 'bandEnd');
        fn.forTiles(columns, SQUARE_SIDE, (firstColumn) =>
          fn.for(band, bandEnd, lanes, (wanted) => {
            const row = fn.let(min(wanted, lastRow), 'row');
            const from = fn.let(offsetBy(offsetBy(source, firstColumn, sourceStride), row, WORD_BYTES), 'from');
            const to = fn.let(offsetBy(offsetBy(output, row, outputStride), firstColumn, WORD_BYTES), 'to');
            for (let column = 0; column < SQUARE_SIDE; column += lanes) {
              const vectors = times(lanes, () => {
                const vector = fn.let(loadVector('i32', from));
                fn.advance(from, sourceStride);
                return vector;
              });
              const cursor = fn.let(to, 'cursor');
              for (const vector of transposed(fn, vectors)) {
                fn.store('i32', cursor, vector, WORD_BYTES * column);
                fn.advance(cursor, outputStride);
              }
            }
          }),
        );
      });
      fn.advance(output, outputMatrixStride);
      fn.advance(source, sourceMatrixStride);
    });
  },
);
