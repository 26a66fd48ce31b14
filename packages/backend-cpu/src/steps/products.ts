// Matrix products, and the convolutions that are one.
import { type ConvStep, type MatmulStep, moveAxis, rearrange, type View, type Window } from '@tensel/ir/internal';
import { type Address, shifted } from '../kernels/address.ts';
import { gemmKernel } from '../kernels/gemm.ts';
import { gemvKernel, streamsFor } from '../kernels/gemv.ts';
import { im2colKernel } from '../kernels/im2col.ts';
import type { Arguments } from '../kernels/parameters.ts';
import type { ResultParameters, ResultSpec } from '../kernels/results.ts';
import { geometryOf, tapsOf } from '../kernels/window.ts';
import { F32_BYTES } from '../vector/memory.ts';
import type { Target } from '../vector/target.ts';
import { type Panels, packPanels } from './panels.ts';
import { type Results, resultsAt, resultsOf } from './results.ts';
import { type Schedule, type Span, split } from './schedule.ts';

/** The part of the weights that all rows of a task pass over while it stays in the second cache. */
const WEIGHT_BLOCK_BYTES = 128 * 1024;
/** The rows of im2col should stay in cache too, but too few rows would not pay for fetching the weights. */
const IM2COL_BLOCK_BYTES = 64 * 1024;
const FEWEST_IM2COL_ROWS = 56;
const VECTOR_PRODUCTS_PER_CYCLE = 2;

export function productCycles({ productTile, lanes }: Target, rows: number, depth: number, columns: number): number {
  const products = Math.max(rows, productTile.rows) * (depth + 8) * Math.max(columns, productTile.columns);
  return products / (VECTOR_PRODUCTS_PER_CYCLE * lanes);
}

export const weightBlocks = (depth: number, columns: number): number =>
  (F32_BYTES * depth * columns) / WEIGHT_BLOCK_BYTES;

/** Gives a function that calls the kernel for some columns of `rows` rows: a tile's or more, or else `allRows`. */
export function multiplier(
  schedule: Schedule,
  { width, panelBytes }: Panels,
  depth: number,
  allRows: number,
  leftStride: number,
  isStrideFixed: boolean,
  result: ResultSpec,
): (left: Address, rows: number, matrix: Address, columns: Span, results: Arguments<ResultParameters>) => void {
  const tileRows = schedule.target.productTile.rows;
  const streams = streamsFor(schedule.target, allRows);
  const kernel =
    streams > 1
      ? gemvKernel({ rows: allRows, columns: width, streams, result })
      : gemmKernel({
          rows: Math.min(tileRows, allRows),
          columns: width,
          fixedStride: isStrideFixed ? leftStride : undefined,
          result,
        });
  return (left, rows, matrix, { start, count }, results) => {
    const right = shifted(matrix, (start / width) * panelBytes);
    schedule.call(kernel, {
      left,
      right,
      rows,
      columnBytes: F32_BYTES * count,
      depthBytes: F32_BYTES * depth,
      leftStride,
      results,
    });
  };
}

/** One product of a step: where its operands start, and its first result. */
interface Product {
  readonly left: Address;
  readonly matrix: Address;
  readonly row: number;
  readonly column: number;
}

function scheduleProducts(
  schedule: Schedule,
  products: readonly Product[],
  { rows, depth, columns }: Record<'rows' | 'depth' | 'columns', number>,
  panels: Panels,
  leftStride: number,
  isStrideFixed: boolean,
  results: Results,
): void {
  const tile = schedule.target.productTile;
  const cycles = products.length * productCycles(schedule.target, rows, depth, columns);
  const pieces = schedule.piecesFor(cycles);
  const share = pieces / products.length;
  // Cut along the longer side, so that threads do not all read the larger operand.
  const wanted = columns > rows ? Math.min(share, columns / (2 * tile.columns)) : 1;
  // A single tile of rows passes over the weights once, so they need not stay in cache.
  const blocks = rows > tile.rows ? weightBlocks(depth, columns) : 1;
  const columnSpans = split(columns, Math.max(wanted, blocks), tile.columns);
  const rowSpans = split(rows, share / columnSpans.length, tile.rows);
  const multiply = multiplier(
    schedule,
    panels,
    depth,
    rows,
    leftStride,
    isStrideFixed && cycles > tile.ownKernelCycles,
    results.spec,
  );
  const batches = split(products.length, pieces);
  const tiles = columnSpans.length * rowSpans.length;
  for (let task = 0; task < batches.length * tiles; task++) {
    const batch = batches[Math.floor(task / tiles)];
    const span = columnSpans[Math.floor((task % tiles) / rowSpans.length)];
    const { start, count } = rowSpans[task % rowSpans.length];
    schedule.task();
    for (let index = batch.start; index < batch.start + batch.count; index++) {
      const { left, matrix, row, column } = products[index];
      multiply(
        shifted(left, start * leftStride),
        count,
        matrix,
        span,
        resultsAt(results, row + start, column + span.start),
      );
    }
  }
}

/** A matrix that a batch repeats is packed once. */
function distinctShape({ shape, strides }: View): number[] {
  return shape.map((size, axis) => (axis < 2 && strides[axis] === 0 ? 1 : size));
}

export function packRight(schedule: Schedule, right: View): Panels {
  const matrices = moveAxis(rearrange(right, distinctShape(right)), 3, 2);
  return packPanels(schedule, matrices, 2, schedule.target.productTile.columns);
}

export function scheduleMatmul(schedule: Schedule, step: MatmulStep): void {
  const [left, right] = step.inputs;
  const [outerCount, innerCount, rows, depth] = left.shape;
  const distinct = distinctShape(right);
  const panels = packRight(schedule, right);
  schedule.barrier();
  const start = schedule.addressOf(left);
  const products: Product[] = [];
  for (let outer = 0; outer < outerCount; outer++) {
    for (let inner = 0; inner < innerCount; inner++) {
      products.push({
        left: shifted(start, F32_BYTES * (outer * left.strides[0] + inner * left.strides[1])),
        matrix: shifted(
          panels.address,
          ((outer % distinct[0]) * distinct[1] + (inner % distinct[1])) * panels.matrixBytes,
        ),
        row: products.length * rows,
        column: 0,
      });
    }
  }
  const stride = rows === 1 ? depth : left.strides[2];
  const isFixed = right.storage.constant !== undefined && stride === depth;
  scheduleProducts(
    schedule,
    products,
    { rows, depth, columns: right.shape[3] },
    panels,
    F32_BYTES * stride,
    isFixed,
    resultsOf(schedule, step),
  );
}

function isPointwise({ shape }: View, { size, stride, padding, outputSize }: Window, axis: number): boolean {
  return size[axis] === 1 && stride[axis] === 1 && padding[axis] === 0 && outputSize[axis] === shape[1 + axis];
}

function byGroups(weights: View, groups: number): View {
  const { shape, strides } = weights;
  const columns = shape[0] / groups;
  return rearrange(weights, [groups, columns, ...shape.slice(1)], [columns * strides[0], ...strides]);
}

export function scheduleDenseConv(schedule: Schedule, step: ConvStep): void {
  const { groups, window } = step;
  const tile = schedule.target.productTile;
  const { 0: input, 1: weights } = step.inputs;
  const rows = step.output.shape[0];
  const columns = weights.shape[0] / groups;
  const channels = input.shape[3];
  const groupChannels = weights.shape[3];
  const depth = window.size[0] * window.size[1] * groupChannels;
  const panels =
    groups === 1
      ? packPanels(schedule, weights, 0, tile.columns)
      : packPanels(schedule, byGroups(weights, groups), 1, tile.columns);
  schedule.barrier();
  const results = resultsOf(schedule, step);
  const start = schedule.addressOf(input);
  const products: Product[] = new Array(groups);
  for (let group = 0; group < groups; group++) {
    const matrix = shifted(panels.address, group * panels.matrixBytes);
    products[group] = {
      left: shifted(start, F32_BYTES * group * groupChannels),
      matrix,
      row: 0,
      column: group * columns,
    };
  }
  if (isPointwise(input, window, 0) && isPointwise(input, window, 1)) {
    scheduleProducts(schedule, products, { rows, depth, columns }, panels, F32_BYTES * channels, true, results);
    return;
  }

  const cycles = groups * productCycles(schedule.target, rows, depth, columns + 2);
  const pieces = schedule.piecesFor(cycles) / groups;
  const isWeightsCached = weightBlocks(depth, columns) <= 2;
  const blockRows = Math.max(
    isWeightsCached ? tile.rows : FEWEST_IM2COL_ROWS,
    IM2COL_BLOCK_BYTES / (F32_BYTES * depth),
  );
  const rowSpans = split(rows, Math.max(rows / blockRows, isWeightsCached ? pieces : 1), tile.rows);
  // Each further cut across the columns repeats the im2col.
  const columnSpans = split(columns, Math.min(pieces / rowSpans.length, Math.floor(columns / 64)), tile.columns);
  const im2col = im2colKernel({ taps: tapsOf(window), channels, depth: groupChannels });
  const multiply = multiplier(
    schedule,
    panels,
    depth,
    rows,
    F32_BYTES * depth,
    cycles > tile.ownKernelCycles,
    results.spec,
  );
  const geometry = geometryOf(input, window);
  for (const { start: firstColumn, count: width } of columnSpans) {
    const blocks = split(width, weightBlocks(depth, width), tile.columns).map(({ start, count }) => ({
      start: firstColumn + start,
      count,
    }));
    for (const { start: first, count } of rowSpans) {
      const laidOut = schedule.scratch(F32_BYTES * count * depth);
      for (const { left, matrix, column } of products) {
        schedule.task();
        schedule.call(im2col, { input: left, target: laidOut, first, count, geometry });
        for (const block of blocks) {
          multiply(laidOut, count, matrix, block, resultsAt(results, first, column + block.start));
        }
      }
    }
  }
}
