import { operand, sizeOf, wideArrayTypes } from '@tensel/ops/internal';
import { type EpilogueStep, resultTypeOf } from '../step.ts';
import { createStorage } from '../storage.ts';
import { denseView } from '../view.ts';
import type { Arrays, Floats } from './arrays.ts';
import { runMap } from './map.ts';

/** Computes the result row by row, then stores it through the epilogue. */
export function runRows(
  step: EpilogueStep,
  arrays: Arrays,
  computeRow: (row: number, sums: Float64Array) => void,
): void {
  const { output, epilogue } = step;
  const [rows, columns] = output.shape;
  const type = resultTypeOf(step);
  const data = new wideArrayTypes[type](sizeOf(output.shape)) as Floats;
  const sums = new Float64Array(columns);
  for (let row = 0; row < rows; row++) {
    computeRow(row, sums.fill(0));
    data.set(sums, row * columns);
  }
  const result = denseView(createStorage(type, data.length), output.shape);
  const { expression, operands } = epilogue ?? { expression: operand(0, type), operands: [] };
  runMap({ kind: 'map', inputs: [result, ...operands], output, expression }, (storage) =>
    storage === result.storage ? data : arrays(storage),
  );
}
