// The constants of Winograd's method: a window's nine weights become a value for each point of a tile.
import { type Constant, createStorage, denseView, moveAxis, sliceAxis, type View } from '@tensel/ir/internal';
import type { Address } from '../kernels/address.ts';
import { evaluateWeightsKernel, type TileSide } from '../kernels/winograd.ts';
import type { Form } from '../runtime/constants.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { scheduleCopy } from './elements.ts';
import { kernelForm } from './packing.ts';
import { PanelLayout, type Panels } from './panels.ts';
import type { Schedule } from './schedule.ts';
import { panelTile } from './tiles.ts';

/** Of weights seen as `[y, x, columns, depth]`, which is a matrix for each tap. */
const COLUMN_AXIS = 2;

/** Packs one panel of all nine taps at a time, and evaluates that. */
function evaluatedForm(parent: Schedule, layout: PanelLayout, side: TileSide): Form {
  const matrixLength = layout.length / 9;
  const evaluated = { format: layout.format, length: (side + 2) ** 2 * matrixLength, isPadded: layout.isPadded };
  const kernel = evaluateWeightsKernel(side);
  return kernelForm(parent, evaluated, ({ schedule, output, stage }) => {
    const storage = createStorage('f32', layout.length / layout.shape[COLUMN_AXIS]);
    const taps = denseView(storage, layout.shape.with(COLUMN_AXIS, 1));
    const args = {
      taps: schedule.addressOf(taps),
      panelBytes: (F32_BYTES * storage.length) / 9,
      matrixBytes: F32_BYTES * matrixLength,
    };
    const unpadded = sliceAxis(taps, taps.shape.length - 1, 0, layout.width);
    for (const [from, to] of layout.copies(output)) {
      for (let panel = 0; panel < from.shape[COLUMN_AXIS]; panel++) {
        scheduleCopy(schedule, stage(sliceAxis(from, COLUMN_AXIS, panel, 1)), unpadded);
        schedule.barrier();
        schedule.task();
        schedule.call(kernel, { ...args, points: schedule.addressOf(sliceAxis(to, COLUMN_AXIS, panel, 1)) });
      }
    }
  });
}

/** One matrix of panels for each point, from constant weights `[columns, y, x, depth]`. */
export function packEvaluated(schedule: Schedule, weights: View, side: TileSide): Panels {
  const { target } = schedule;
  const { columns } = panelTile(target, weights.shape[0]);
  const layout = new PanelLayout(moveAxis(weights, 0, COLUMN_AXIS), COLUMN_AXIS, columns, target.lanes);
  const constant = weights.storage.constant as Constant;
  const key = `winograd ${side} ${layout.key}`;
  return layout.panelsAt(schedule.packed(constant, key, () => evaluatedForm(schedule, layout, side)));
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
