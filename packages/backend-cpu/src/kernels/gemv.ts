// The product of a few rows, which uses each weight so seldom that memory sets its pace. It reads several panels at
// once, far apart: that gives the processor more streams to fetch ahead, and more sums that do not wait for each other.
// Each sum is taken in the order of `gemm.ts`.
import { times } from '../lanes/lanes.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Term } from '../vector/code.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { i32, min, offsetBy } from '../vector/operations.ts';
import type { Target, TileShape } from '../vector/target.ts';
import { arithmeticOf, type PanelLane } from './arithmetic.ts';
import { GEMM_PARAMETERS } from './gemm.ts';
import { defineKernel, type Given } from './kernel.ts';
import { type ResultParameters, type ResultSpec, resultParameters, resultWriter, type Tile } from './results.ts';

interface GemvSpec {
  /** All that a call has. */
  readonly rows: number;
  /** Of a panel. */
  readonly columns: number;
  readonly lane: PanelLane;
  /** How many panels are read at once. */
  readonly streams: number;
  readonly result: ResultSpec;
}

/** More read no faster, and V8 loads all their weights before it multiplies, so that sums would spill. */
const MOST_STREAMS = 3;
const STREAM_AHEAD_BYTES = 2048;
/** For a vector of weights, a value of the left matrix and their product. */
const WORKING_REGISTERS = 3;

/** How many panels a product of so many rows can read at once. With fewer than two, it is one for `gemm.ts`. */
export function streamsFor(
  { lanes, registers, supports }: Target,
  tile: TileShape,
  rows: number,
  lane: PanelLane,
): number {
  const sumsPerPanel = (rows * tile.columns) / lanes;
  // Widening halves step by step takes the registers, and longer than reading them.
  if (rows > tile.rows || (lane === 'f16' && !supports.halves)) return 1;
  return Math.min(MOST_STREAMS, Math.floor((registers - Math.max(WORKING_REGISTERS, rows + 1)) / sumsPerPanel));
}

/** Walks panels of so many columns, `streams` at a time. The body gives each one's sums, which are then stored. */
export function forPanelStreams(
  fn: KernelBuilder,
  args: Given<{ columnBytes: 'number'; results: ResultParameters }>,
  { columns, streams, result }: Pick<GemvSpec, 'columns' | 'streams' | 'result'>,
  multiply: (panels: Term<'i32'>[]) => Tile[],
): void {
  const widthBytes = F32_BYTES * columns;
  const storeTile = resultWriter(fn, args.results, result);
  const lastPanel = fn.let(i32.divU(i32.sub(args.columnBytes, 1), widthBytes), 'lastPanel');
  const lastColumn = fn.let(i32.sub(args.columnBytes, widthBytes), 'lastColumn');
  const streamLength = fn.let(i32.add(i32.divU(lastPanel, streams), 1), 'streamLength');
  fn.for(0, streamLength, 1, (first) => {
    // A stream that has run out repeats the last panel.
    const panels = times(streams, (stream) => {
      const panel = fn.let(i32.add(first, i32.mul(streamLength, stream)));
      return fn.let(min(panel, lastPanel), 'panel');
    });
    const sums = multiply(panels);
    for (const [stream, panel] of panels.entries()) {
      storeTile(0, fn.let(min(i32.mul(panel, widthBytes), lastColumn), 'column'), sums[stream], columns);
    }
  });
}

function gemv(
  fn: KernelBuilder,
  args: Given<typeof GEMM_PARAMETERS & { results: ResultParameters }>,
  spec: GemvSpec,
): void {
  const { rows, columns } = spec;
  const { vectorBytes, newSum, weightsAt, valueAt, accumulate } = arithmeticOf(fn, spec.lane);
  const vectors = Math.ceil(columns / fn.target.lanes);
  const lefts = times(rows, (row) => fn.let(offsetBy(args.left, row, args.leftStride), 'left'));
  const panelBytes = fn.let(i32.mul(args.depthBytes, (vectors * vectorBytes) / F32_BYTES), 'panelBytes');

  forPanelStreams(fn, args, spec, (panels) => {
    const cursors = panels.map((panel) => fn.let(offsetBy(args.right, panel, panelBytes), 'cursor'));
    const sums = panels.map(() => times(rows, () => times(vectors, newSum)));
    fn.for(0, args.depthBytes, F32_BYTES, (depth) => {
      const values = lefts.map((left) => valueAt(offsetBy(left, depth)));
      for (const [stream, cursor] of cursors.entries()) {
        for (let place = 0; place < vectors; place++) {
          const weights = weightsAt(cursor, place);
          for (const [row, own] of sums[stream].entries()) accumulate(own[place], values[row], weights);
        }
        fn.prefetch(cursor, STREAM_AHEAD_BYTES, vectors * vectorBytes);
        fn.advance(cursor, vectors * vectorBytes);
      }
    });
    return sums;
  });
}

export const gemvKernel = defineKernel(
  'gemv',
  ({ result }: GemvSpec) => ({ ...GEMM_PARAMETERS, results: resultParameters(result) }),
  gemv,
);
