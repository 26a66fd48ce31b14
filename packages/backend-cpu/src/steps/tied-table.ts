// A language model may look tokens up in the same weights that its head multiplies by. The lookup then reads the
// product's panels, which hold every element, so that the table needs no second form.
import {
  type AnyStep,
  createStorage,
  createView,
  type GatherStep,
  isWhole,
  type View,
  widthOf,
} from '@tensel/ir/internal';
import { sameShape } from '@tensel/ops/internal';
import { scheduleLookUp } from './elements.ts';
import { packFloats } from './float-factors.ts';
import { distinctMatrices } from './products.ts';
import type { Schedule } from './schedule.ts';

/** The right matrix of a product whose columns are the rows that the gather looks up, if there is one. */
export function tiedMatrix({ inputs: [table] }: GatherStep, steps: readonly AnyStep[]): View | undefined {
  const { constant, type } = table.storage;
  const [outer, rows, size] = table.shape;
  if (!constant || type !== 'f32' || outer !== 1 || !isWhole(table)) return undefined;
  const isTranspose = ({ storage, shape, strides, offset }: View): boolean =>
    storage.constant === constant &&
    offset === 0 &&
    sameShape(shape, [1, 1, size, rows]) &&
    strides[2] === 1 &&
    strides[3] === size;
  return steps.find(({ kind, inputs }) => kind === 'matmul' && isTranspose(inputs[1]))?.inputs[1];
}

export function scheduleTiedGather(schedule: Schedule, step: GatherStep, stepIndex: number, matrix: View): void {
  const { address, width, panelBytes, matrixBytes } = packFloats(schedule, distinctMatrices(matrix), 2);
  const { format } = matrix.storage;
  const elementBytes = widthOf(format);
  const packed = createStorage(format, matrixBytes / elementBytes);
  schedule.placeAt(packed, address);
  const panelLength = panelBytes / elementBytes;
  const firstRow = createView(packed, step.output.shape, [0, 0, panelLength / matrix.shape[2]], 0);
  scheduleLookUp(schedule, step, stepIndex, firstRow, elementBytes, { width, length: panelLength });
}
