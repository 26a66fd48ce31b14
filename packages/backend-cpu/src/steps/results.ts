import { type EpilogueStep, type View, widthOf } from '@tensel/ir/internal';
import { operand } from '@tensel/ops/internal';
import { type Address, shifted } from '../kernels/address.ts';
import { Formula } from '../kernels/formula.ts';
import type { Arguments } from '../kernels/parameters.ts';
import type { ResultParameters, ResultSpec } from '../kernels/results.ts';
import type { Schedule } from './schedule.ts';

interface Matrix {
  readonly address: Address;
  readonly rowBytes: number;
  readonly columnBytes: number;
}

/** Where a step's `[rows, columns]` results go, and through what. */
export interface Results {
  readonly spec: ResultSpec;
  /** The output, and then the epilogue's operands. */
  readonly matrices: readonly Matrix[];
}

/** Float32 results, stored as they are. */
export const UNCHANGED: ResultSpec = { formula: new Formula(operand(0, 'f32')), format: 'f32', operands: [] };

function byteStride({ storage, shape, strides }: View, axis: number): number {
  return shape[axis] === 1 ? 0 : strides[axis] * widthOf(storage.format);
}

export function resultsOf(schedule: Schedule, { output, epilogue }: EpilogueStep): Results {
  const operands = epilogue?.operands ?? [];
  const spec: ResultSpec = {
    formula: epilogue ? new Formula(epilogue.expression) : UNCHANGED.formula,
    format: output.storage.format,
    operands: operands.map((view) => ({
      format: view.storage.format,
      byRow: byteStride(view, 0) !== 0,
      byColumn: byteStride(view, 1) !== 0,
    })),
  };
  const matrices = [output].concat(operands).map((view) => ({
    address: schedule.addressOf(view),
    rowBytes: byteStride(view, 0),
    columnBytes: byteStride(view, 1),
  }));
  return { spec, matrices };
}

/** The arguments for a call whose first result is this one. */
export function resultsAt({ matrices }: Results, row: number, column: number): Arguments<ResultParameters> {
  return matrices.map(({ address, rowBytes, columnBytes }) => ({
    address: shifted(address, row * rowBytes + column * columnBytes),
    rowBytes,
  }));
}
