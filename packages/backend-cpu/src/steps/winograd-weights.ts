import type { View } from '@tensel/ir/internal';
import { TILE_COLUMNS } from '../kernels/gemm.ts';
import { type TileSide, weightTransform } from '../kernels/winograd.ts';
import { LANES } from '../lanes/lanes.ts';
import type { Panels } from './panels.ts';
import type { Schedule } from './schedule.ts';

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
export function packEvaluated(schedule: Schedule, weights: View, side: TileSide): Panels {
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
