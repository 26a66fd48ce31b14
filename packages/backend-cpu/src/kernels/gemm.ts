// The matrix product that all dense work comes down to.
import { LANES, times, VECTOR_BYTES } from '../lanes/lanes.ts';
import { mulAdd } from '../wasm/features.ts';
import { constant, i32, offsetBy, v128 } from '../wasm/instructions.ts';
import { defineKernel } from './kernel.ts';
import { type ResultSpec, resultWriter } from './results.ts';

// 8 sums, 2 vectors of the right matrix, 4 values of the left and a product are the 15 registers that V8 has on x86-64.
export const TILE_ROWS = 4;
export const TILE_COLUMNS = 8;

export interface GemmSpec {
  /** The tile. A call covers at least one. */
  readonly rows: number;
  readonly columns: number;
  /** Bytes between rows of the left matrix, where the model fixes that. One pointer then serves all rows. */
  readonly leftStride?: number;
  readonly result: ResultSpec;
}

/** `right` is panels of `[depth, columns]`, with the columns padded to whole vectors. */
export const gemmKernel = defineKernel<GemmSpec>('gemm', (fn, { rows, columns, leftStride, result }) => {
  const [left, right] = [fn.address('left'), fn.address('right')];
  const [rowCount, columnBytes, depthBytes] = ['rows', 'columnBytes', 'depthBytes'].map((name) => fn.number(name));
  const stride = leftStride ?? fn.number('leftStride');
  const storeTile = resultWriter(fn, result);
  const vectors = Math.ceil(columns / LANES);

  fn.forTiles(rowCount, rows, (row) => {
    const rowStart = fn.let(offsetBy(left, row, stride));
    const rowEnd = fn.let(i32.add(rowStart, depthBytes));
    const panel = fn.let(right);
    fn.forTiles(columnBytes, 4 * columns, (column) => {
      const sums = times(rows, () => times(vectors, () => fn.let(constant('v128', 0))));
      const cursor = fn.let(rowStart);
      fn.doWhile(() => {
        const weights = times(vectors, (place) => fn.let(v128.load(panel, place * VECTOR_BYTES)));
        // V8 in Node 20 starts with the last sum, so its value is loaded first.
        for (let index = rows - 1; index >= 0; index--) {
          const value = fn.let(
            leftStride === undefined
              ? v128.loadSplat(offsetBy(cursor, index, stride))
              : v128.loadSplat(cursor, index * leftStride),
          );
          for (const [place, sum] of sums[index].entries()) fn.set(sum, mulAdd(value, weights[place], sum));
        }
        fn.advance(panel, vectors * VECTOR_BYTES);
        fn.advance(cursor, 4);
        return i32.notEqual(cursor, rowEnd);
      });
      storeTile(row, column, sums, columns);
    });
  });
});
