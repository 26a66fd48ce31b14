// Weights are read in panels: a few columns side by side, for the whole depth. The last panel moves back to end on
// the last column, as the kernels' last tile does.
import { coalesce, denseView, operand, sizeOf, sliceAxis, type View } from '@tensel/ops/internal';
import { LANES } from '../lanes/lanes.ts';
import { scheduleMap } from './elements.ts';
import type { Schedule } from './schedule.ts';

export interface Panels {
  readonly address: number;
  /** The columns in a panel. */
  readonly width: number;
  readonly panelBytes: number;
  readonly matrixBytes: number;
}

/** Copies between views of one shape whose last axis is a panel's columns. */
function copyFloats(from: Float32Array, source: View, to: Float32Array, target: View): void {
  const width = source.shape[source.shape.length - 1];
  const columnStep = source.strides[source.shape.length - 1];
  const [rows, targetRows] = coalesce([source, target].map((view) => ({ ...view, shape: view.shape.slice(0, -1) })));
  const copy = (axis: number, start: number, targetStart: number): void => {
    const [count = 1, step = 0, targetStep = 0] = [rows.shape[axis], rows.strides[axis], targetRows.strides[axis]];
    const isInnermost = axis >= rows.shape.length - 1;
    for (let index = 0; index < count; index++, start += step, targetStart += targetStep) {
      if (!isInnermost) copy(axis + 1, start, targetStart);
      else for (let column = 0; column < width; column++) to[targetStart + column] = from[start + column * columnStep];
    }
  };
  copy(0, source.offset, target.offset);
}

/**
 * Packs matrices `[...matrices, columns, ...depth]`: at once if they are constant, or else in tasks, which the caller
 * must wait for.
 */
export function packPanels(schedule: Schedule, weights: View, columnAxis: number, widest: number): Panels {
  const { shape, strides, storage } = weights;
  const columns = shape[columnAxis];
  const width = Math.min(widest, columns);
  const padded = Math.ceil(width / LANES) * LANES;
  const packedShape = [...shape.with(columnAxis, Math.ceil(columns / width)), padded];
  const length = sizeOf(packedShape);
  const packed = denseView(storage.data ? { type: 'f32', length } : schedule.temporary('f32', length), packedShape);

  const copyOf = (firstColumn: number, firstPanel: number, count: number): [View, View] => [
    {
      storage,
      shape: [...shape.with(columnAxis, count), width],
      strides: [...strides.with(columnAxis, width * strides[columnAxis]), strides[columnAxis]],
      offset: weights.offset + firstColumn * strides[columnAxis],
    },
    sliceAxis(sliceAxis(packed, columnAxis, firstPanel, count), shape.length, 0, width),
  ];
  const wholePanels = Math.floor(columns / width);
  const copies = [copyOf(0, 0, wholePanels)];
  if (columns % width !== 0) copies.push(copyOf(columns - width, wholePanels, 1));

  const panelBytes = 4 * packed.strides[columnAxis];
  const layout = { width, panelBytes, matrixBytes: panelBytes * packedShape[columnAxis] };
  if (!storage.data) {
    for (const [source, output] of copies)
      scheduleMap(schedule, { inputs: [source], output, expression: operand(0, 'f32') });
    return { ...layout, address: schedule.addressOf(packed) };
  }
  const address = schedule.derived(weights, `panels ${columnAxis} ${width}`, length, (floats) => {
    if (width < padded) floats.fill(0);
    for (const [source, target] of copies) copyFloats(storage.data as Float32Array, source, floats, target);
  });
  return { ...layout, address };
}
