// Matrix products, and the convolutions that are one.
import {
  type ConvStep,
  isOnBytes,
  type MatmulStep,
  moveAxis,
  rearrange,
  type View,
  type Window,
  widthOf,
} from '@tensel/ir/internal';
import { type Address, shifted } from '../kernels/address.ts';
import { im2colKernel } from '../kernels/im2col.ts';
import { FLOAT_ROWS } from '../kernels/left-rows.ts';
import { geometryOf, tapsOf } from '../kernels/window.ts';
import { F32_BYTES } from '../vector/memory.ts';
import type { TileShape } from '../vector/target.ts';
import type { blockFactor } from './blocks.ts';
import type { byteFactors } from './byte-factors.ts';
import { floatFactor, wideFactor } from './float-factors.ts';
import { type Factors, productCycles, type ResultsAt, type RightFactor, weightBlocks } from './multiplier.ts';
import { resultsAt, resultsOf } from './results.ts';
import { type Schedule, type Span, split } from './schedule.ts';
import { tileFor } from './tiles.ts';

/** Rows that are laid out should stay in cache too, but too few would not pay for fetching the weights. */
const ROW_BLOCK_BYTES = 64 * 1024;
const FEWEST_LAID_OUT_ROWS = 56;
/** Weights of no more blocks than this stay in cache from one task to the next. */
const CACHED_BLOCKS = 2;

/** One product of a step: where its left matrix starts, which right matrix it takes, and its first result. */
interface Product {
  readonly left: Address;
  readonly matrix: number;
  readonly row: number;
  readonly column: number;
}

/** What quantised steps are given. */
interface Quantizing {
  readonly byteFactors: typeof byteFactors;
  readonly blockFactor: typeof blockFactor;
}

type Sizes = Readonly<Record<'rows' | 'depth' | 'columns', number>>;

function floatFactors(schedule: Schedule, step: ConvStep | MatmulStep, right: RightFactor): Factors {
  return {
    right,
    encoding: FLOAT_ROWS,
    zeroPoint: schedule.addressOf(step.inputs[0]),
    results: resultsOf(schedule, step),
  };
}

/** Parts of the columns whose weights stay in cache. A single tile of rows passes over them once, so it needs none. */
function blocksOf({ start, count }: Span, rows: number, tile: TileShape, right: RightFactor): Span[] {
  const blocks = split(count, rows > tile.rows ? weightBlocks(right.columnBytes, count) : 1, tile.columns);
  return blocks.map((block) => ({ start: start + block.start, count: block.count }));
}

/** Products whose left matrices the kernel reads where they lie. */
function scheduleInPlace(
  schedule: Schedule,
  products: readonly Product[],
  { rows, columns }: Sizes,
  { right, results }: Factors,
  stride: number,
  isStrideFixed: boolean,
): void {
  const tile = tileFor(schedule.target, rows, columns, right.lane);
  const cycles = products.length * productCycles(schedule.target, rows, right.depth, columns);
  const pieces = schedule.piecesFor(cycles);
  const share = pieces / products.length;
  // A square part of the results reads the least of both operands. Small weights stay in cache anyway.
  const squareRowCuts = Math.max(1, Math.floor(Math.sqrt((share * rows) / columns)));
  const isCutAcross = columns > rows || weightBlocks(right.columnBytes, columns) > CACHED_BLOCKS;
  const columnSpans = split(columns, isCutAcross ? share / squareRowCuts : 1, tile.columns);
  const rowSpans = split(rows, share / columnSpans.length, tile.rows);
  const blocksOfSpans = columnSpans.map((span) => blocksOf(span, rows, tile, right));
  const multiply = right.multiplier(
    {
      rows,
      tile,
      stride,
      isStrideFixed: isStrideFixed && cycles > schedule.target.productTile.ownKernelCycles,
      scratchBytes: 0,
    },
    results.spec,
  );
  const batches = split(products.length, pieces);
  const tiles = columnSpans.length * rowSpans.length;
  for (let task = 0; task < batches.length * tiles; task++) {
    const batch = batches[Math.floor(task / tiles)];
    const blocks = blocksOfSpans[Math.floor((task % tiles) / rowSpans.length)];
    const { start, count } = rowSpans[task % rowSpans.length];
    schedule.task();
    for (let index = batch.start; index < batch.start + batch.count; index++) {
      const { left, matrix, row, column } = products[index];
      const resultsFrom: ResultsAt = (first) => resultsAt(results, row + start, column + first);
      for (const block of blocks) multiply(shifted(left, start * stride), count, matrix, block, resultsFrom);
    }
  }
}

/** Products whose rows each task first writes to its scratch memory, through `layOut`. */
function scheduleLaidOut(
  schedule: Schedule,
  products: readonly Product[],
  { rows, depth, columns }: Sizes,
  { right, encoding, results }: Factors,
  isDepthFixed: boolean,
  layOut: (left: Address, rows: Span, target: Address) => void,
): void {
  const tile = tileFor(schedule.target, rows, columns, right.lane);
  const stride = encoding.rowBytes(depth);
  const cycles = products.length * productCycles(schedule.target, rows, right.depth, columns + 2);
  const pieces = schedule.piecesFor(cycles) / products.length;
  const isWeightsCached = weightBlocks(right.columnBytes, columns) <= CACHED_BLOCKS;
  const blockRows = Math.max(isWeightsCached ? tile.rows : FEWEST_LAID_OUT_ROWS, ROW_BLOCK_BYTES / stride);
  const rowSpans = split(rows, Math.max(rows / blockRows, isWeightsCached ? pieces : 1), tile.rows);
  // Each further cut across the columns lays the rows out again.
  const columnSpans = split(columns, Math.min(pieces / rowSpans.length, Math.floor(columns / 64)), tile.columns);
  const scratchBytes = stride * rowSpans.reduce((most, { count }) => Math.max(most, count), 0);
  const laidOut = schedule.scratch(scratchBytes);
  const isStrideFixed = isDepthFixed && cycles > schedule.target.productTile.ownKernelCycles;
  const multiply = right.multiplier({ rows, tile, stride, isStrideFixed, scratchBytes }, results.spec);
  const rowSums = encoding.hasSum ? { address: shifted(laidOut, stride - F32_BYTES), rowBytes: stride } : undefined;
  for (const columnSpan of columnSpans) {
    const blocks = blocksOf(columnSpan, rows, tile, right);
    for (const span of rowSpans) {
      for (const { left, matrix, row, column } of products) {
        schedule.task();
        layOut(left, span, laidOut);
        for (const block of blocks) {
          multiply(laidOut, span.count, matrix, block, (first) =>
            resultsAt(results, row + span.start, column + first, rowSums),
          );
        }
      }
    }
  }
}

/** Products whose left matrices have rows `stride` bytes apart. */
function scheduleRows(
  schedule: Schedule,
  products: readonly Product[],
  sizes: Sizes,
  factors: Factors,
  stride: number,
  isStrideFixed: boolean,
): void {
  const { encoding, zeroPoint } = factors;
  const { depth } = sizes;
  const kernel = encoding.kernelFor(depth);
  if (!kernel) {
    scheduleInPlace(schedule, products, sizes, factors, stride, isStrideFixed);
    return;
  }
  const rowBytes = encoding.rowBytes(depth);
  scheduleLaidOut(schedule, products, sizes, factors, isStrideFixed, (left, { start, count }, target) =>
    schedule.call(kernel, { input: shifted(left, start * stride), zeroPoint, target, count, depth, stride, rowBytes }),
  );
}

/** The right factor as `[outer, inner, columns, depth]`. A matrix that a batch repeats stands once. */
export function distinctMatrices(right: View): View {
  const shape = right.shape.map((size, axis) => (axis < 2 && right.strides[axis] === 0 ? 1 : size));
  return moveAxis(rearrange(right, shape), 3, 2);
}

export function scheduleMatmul(schedule: Schedule, step: MatmulStep, rare?: Quantizing): void {
  const [left, right] = step.inputs;
  const [outerCount, innerCount, rows, depth] = left.shape;
  const matrices = distinctMatrices(right);
  const [outerMatrices, innerMatrices, columns] = matrices.shape;
  const only =
    outerMatrices * innerMatrices === 1 ? rearrange(matrices, [columns, depth], matrices.strides.slice(2)) : undefined;
  const factors =
    rare && isOnBytes(step)
      ? rare.byteFactors(schedule, step, matrices, 2, only)
      : floatFactors(schedule, step, floatFactor(schedule, matrices, 2, rare?.blockFactor));
  schedule.barrier();
  const start = schedule.addressOf(left);
  const elementBytes = widthOf(left.storage.format);
  const products: Product[] = [];
  for (let outer = 0; outer < outerCount; outer++) {
    for (let inner = 0; inner < innerCount; inner++) {
      products.push({
        left: shifted(start, elementBytes * (outer * left.strides[0] + inner * left.strides[1])),
        matrix: (outer % outerMatrices) * innerMatrices + (inner % innerMatrices),
        row: products.length * rows,
        column: 0,
      });
    }
  }
  const stride = rows === 1 ? depth : left.strides[2];
  const isFixed = right.storage.constant !== undefined && stride === depth;
  scheduleRows(schedule, products, { rows, depth, columns }, factors, elementBytes * stride, isFixed);
}

function isPointwise({ shape }: View, { size, stride, padding, outputSize }: Window, axis: number): boolean {
  return size[axis] === 1 && stride[axis] === 1 && padding[axis] === 0 && outputSize[axis] === shape[1 + axis];
}

function byGroups(weights: View, groups: number): View {
  const { shape, strides } = weights;
  const columns = shape[0] / groups;
  return rearrange(weights, [groups, columns, ...shape.slice(1)], [columns * strides[0], ...strides]);
}

export function scheduleDenseConv(schedule: Schedule, step: ConvStep, rare?: Quantizing): void {
  const { groups, window } = step;
  const { 0: input, 1: weights } = step.inputs;
  const columns = weights.shape[0] / groups;
  const channels = input.shape[3];
  const groupChannels = weights.shape[3];
  const sizes = { rows: step.output.shape[0], depth: window.size[0] * window.size[1] * groupChannels, columns };
  const matrices = byGroups(weights, groups);
  // Tasks of a few rows would decode small weights again and again, to save next to no memory.
  const pack: typeof floatFactor =
    weightBlocks(F32_BYTES * sizes.depth, columns) <= CACHED_BLOCKS ? wideFactor : floatFactor;
  const factors =
    rare && isOnBytes(step)
      ? rare.byteFactors(schedule, step, matrices, 1, weights)
      : floatFactors(schedule, step, pack(schedule, matrices, 1, rare?.blockFactor));
  schedule.barrier();
  const start = schedule.addressOf(input);
  const elementBytes = widthOf(input.storage.format);
  const products: Product[] = new Array(groups);
  for (let group = 0; group < groups; group++) {
    products[group] = {
      left: shifted(start, elementBytes * group * groupChannels),
      matrix: group,
      row: 0,
      column: group * columns,
    };
  }
  if (isPointwise(input, window, 0) && isPointwise(input, window, 1)) {
    scheduleRows(schedule, products, sizes, factors, elementBytes * channels, true);
    return;
  }
  const { encoding, zeroPoint } = factors;
  const im2col = im2colKernel({ taps: tapsOf(window), channels, depth: groupChannels, encoding });
  const geometry = geometryOf(input, window);
  scheduleLaidOut(schedule, products, sizes, factors, true, (left, { start: first, count }, target) =>
    schedule.call(im2col, { input: left, zeroPoint, target, first, count, geometry }),
  );
}
