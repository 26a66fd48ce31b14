import type { ConvStep, View } from '@tensel/ir/internal';
import { TILE_COLUMNS, TILE_ROWS } from '../kernels/gemm.ts';
import { evaluateKernel, interpolateKernel, type TileSide, tileLayout, weightTransform } from '../kernels/winograd.ts';
import { LANES } from '../lanes/lanes.ts';
import type { Panels } from './panels.ts';
import { multiplier, paysToFixStride, productCycles } from './products.ts';
import { passResults, resultsOf, UNCHANGED } from './results.ts';
import { type Schedule, split } from './schedule.ts';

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

/** Evaluates three values of each of a panel's columns at all points. A plain function, so that it is optimised once. */
function evaluateLine(
  factors: Float64Array,
  columns: number,
  from: Float32Array,
  start: number,
  tapStep: number,
  columnStep: number,
  to: Float32Array,
  place: number,
  pointStep: number,
): void {
  for (let column = 0; column < columns; column++) {
    const at = start + column * columnStep;
    const a = from[at];
    const b = from[at + tapStep];
    const c = from[at + 2 * tapStep];
    for (let factor = 0, target = place + column; factor < factors.length; factor += 3, target += pointStep) {
      to[target] = factors[factor] * a + factors[factor + 1] * b + factors[factor + 2] * c;
    }
  }
}

/** One matrix of panels for each point. */
function packEvaluated(schedule: Schedule, weights: View, side: TileSide): Panels {
  const [columns, , , depth] = weights.shape;
  const [columnStep, yStep, xStep, depthStep] = weights.strides;
  const points = side + 2;
  const width = Math.min(columns, TILE_COLUMNS);
  const padded = Math.ceil(width / LANES) * LANES;
  const matrixLength = Math.ceil(columns / width) * depth * padded;
  const address = schedule.derived(weights, `winograd ${side}`, points * points * matrixLength, (target) => {
    if (width < padded) target.fill(0);
    const source = weights.storage.constant?.read() as Float32Array;
    const factors = Float64Array.from(weightTransform(side).flat());
    const lineLength = 3 * TILE_COLUMNS;
    const lines = new Float32Array(points * lineLength);
    for (let column = 0; column < columns; column += TILE_COLUMNS) {
      for (let row = 0; row < depth; row++) {
        const start = weights.offset + Math.min(column, columns - width) * columnStep + row * depthStep;
        for (let x = 0; x < 3; x++) {
          evaluateLine(
            factors,
            width,
            source,
            start + x * xStep,
            yStep,
            columnStep,
            lines,
            x * TILE_COLUMNS,
            lineLength,
          );
        }
        for (let y = 0; y < points; y++) {
          const place = y * points * matrixLength + column * depth + row * padded;
          evaluateLine(factors, width, lines, y * lineLength, TILE_COLUMNS, 1, target, place, matrixLength);
        }
      }
    }
  });
  return { address, width, panelBytes: 4 * depth * padded, matrixBytes: 4 * matrixLength };
}

export function scheduleWinograd(schedule: Schedule, step: ConvStep, side: TileSide): void {
  const [input, weights] = step.inputs;
  const [columns, , , depth] = weights.shape;
  const panels = packEvaluated(schedule, weights, side);
  const results = resultsOf(schedule, step);
  const { down, across, total } = tileCounts(step, side);
  const before = tileLayout(side, depth);
  const zeros = schedule.derived(weights, 'zeros', before.pointBytes / 4, (target) => target.fill(0));
  const source = [schedule.addressOf(input), zeros, input.shape[1], input.shape[2], ...step.window.padding];

  const cycles = cyclesWith(step, side);
  const pieces = schedule.piecesFor(cycles);
  const fitting = TILE_BLOCK_BYTES / (before.tileBytes + tileLayout(side, columns).tileBytes);
  const hasLargeWeights = (side + 2) ** 2 * panels.matrixBytes > TILE_BLOCK_BYTES;
  const blockTiles = Math.max(hasLargeWeights ? FEWEST_TILES : TILE_ROWS, Math.min(fitting, total / pieces));
  const tileSpans = split(total, Math.round(total / blockTiles), TILE_ROWS);
  // Each further cut across the columns evaluates the tiles again.
  const columnSpans = split(columns, Math.min(pieces / tileSpans.length, Math.floor(columns / 64)), TILE_COLUMNS);
  const evaluate = evaluateKernel(side, depth);
  const multiply = multiplier(schedule, panels, depth, total, before.tileBytes, paysToFixStride(cycles), UNCHANGED);

  for (const span of columnSpans) {
    const after = tileLayout(side, span.count);
    const interpolate = interpolateKernel(side, span.count, results.spec);
    for (const { start: first, count } of tileSpans) {
      const tiles = schedule.scratch(count * (before.tileBytes + after.tileBytes));
      const products = tiles + count * before.tileBytes;
      schedule.task();
      schedule.call(evaluate, source);
      schedule.pass([tiles, first, count, down, across]);
      for (let point = 0; point < (side + 2) ** 2; point++) {
        multiply(tiles + point * before.pointBytes, count, panels.address + point * panels.matrixBytes, span);
        schedule.pass([products + point * after.pointBytes, after.tileBytes]);
      }
      schedule.call(interpolate, step.window.outputSize);
      passResults(schedule, results, 0, span.start);
      schedule.pass([products, first, count, down, across]);
    }
  }
}
