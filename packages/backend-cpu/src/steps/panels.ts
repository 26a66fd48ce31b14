// Weights are read in panels: a few columns side by side, for the whole depth. The last panel moves back to end on
// the last column, as the kernels' last tile does.
import { coalesce, createStorage, denseView, rearrange, type Storage, sliceAxis, type View } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Address } from '../kernels/address.ts';
import { LANES } from '../lanes/lanes.ts';
import { scheduleCopy } from './elements.ts';
import type { Schedule } from './schedule.ts';

export interface Panels {
  readonly address: Address;
  /** The columns in a panel. */
  readonly width: number;
  readonly panelBytes: number;
  readonly matrixBytes: number;
}

/** A plain function of plain arguments, which the engine optimises once for all weights. */
function copyColumn(
  from: Float32Array,
  start: number,
  step: number,
  to: Float32Array,
  place: number,
  placeStep: number,
  count: number,
): void {
  for (let index = 0; index < count; index++) to[place + index * placeStep] = from[start + index * step];
}

/** Copies between views of one shape whose last axis is a panel's columns. */
function copyFloats(from: Float32Array, source: View, to: Float32Array, target: View): void {
  const width = source.shape[source.shape.length - 1];
  const columnStep = source.strides[source.shape.length - 1];
  const [rows, targetRows] = coalesce([source, target].map((view) => rearrange(view, view.shape.slice(0, -1))));
  const copy = (axis: number, start: number, place: number): void => {
    const count = rows.shape[axis] ?? 1;
    const step = rows.strides[axis] ?? 0;
    const placeStep = targetRows.strides[axis] ?? 0;
    if (axis < rows.shape.length - 1) {
      for (let index = 0; index < count; index++) copy(axis + 1, start + index * step, place + index * placeStep);
      return;
    }
    for (let column = 0; column < width; column++)
      copyColumn(from, start + column * columnStep, step, to, place + column, placeStep, count);
  };
  copy(0, source.offset, target.offset);
}

/** The copies that lay weights out as `packed`, which has one more axis: the columns of a panel. */
function copiesInto(packed: View, weights: View, columnAxis: number, width: number): [source: View, target: View][] {
  const { shape, strides } = weights;
  const columns = shape[columnAxis];
  const copyOf = (firstColumn: number, firstPanel: number, count: number): [View, View] => [
    rearrange(
      weights,
      [...shape.with(columnAxis, count), width],
      [...strides.with(columnAxis, width * strides[columnAxis]), strides[columnAxis]],
      weights.offset + firstColumn * strides[columnAxis],
    ),
    sliceAxis(sliceAxis(packed, columnAxis, firstPanel, count), shape.length, 0, width),
  ];
  const wholePanels = Math.floor(columns / width);
  const whole = copyOf(0, 0, wholePanels);
  return columns % width === 0 ? [whole] : [whole, copyOf(columns - width, wholePanels, 1)];
}

/**
 * Packs matrices `[...matrices, columns, ...depth]`: at once if they are constant, or else in tasks, which the caller
 * must wait for.
 */
export function packPanels(schedule: Schedule, weights: View, columnAxis: number, widest: number): Panels {
  const { constant } = weights.storage;
  const width = Math.min(widest, weights.shape[columnAxis]);
  const padded = Math.ceil(width / LANES) * LANES;
  const columns = weights.shape[columnAxis];
  const panelCount = Math.ceil(columns / width);
  const length = (sizeOf(weights.shape) / columns) * panelCount * padded;
  const layOut = (storage: Storage): View =>
    denseView(storage, [...weights.shape.with(columnAxis, panelCount), padded]);

  let address: Address;
  if (constant) {
    address = schedule.derived(weights, `panels ${columnAxis} ${width}`, length, (floats) => {
      if (width < padded) floats.fill(0);
      for (const [source, target] of copiesInto(layOut(createStorage('f32', length)), weights, columnAxis, width)) {
        copyFloats(constant.read() as Float32Array, source, floats, target);
      }
    });
  } else {
    const packed = layOut(schedule.temporary('f32', length));
    for (const [source, output] of copiesInto(packed, weights, columnAxis, width)) {
      scheduleCopy(schedule, source, output);
    }
    address = schedule.addressOf(packed);
  }
  const matrixBytes = (4 * length) / sizeOf(weights.shape.slice(0, columnAxis));
  return { address, width, panelBytes: matrixBytes / panelCount, matrixBytes };
}
