// Copies whose source is adjacent along another axis than their output. The loop nest would go lane by lane.
import { coalesce, type View, widthOf } from '@tensel/ir/internal';
import { indicesTo, sizeOf } from '@tensel/ops/internal';
import { shifted, WORD_BYTES } from '../kernels/address.ts';
import { SQUARE_SIDE, transposeKernel } from '../kernels/transpose.ts';
import { type Schedule, split } from './schedule.ts';

/** A smaller copy does not repay another kernel. */
const FEWEST_ELEMENTS = 2 ** 14;
const CYCLES_PER_ELEMENT = 1;

/** `[count, rows, columns]`, and for the output and then the source their strides along those. */
export interface Transposition {
  readonly views: readonly View[];
  readonly shape: readonly number[];
  readonly strides: readonly (readonly number[])[];
}

export function asTransposition(source: View, output: View): Transposition | undefined {
  const { format } = source.storage;
  if (format !== output.storage.format || widthOf(format) !== WORD_BYTES) return undefined;
  if (sizeOf(output.shape) < FEWEST_ELEMENTS) return undefined;
  const views = coalesce([output, source]);
  const { shape } = views[0];
  const [columnAxis, rowAxis] = views.map(({ strides }) => strides.indexOf(1));
  if (shape.length > 3 || rowAxis === columnAxis) return undefined;
  if (!(shape[rowAxis] >= SQUARE_SIDE && shape[columnAxis] >= SQUARE_SIDE)) return undefined;
  const other = indicesTo(3).find((axis) => axis !== rowAxis && axis !== columnAxis) as number;
  const axes = [other, rowAxis, columnAxis];
  return {
    views,
    shape: axes.map((axis) => shape[axis] ?? 1),
    strides: views.map(({ strides }) => axes.map((axis) => WORD_BYTES * (strides[axis] ?? 0))),
  };
}

export function scheduleTransposition(schedule: Schedule, { views, shape, strides }: Transposition): void {
  const pieces = schedule.piecesFor(CYCLES_PER_ELEMENT * sizeOf(shape));
  const axis = shape[0] >= pieces ? 0 : shape[1] >= shape[2] ? 1 : 2;
  const starts = views.map((view) => schedule.addressOf(view));
  for (const span of split(shape[axis], pieces, axis === 0 ? 1 : SQUARE_SIDE)) {
    const [output, source] = starts.map((start, index) => shifted(start, span.start * strides[index][axis]));
    const [count, rows, columns] = shape.with(axis, span.count);
    schedule.task();
    schedule.call(transposeKernel(null), {
      ...{ output, source, count, rows, columns },
      outputStride: strides[0][1],
      sourceStride: strides[1][2],
      outputMatrixStride: strides[0][0],
      sourceMatrixStride: strides[1][0],
    });
  }
}
