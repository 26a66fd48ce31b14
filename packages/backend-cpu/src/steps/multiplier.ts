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
import { type Schedule, type Span, split } from './schedule.ts';
import { PAIR_TEMPORARIES } from './tiles.ts';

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
  /** The registers that a product needs beside its tile. The panels' width was chosen with them in mind. */
  readonly temporaries?: number;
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

/** Panels that the kernels read as they are. */
export function panelFactor(schedule: Schedule, panels: Panels, depth: number, lane: PanelLane = 'f32'): RightFactor {
  const { target } = schedule;
  const { address, width, panelBytes, matrixBytes } = panels;
  return {
    depth,
    columnBytes: depth * LANE_BYTES[lane],
    temporaries: lane === 'i8x2' || lane === 'u8x2' ? PAIR_TEMPORARIES : 0,
    multiplier({ rows: allRows, tile, stride, isStrideFixed, scratchBytes }, result) {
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
          results: resultsAt(start),
        };
        schedule.call<typeof GEMM_PARAMETERS>(kernel, args);
      };
    },
  };
}

/** Adds a call that writes some panels of a matrix in float32. */
export type Decode = (matrix: number, panels: Span, target: Address) => void;

/** Weights that are too dear to decode for each tile. A task decodes a block of them, and then all its rows pass over that. */
export function decodedFactor(schedule: Schedule, width: number, depth: number, decode: Decode): RightFactor {
  const { lanes } = schedule.target;
  const columnBytes = F32_BYTES * depth;
  const panelBytes = columnBytes * Math.ceil(width / lanes) * lanes;
  return {
    depth,
    columnBytes,
    multiplier(leftMatrix, result) {
      const taken = blockSize(leftMatrix.scratchBytes);
      const address = shifted(schedule.scratch(taken), taken);
      const multiply = panelFactor(schedule, { address, width, panelBytes, matrixBytes: 0 }, depth).multiplier(
        leftMatrix,
        result,
      );
      return (left, rows, matrix, columns, resultsAt) => {
        for (const { start, count } of split(columns.count, weightBlocks(columnBytes, columns.count), width)) {
          const first = columns.start + start;
          const panels = { start: first / width, count: Math.ceil(count / width) };
          schedule.scratch(taken + panels.count * panelBytes);
          decode(matrix, panels, address);
          // What follows the block may be a page that was never touched, and each prefetch from there walks the page table.
          multiply(left, rows, 0, { start: 0, count }, () => resultsAt(first), 0);
        }
      };
    },
  };
}
