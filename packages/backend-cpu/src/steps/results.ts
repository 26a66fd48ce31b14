import { type ConvStep, operand } from '@tensel/ops/internal';
import { formula } from '../kernels/formula.ts';
import type { ResultArguments, ResultSpec } from '../kernels/results.ts';
import type { Schedule } from './schedule.ts';

/** Where a step's `[rows, columns]` results go, and through what. */
export interface Results {
  readonly spec: ResultSpec;
  /** The arguments for a call whose first result is this one. */
  from(row: number, column: number): ResultArguments;
}

export const UNCHANGED: ResultSpec = { formula: formula(operand(0, 'f32')), operands: [] };

export function resultsOf(schedule: Schedule, { output, epilogue }: Pick<ConvStep, 'output' | 'epilogue'>): Results {
  const views = [output, ...(epilogue?.operands ?? [])];
  const starts = views.map((view) => schedule.addressOf(view));
  const [resultStrides, columnStrides] = [0, 1].map((axis) =>
    views.map(({ shape, strides }) => (shape[axis] === 1 ? 0 : 4 * strides[axis])),
  );
  const operands = views.map((_, index) => ({
    byRow: resultStrides[index] !== 0,
    byColumn: columnStrides[index] !== 0,
  }));
  return {
    spec: epilogue ? { formula: formula(epilogue.expression), operands: operands.slice(1) } : UNCHANGED,
    from: (row, column) => ({
      results: starts.map((start, index) => start + row * resultStrides[index] + column * columnStrides[index]),
      resultStrides,
    }),
  };
}
