// The matrix product that all dense work comes down to.
import { indicesTo } from '@tensel/ops/internal';
import { LANES, times, VECTOR_BYTES } from '../lanes/lanes.ts';
import { mulAdd } from '../wasm/features.ts';
import { constant, i32, offsetBy, type Vector, v128 } from '../wasm/instructions.ts';
import { defineKernel } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { type ResultSpec, resultParameters, resultWriter } from './results.ts';

// 8 sums, 2 vectors of the right matrix, 4 values of the left and a product are the 15 registers that V8 has on x86-64.
export const TILE_ROWS = 4;
export const TILE_COLUMNS = 8;

interface GemmSpec {
  /** The tile. A call covers at least one. */
  readonly rows: number;
  readonly columns: number;
  /** Bytes between rows of the left matrix, where the model fixes that. One pointer then serves all rows. */
  readonly fixedStride: number | undefined;
  readonly result: ResultSpec;
}

/** `right` is panels of `[depth, columns]`, with the columns padded to whole vectors. */
export const gemmKernel = defineKernel(
  'gemm',
  ({ result }: GemmSpec) => ({
    ...addresses('left', 'right'),
    ...numbers('rows', 'columnBytes', 'depthBytes', 'leftStride'),
    results: resultParameters(result),
  }),
  (fn, args, { rows, columns, fixedStride: leftStride, result }) => {
    const { left, right, rows: rowCount, columnBytes, depthBytes } = args;
    const stride = leftStride ?? args.leftStride;
    const storeTile = resultWriter(fn, args.results, result);
    const vectors = Math.ceil(columns / LANES);
    // V8 in Node 20 starts with the last sum, or with the first where there is no epilogue. Loading in another order
    // than it multiplies costs a sixth of the speed.
    const rowOrder = indicesTo(rows);
    if (result.formula.expression.kind !== 'operand') rowOrder.reverse();

    fn.forTiles(rowCount, rows, (row) => {
      const rowStart = fn.let(offsetBy(left, row, stride));
      const rowEnd = fn.let(i32.add(rowStart, depthBytes));
      const panel = fn.let(right);
      fn.forTiles(columnBytes, 4 * columns, (column) => {
        const sums = times(rows, () => times(vectors, () => fn.let(constant('v128', 0))));
        const cursors = times(leftStride ? 1 : rows, (index) => fn.let(offsetBy(rowStart, index, stride)));
        fn.doWhile(() => {
          const weights: Vector[] = [];
          for (let place = vectors - 1; place >= 0; place--)
            weights[place] = fn.let(v128.load(panel, place * VECTOR_BYTES));
          for (const index of rowOrder) {
            const value = fn.let(
              leftStride ? v128.loadSplat(cursors[0], index * leftStride) : v128.loadSplat(cursors[index]),
            );
            for (const [place, sum] of sums[index].entries()) fn.set(sum, mulAdd(value, weights[place], sum));
          }
          fn.advance(panel, vectors * VECTOR_BYTES);
          for (const cursor of cursors) fn.advance(cursor, 4);
          return i32.notEqual(cursors[0], rowEnd);
        });
        storeTile(row, column, sums, columns);
      });
    });
  },
);
