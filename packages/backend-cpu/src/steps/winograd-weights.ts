// The constants of Winograd's method: a window's nine weights become a value for each point of a tile.
import { type Constant, createStorage, denseView, moveAxis, sliceAxis, type View } from '@tensel/ir/internal';
import type { Address } from '../kernels/address.ts';
import { type TileSide, weightTransform } from '../kernels/winograd.ts';
import type { Form } from '../runtime/constants.ts';
import { copyWidening, PanelLayout, type Panels } from './panels.ts';
import type { Schedule } from './schedule.ts';
import { panelTile } from './tiles.ts';

/** Of weights seen as `[y, x, columns, depth]`, which is a matrix for each tap. */
const COLUMN_AXIS = 2;

/**
 * Evaluates three lines of `count` values, which follow each other, at one point. A plain function of
 * plain arguments, so that the engine optimises it once.
 */
function evaluateLines(
  factors: Float64Array,
  from: Float32Array,
  count: number,
  to: Float32Array,
  place: number,
): void {
  const a = factors[0];
  const b = factors[1];
  const c = factors[2];
  for (let index = 0; index < count; index++) {
    to[place + index] = a * from[index] + b * from[count + index] + c * from[2 * count + index];
  }
}

/** Packs one panel of all nine taps at a time, and evaluates that down the window and then across it. */
function evaluatedForm(layout: PanelLayout, side: TileSide): Form {
  const points = weightTransform(side).map((factors) => Float64Array.from(factors));
  const matrixLength = layout.length / 9;
  const panelLength = matrixLength / layout.shape[COLUMN_AXIS];
  return {
    format: 'f32',
    length: points.length ** 2 * matrixLength,
    *write(source, target) {
      const taps = new Float32Array(9 * panelLength);
      const padded = denseView(createStorage('f32', taps.length), layout.shape.with(COLUMN_AXIS, 1));
      const tapsView = sliceAxis(padded, padded.shape.length - 1, 0, layout.width);
      const row = new Float32Array(3 * panelLength);
      for (const [from, to] of layout.copies()) {
        for (let panel = 0; panel < from.shape[COLUMN_AXIS]; panel++) {
          copyWidening(source, sliceAxis(from, COLUMN_AXIS, panel, 1), taps, tapsView);
          const evaluated = target() as Float32Array;
          let place = sliceAxis(to, COLUMN_AXIS, panel, 1).offset;
          for (const down of points) {
            evaluateLines(down, taps, row.length, row, 0);
            for (const across of points) {
              evaluateLines(across, row, panelLength, evaluated, place);
              place += matrixLength;
            }
          }
          yield;
        }
      }
    },
  };
}

/** One matrix of panels for each point, from constant weights `[columns, y, x, depth]`. */
export function packEvaluated(schedule: Schedule, weights: View, side: TileSide): Panels {
  const { target } = schedule;
  const { columns } = panelTile(target, weights.shape[0]);
  const layout = new PanelLayout(moveAxis(weights, 0, COLUMN_AXIS), COLUMN_AXIS, columns, target.lanes);
  const constant = weights.storage.constant as Constant;
  const key = `winograd ${side} ${layout.key}`;
  return layout.panelsAt(schedule.packed(constant, key, () => evaluatedForm(layout, side)));
}

/** The pixel that a tile reads outside the input. It is kept with the layer's weights. */
export function packZeros(schedule: Schedule, weights: View, length: number): Address {
  return schedule.packed(weights.storage.constant as Constant, `zeros ${length}`, () => ({
    format: 'f32',
    length,
    *write(_source, target) {
      (target() as Float32Array).fill(0);
      yield;
    },
  }));
}
