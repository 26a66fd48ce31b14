import { type EpilogueStep, type View, widthOf } from '@tensel/ir/internal';
import { operand } from '@tensel/ops/internal';
import { type Address, shifted } from '../kernels/address.ts';
import { Formula } from '../kernels/formula.ts';
import type { Arguments } from '../kernels/parameters.ts';
import type { ResultParameters, ResultSpec } from '../kernels/results.ts';
import { withScalars } from './epilogue.ts';
import type { Schedule } from './schedule.ts';

interface Rows {
  readonly address: Address;
  readonly rowBytes: number;
}

interface Matrix extends Rows {
  readonly columnBytes: number;
}

/** Where a step's `[rows, columns]` results go, and through what. */
export interface Results {
  readonly spec: ResultSpec;
  /** The output, and then the epilogue's operands. */
  readonly matrices: readonly Matrix[];
  readonly scalars: readonly number[];
}

/** Float32 results, stored as they are. */
export const UNCHANGED: ResultSpec = {
  formula: new Formula(operand(0, 'f32')),
  format: 'f32',
  operands: [],
  scalars: 0,
};

function byteStride({ storage, shape, strides }: View, axis: number): number {
  return shape[axis] === 1 ? 0 : strides[axis] * widthOf(storage.format);
}

/** With `hasRowSums`, the epilogue has one more operand, whose matrix the caller gives with each call. */
export function resultsOf(schedule: Schedule, { output, epilogue }: EpilogueStep, hasRowSums = false): Results {
  const operands = epilogue?.operands ?? [];
  const operandSpecs = operands.map((view) => ({
    format: view.storage.format,
    byRow: byteStride(view, 0) !== 0,
    byColumn: byteStride(view, 1) !== 0,
  }));
  if (hasRowSums) operandSpecs.push({ format: 'i32', byRow: true, byColumn: false });
  const [expression, scalars] = withScalars((epilogue ?? UNCHANGED.formula).expression, 1 + operandSpecs.length);
  const spec: ResultSpec = {
    formula: new Formula(expression),
    format: output.storage.format,
    operands: operandSpecs,
    scalars: scalars.length,
  };
  const matrices = [output].concat(operands).map((view) => ({
    address: schedule.addressOf(view),
    rowBytes: byteStride(view, 0),
    columnBytes: byteStride(view, 1),
  }));
  return { spec, matrices, scalars };
}

/** The arguments for a call whose first result is this one. */
export function resultsAt(results: Results, row: number, column: number, rowSums?: Rows): Arguments<ResultParameters> {
  const matrices = results.matrices.map(({ address, rowBytes, columnBytes }) => ({
    address: shifted(address, row * rowBytes + column * columnBytes),
    rowBytes,
  }));
  if (rowSums) matrices.push(rowSums);
  return { matrices, scalars: results.scalars };
}
