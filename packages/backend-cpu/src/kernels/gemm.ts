// The matrix product that all dense work comes down to.
import { times } from '../lanes/lanes.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Int, Pointer, Term, Variable, VectorType } from '../vector/code.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { address, i32, min, offsetBy } from '../vector/operations.ts';
import { CACHE_LINE } from '../vector/target.ts';
import { arithmeticOf, type PanelLane, registersFor } from './arithmetic.ts';
import { defineKernel, type Given } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { type ResultParameters, type ResultSpec, resultParameters, resultWriter } from './results.ts';

interface GemmSpec {
  /** The tile. A call covers at least one. */
  readonly rows: number;
  readonly columns: number;
  readonly lane: PanelLane;
  /** Bytes between rows of the left matrix, where the model fixes that. One pointer then serves all rows. */
  readonly fixedStride: number | undefined;
  readonly prefetches: boolean;
  /** For halves: they are converted once, and left at `widened` for the other tiles of rows. */
  readonly keepsWidened: boolean;
  readonly result: ResultSpec;
}

/** `right` is panels of `[depth, columns]`, with the columns padded to whole vectors. The depth counts words of `left`. */
export const GEMM_PARAMETERS = {
  ...addresses('left', 'right'),
  ...numbers('rows', 'columnBytes', 'depthBytes', 'leftStride'),
};

/**
 * Only the first tile that meets some weights or rows would wait for memory, and the others leave it idle. So each step
 * along the depth fetches its share of what comes next: the next tile of rows, `leftAt` bytes on, and the next call's
 * weights, `weightsAt` bytes after `right`. A pace is the bytes for one step.
 */
const PREFETCHING = numbers('weightsAt', 'weightPace', 'leftAt', 'leftPace');

/** The most of the weights that a step asks for, if it reads so many bytes of them. */
export const prefetchedBytes = (stepBytes: number): number => (stepBytes > 2 * CACHE_LINE ? 2 : 1) * CACHE_LINE;

function appendVectors(fn: KernelBuilder, cursor: Variable<'address'>, vectors: readonly Term<VectorType>[]): void {
  for (const [place, vector] of vectors.entries()) fn.store('f32', cursor, vector, place * fn.vectorBytes);
  fn.advance(cursor, vectors.length * fn.vectorBytes);
}

function widenPanels(fn: KernelBuilder, args: Given<typeof GEMM_PARAMETERS>, widened: Pointer, columns: number): void {
  const { vectorBytes, weightsAt } = arithmeticOf(fn, 'f16');
  const vectors = Math.ceil(columns / fn.target.lanes);
  const copy = fn.let(widened, 'copy');
  fn.for(0, args.columnBytes, F32_BYTES * columns, () =>
    fn.for(0, args.depthBytes, F32_BYTES, () => {
      const weights = times(vectors, (place) => weightsAt(args.right, place));
      appendVectors(fn, copy, weights);
      fn.advance(args.right, vectors * vectorBytes);
    }),
  );
}

function gemm(
  fn: KernelBuilder,
  args: Given<typeof GEMM_PARAMETERS & { results: ResultParameters; ahead?: typeof PREFETCHING; widened?: 'address' }>,
  spec: GemmSpec,
): void {
  const { rows, columns, fixedStride, result } = spec;
  const { target } = fn;
  const vectors = Math.ceil(columns / target.lanes);
  if (registersFor(rows, vectors, 'f32') > target.registers) {
    throw new RangeError(`a tile of ${rows} by ${columns} does not fit in the registers of ${target.name}`);
  }
  const stride = fixedStride ?? args.leftStride;
  const storeTile = resultWriter(fn, args.results, result);
  const rowOrder = target.productTile.rowOrder(rows, result.formula.expression.kind !== 'operand');

  const { ahead, widened } = args;
  const nextWeights = ahead && fn.let(offsetBy(args.right, ahead.weightsAt), 'nextWeights');

  /** One tile of rows by all the panels, whose weights it leaves at `copyTo` as they were multiplied. */
  const multiplyRows = (row: Int, panels: Pointer, lane: PanelLane, copyTo?: Variable<'address'>): void => {
    const { vectorBytes, newSum, weightsAt, valueAt, accumulate } = arithmeticOf(fn, lane);
    const rowStart = fn.let(offsetBy(args.left, row, stride), 'rowStart');
    const rowEnd = fn.let(offsetBy(rowStart, args.depthBytes), 'rowEnd');
    const panel = fn.let(panels, 'panel');
    const nextRows = ahead && fn.let(offsetBy(rowStart, ahead.leftAt), 'nextRows');
    fn.forTiles(args.columnBytes, F32_BYTES * columns, (column) => {
      const sums = times(rows, () => times(vectors, newSum));
      const cursors = times(fixedStride ? 1 : rows, (index) => fn.let(offsetBy(rowStart, index, stride), 'cursor'));
      fn.doWhile(() => {
        if (ahead && nextWeights && nextRows) {
          fn.prefetch(nextWeights, 0, prefetchedBytes(vectors * vectorBytes));
          fn.prefetch(nextRows, 0);
          fn.advance(nextWeights, ahead.weightPace);
          fn.advance(nextRows, ahead.leftPace);
        }
        const weights: Term<VectorType>[] = [];
        for (let place = vectors - 1; place >= 0; place--) weights[place] = weightsAt(panel, place);
        if (copyTo) appendVectors(fn, copyTo, weights);
        for (const index of rowOrder) {
          const value = fixedStride ? valueAt(cursors[0], index * fixedStride) : valueAt(cursors[index]);
          for (const [place, sum] of sums[index].entries()) accumulate(sum, value, weights[place]);
        }
        fn.advance(panel, vectors * vectorBytes);
        for (const cursor of cursors) fn.advance(cursor, F32_BYTES);
        return address.notEqual(cursors[0], rowEnd);
      });
      storeTile(row, column, sums, columns);
    });
  };
  if (widened && target.supports.halves) {
    multiplyRows(0, args.right, 'f16', fn.let(widened, 'copy'));
    const lastTile = fn.let(i32.sub(args.rows, rows), 'lastTile');
    fn.forAny(rows, args.rows, rows, (row) => multiplyRows(fn.let(min(row, lastTile), 'tile'), widened, 'f32'));
    return;
  }
  // Without an instruction for it, widening needs the registers that a tile takes.
  if (widened) widenPanels(fn, args, widened, columns);
  fn.forTiles(args.rows, rows, (row) => multiplyRows(row, widened ?? args.right, widened ? 'f32' : spec.lane));
}

export const gemmKernel = defineKernel(
  'gemm',
  ({ result, prefetches, keepsWidened }: GemmSpec) => ({
    ...GEMM_PARAMETERS,
    results: resultParameters(result),
    ...(keepsWidened && addresses('widened')),
    ...(prefetches && { ahead: PREFETCHING }),
  }),
  gemm,
);
