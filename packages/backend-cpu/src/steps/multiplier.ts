// How the right factor of a product is multiplied once it is packed, whatever it is packed as.
import { type Address, shifted } from '../kernels/address.ts';
import { LANE_BYTES, type PanelLane } from '../kernels/arithmetic.ts';
import { type GEMM_PARAMETERS, gemmKernel, prefetchedBytes } from '../kernels/gemm.ts';
import { gemvKernel, streamsFor } from '../kernels/gemv.ts';
import type { RowEncoding } from '../kernels/left-rows.ts';
import type { Arguments } from '../kernels/parameters.ts';
import type { ResultParameters, ResultSpec } from '../kernels/results.ts';
import { blockSize } from '../runtime/heap.ts';
import { F32_BYTES } from '../vector/memory.ts';
import type { Target, TileShape } from '../vector/target.ts';
import type { Panels } from './panels.ts';
import type { Results } from './results.ts';
import type { Schedule, Span } from './schedule.ts';

/** The part of the weights that all rows of a task pass over while it stays in the second cache. */
const WEIGHT_BLOCK_BYTES = 128 * 1024;
const VECTOR_PRODUCTS_PER_CYCLE = 2;

export function productCycles({ productTile, lanes }: Target, rows: number, depth: number, columns: number): number {
  const products = Math.max(rows, productTile.rows) * (depth + 8) * Math.max(columns, productTile.columns);
  return products / (VECTOR_PRODUCTS_PER_CYCLE * lanes);
}

export const weightBlocks = (columnBytes: number, columns: number): number =>
  (columnBytes * columns) / WEIGHT_BLOCK_BYTES;

export interface LeftMatrix {
  /** All that the product has. */
  readonly rows: number;
  readonly tile: TileShape;
  /** In bytes. */
  readonly stride: number;
  /** Whether the stride deserves a kernel of its own. */
  readonly isStrideFixed: boolean;
  /** How much of a thread's scratch memory is taken already. */
  readonly scratchBytes: number;
}

/**
 * Adds the calls for some columns of one matrix, by `rows` rows: a tile's or more, or else all. The weights that follow
 * those columns are fetched meanwhile, or with `nextMatrix` the same columns of that.
 */
export type Multiply = (
  left: Address,
  rows: number,
  matrix: number,
  columns: Span,
  resultsAt: ResultsAt,
  nextMatrix?: number,
) => void;
export type ResultsAt = (column: number) => Arguments<ResultParameters>;

export interface RightFactor {
  /** The words of a row of the left matrix. */
  readonly depth: number;
  /** What a tile reads for each column. */
  readonly columnBytes: number;
  /** What a tile multiplies, by default float32. The panels' width was chosen with it in mind. */
  readonly lane?: PanelLane;
  multiplier(left: LeftMatrix, result: ResultSpec): Multiply;
}

/** What a step's products share. */
export interface Factors {
  readonly right: RightFactor;
  readonly encoding: RowEncoding;
  readonly zeroPoint: Address;
  /** With `encoding.hasSum`, the epilogue has one more operand than there are matrices: the sums of the rows. */
  readonly results: Results;
}

/** A tile of so many rows shares each conversion of halves among enough products that it hardly shows. */
const TALL_TILE_ROWS = 8;

/** Scratch memory after that which the left matrix has taken. */
export function scratchAfter(schedule: Schedule, { scratchBytes }: LeftMatrix, bytes: number): Address {
  const taken = blockSize(scratchBytes);
  return shifted(schedule.scratch(taken + bytes), taken);
}

/** Panels that the kernels read as they are. */
export function panelFactor(schedule: Schedule, panels: Panels, depth: number, lane: PanelLane = 'f32'): RightFactor {
  const { target } = schedule;
  const { address, width, panelBytes, matrixBytes } = panels;
  return {
    depth,
    columnBytes: depth * LANE_BYTES[lane === 'f16' ? 'f32' : lane],
    lane,
    multiplier(leftMatrix, result) {
      const { rows: allRows, tile, stride, isStrideFixed, scratchBytes } = leftMatrix;
      const keepsWidened = lane === 'f16' && allRows > tile.rows && target.productTile.rows < TALL_TILE_ROWS;
      const streams = streamsFor(target, tile, allRows, lane);
      const kernel =
        streams > 1
          ? gemvKernel({ rows: allRows, columns: width, lane, streams, result })
          : gemmKernel({
              rows: Math.min(tile.rows, allRows),
              columns: width,
              lane,
              fixedStride: isStrideFixed ? stride : undefined,
              prefetches: target.supports.prefetch === true,
              keepsWidened,
              result,
            });
      const stepBytes = panelBytes / depth;
      // Rows in scratch memory have just been written.
      const leftAt = scratchBytes === 0 && stride <= 2 * F32_BYTES * depth ? tile.rows * stride : 0;
      return (left, rows, matrix, { start, count }, resultsAt, nextMatrix) => {
        const panelCount = Math.ceil(count / width);
        const ahead = {
          weightsAt: nextMatrix === undefined ? panelCount * panelBytes : (nextMatrix - matrix) * matrixBytes,
          weightPace: Math.min(Math.ceil(stepBytes / Math.ceil(rows / tile.rows)), prefetchedBytes(stepBytes)),
          leftAt,
          leftPace: Math.ceil(leftAt / (panelCount * depth)),
        };
        const args = {
          left,
          right: shifted(address, matrix * matrixBytes + (start / width) * panelBytes),
          rows,
          columnBytes: F32_BYTES * count,
          depthBytes: F32_BYTES * depth,
          leftStride: stride,
          ahead,
          widened: keepsWidened && scratchAfter(schedule, leftMatrix, 2 * panelCount * panelBytes),
          results: resultsAt(start),
        };
        schedule.call<typeof GEMM_PARAMETERS>(kernel, args);
      };
    },
  };
}
