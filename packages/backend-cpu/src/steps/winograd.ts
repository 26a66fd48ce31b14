import { type ConvStep, isOnBytes } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { type Address, shifted } from '../kernels/address.ts';
import { geometryOf } from '../kernels/window.ts';
import { evaluateKernel, interpolateKernel, type TileSide, tileLayout } from '../kernels/winograd.ts';
import { F32_BYTES } from '../vector/memory.ts';
import type { Target } from '../vector/target.ts';
import { panelFactor, productCycles } from './multiplier.ts';
import { resultsAt, resultsOf, UNCHANGED } from './results.ts';
import { type Schedule, split } from './schedule.ts';
import { tileFor } from './tiles.ts';
import { packEvaluated, packZeros } from './winograd-weights.ts';

/** What a task's tiles, before and after the products, should take of the second cache. */
const TILE_BLOCK_BYTES = 192 * 1024;
/** Fewer tiles would not pay for fetching large weights. */
const FEWEST_TILES = 16;
/** With fewer, the transforms take longer than the products that they save. */
const FEWEST_CHANNELS = 8;
const FEW_WEIGHTS = 2 ** 20;
/** Weights that are fetched ahead arrive partly during the products before. */
const WEIGHT_BYTES_PER_CYCLE = { waiting: 3, prefetched: 6 };
const TRANSFORM_CYCLES_PER_VECTOR = 4;

function tileCounts({ inputs, window }: ConvStep, side: TileSide): { down: number; across: number; total: number } {
  const [down, across] = window.outputSize.map((length) => Math.ceil(length / side));
  return { down, across, total: inputs[0].shape[0] * down * across };
}

function cyclesWith(step: ConvStep, side: TileSide, target: Target): number {
  const [columns, , , depth] = step.inputs[1].shape;
  const tiles = tileCounts(step, side).total;
  const fetching =
    (F32_BYTES * depth * columns) / WEIGHT_BYTES_PER_CYCLE[target.supports.prefetch ? 'prefetched' : 'waiting'];
  const transforming = (tiles * (depth + columns) * TRANSFORM_CYCLES_PER_VECTOR) / target.lanes;
  return (side + 2) ** 2 * (productCycles(target, tiles, depth, columns) + fetching + transforming);
}

/** Whether halves or quantised weights, once transformed, would take much memory, and more than the layer's input. */
function swellsCompactWeights({ inputs: [input, weights] }: ConvStep, side: TileSide): boolean {
  const { format, constant } = weights.storage;
  const transformed = (side + 2) ** 2 * weights.shape[0] * weights.shape[3];
  return (format === 'f16' || !!constant?.quantization) && transformed > Math.max(FEW_WEIGHTS, sizeOf(input.shape));
}

/** The tile that makes this convolution cheapest, if any beats the plain product. */
export function winogradSide(step: ConvStep, target: Target): TileSide | undefined {
  const { size, stride, dilation } = step.window;
  const weights = step.inputs[1];
  const isPlain3x3 = (axis: number): boolean => size[axis] === 3 && stride[axis] === 1 && dilation[axis] === 1;
  if (!isPlain3x3(0) || !isPlain3x3(1) || step.groups > 1 || !weights.storage.constant) return undefined;
  const [columns, , , depth] = weights.shape;
  if (depth < FEWEST_CHANNELS || isOnBytes(step)) return undefined;
  const side = cyclesWith(step, 4, target) < cyclesWith(step, 2, target) ? 4 : 2;
  if (swellsCompactWeights(step, side)) return undefined;
  return cyclesWith(step, side, target) < productCycles(target, step.output.shape[0], 9 * depth, columns + 2)
    ? side
    : undefined;
}

export function scheduleWinograd(schedule: Schedule, step: ConvStep, side: TileSide): void {
  const { target } = schedule;
  const { productTile, lanes } = target;
  const [input, weights] = step.inputs;
  const [columns, , , depth] = weights.shape;
  const panels = packEvaluated(schedule, weights, side);
  const results = resultsOf(schedule, step);
  const { down, across, total } = tileCounts(step, side);
  const tile = tileFor(target, total, columns);
  const before = tileLayout(side, depth, lanes);
  const zeros = packZeros(schedule, weights, before.pointBytes / F32_BYTES);
  const start = schedule.addressOf(input);
  const geometry = geometryOf(input, step.window);

  const cycles = cyclesWith(step, side, target);
  const pieces = schedule.piecesFor(cycles);
  const fitting = TILE_BLOCK_BYTES / (before.tileBytes + tileLayout(side, columns, lanes).tileBytes);
  const points = (side + 2) ** 2;
  const hasLargeWeights = points * panels.matrixBytes > TILE_BLOCK_BYTES;
  const blockTiles = Math.max(hasLargeWeights ? FEWEST_TILES : tile.rows, Math.min(fitting, total / pieces));
  const tileSpans = split(total, Math.round(total / blockTiles), tile.rows);
  // Each further cut across the columns evaluates the tiles again.
  const columnSpans = split(columns, Math.min(pieces / tileSpans.length, Math.floor(columns / 64)), tile.columns);
  const evaluate = evaluateKernel({ side, channels: depth });
  const multiply = panelFactor(schedule, panels, depth).multiplier(
    {
      rows: total,
      tile,
      stride: before.tileBytes,
      isStrideFixed: cycles > productTile.ownKernelCycles,
      scratchBytes: 0,
    },
    UNCHANGED,
  );

  for (const span of columnSpans) {
    const after = tileLayout(side, span.count, lanes);
    const interpolate = interpolateKernel({ side, channels: span.count, result: results.spec });
    const spanResults = resultsAt(results, 0, span.start);
    const multiplyPoints = (tiles: Address, products: Address, count: number): void => {
      for (let point = 0; point < points; point++) {
        const matrices = [{ address: shifted(products, point * after.pointBytes), rowBytes: after.tileBytes }];
        const left = shifted(tiles, point * before.pointBytes);
        multiply(left, count, point, span, () => ({ matrices, scalars: [] }), (point + 1) % points);
      }
    };
    // They are most of a step's calls, and the same for all tasks with as many tiles.
    const productCalls = new Map<number, () => void>();
    for (const { start: first, count } of tileSpans) {
      const tiles = schedule.scratch(count * (before.tileBytes + after.tileBytes));
      const products = shifted(tiles, count * before.tileBytes);
      const range = { first, count, down, across };
      schedule.task();
      schedule.call(evaluate, { input: start, zeros, tiles, geometry, range });
      const multiplyAgain = productCalls.get(count);
      if (multiplyAgain) multiplyAgain();
      else
        productCalls.set(
          count,
          schedule.record(() => multiplyPoints(tiles, products, count)),
        );
      schedule.call(interpolate, { tiles: products, geometry, range, results: spanResults });
    }
  }
}
