import type { ConvStep } from '@tensel/ir/internal';
import { shifted } from '../kernels/address.ts';
import { TILE_COLUMNS, TILE_ROWS } from '../kernels/gemm.ts';
import { geometryOf } from '../kernels/window.ts';
import { evaluateKernel, interpolateKernel, type TileSide, tileLayout } from '../kernels/winograd.ts';
import { multiplier, paysToFixStride, productCycles } from './products.ts';
import { resultsAt, resultsOf, UNCHANGED } from './results.ts';
import { type Schedule, split } from './schedule.ts';
import { packEvaluated, packZeros } from './winograd-weights.ts';

/** What a task's tiles, before and after the products, should take of the second cache. */
const TILE_BLOCK_BYTES = 192 * 1024;
/** Fewer tiles would not pay for fetching large weights. */
const FEWEST_TILES = 16;
const WEIGHT_BYTES_PER_CYCLE = 3;
const TRANSFORM_CYCLES_PER_VALUE = 1;

function tileCounts({ inputs, window }: ConvStep, side: TileSide): { down: number; across: number; total: number } {
  const [down, across] = window.outputSize.map((length) => Math.ceil(length / side));
  return { down, across, total: inputs[0].shape[0] * down * across };
}

function cyclesWith(step: ConvStep, side: TileSide): number {
  const [columns, , , depth] = step.inputs[1].shape;
  const tiles = tileCounts(step, side).total;
  const fetching = (4 * depth * columns) / WEIGHT_BYTES_PER_CYCLE;
  const transforming = tiles * (depth + columns) * TRANSFORM_CYCLES_PER_VALUE;
  return (side + 2) ** 2 * (productCycles(tiles, depth, columns) + fetching + transforming);
}

/** The tile that makes this convolution cheapest, if any beats the plain product. */
export function winogradSide(step: ConvStep): TileSide | undefined {
  const { size, stride, dilation } = step.window;
  const weights = step.inputs[1];
  const isPlain3x3 = (axis: number): boolean => size[axis] === 3 && stride[axis] === 1 && dilation[axis] === 1;
  if (!isPlain3x3(0) || !isPlain3x3(1) || step.groups > 1 || !weights.storage.constant) return undefined;
  const [columns, , , depth] = weights.shape;
  if (depth < TILE_COLUMNS || step.isExact) return undefined;
  const side = cyclesWith(step, 4) < cyclesWith(step, 2) ? 4 : 2;
  return cyclesWith(step, side) < productCycles(step.output.shape[0], 9 * depth, columns + 2) ? side : undefined;
}

export function scheduleWinograd(schedule: Schedule, step: ConvStep, side: TileSide): void {
  const [input, weights] = step.inputs;
  const [columns, , , depth] = weights.shape;
  const panels = packEvaluated(schedule, weights, side);
  const results = resultsOf(schedule, step);
  const { down, across, total } = tileCounts(step, side);
  const before = tileLayout(side, depth);
  const zeros = packZeros(schedule, weights, before.pointBytes / 4);
  const start = schedule.addressOf(input);
  const geometry = geometryOf(input, step.window);

  const cycles = cyclesWith(step, side);
  const pieces = schedule.piecesFor(cycles);
  const fitting = TILE_BLOCK_BYTES / (before.tileBytes + tileLayout(side, columns).tileBytes);
  const hasLargeWeights = (side + 2) ** 2 * panels.matrixBytes > TILE_BLOCK_BYTES;
  const blockTiles = Math.max(hasLargeWeights ? FEWEST_TILES : TILE_ROWS, Math.min(fitting, total / pieces));
  const tileSpans = split(total, Math.round(total / blockTiles), TILE_ROWS);
  // Each further cut across the columns evaluates the tiles again.
  const columnSpans = split(columns, Math.min(pieces / tileSpans.length, Math.floor(columns / 64)), TILE_COLUMNS);
  const evaluate = evaluateKernel({ side, channels: depth });
  const multiply = multiplier(schedule, panels, depth, total, before.tileBytes, paysToFixStride(cycles), UNCHANGED);

  for (const span of columnSpans) {
    const after = tileLayout(side, span.count);
    const interpolate = interpolateKernel({ side, channels: span.count, result: results.spec });
    const spanResults = resultsAt(results, 0, span.start);
    for (const { start: first, count } of tileSpans) {
      const tiles = schedule.scratch(count * (before.tileBytes + after.tileBytes));
      const products = shifted(tiles, count * before.tileBytes);
      const range = { first, count, down, across };
      schedule.task();
      schedule.call(evaluate, { input: start, zeros, tiles, geometry, range });
      for (let point = 0; point < (side + 2) ** 2; point++) {
        const matrix = shifted(panels.address, point * panels.matrixBytes);
        const target = { address: shifted(products, point * after.pointBytes), rowBytes: after.tileBytes };
        multiply(shifted(tiles, point * before.pointBytes), count, matrix, span, [target]);
      }
      schedule.call(interpolate, { tiles: products, geometry, range, results: spanResults });
    }
  }
}
