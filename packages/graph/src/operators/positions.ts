import { type Step, sliceAxis } from '@tensel/ir/internal';
import { call, checkShape, operand, type Shape } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { alongAxis, expand } from './layout.ts';

/** The most entries in a table that follows the length of an axis. What is longer is computed by steps, in each run. */
export const LONGEST_TABLE = 2 ** 22;

const ROW_LENGTH = 2 ** 14;

function multiplesOf(plan: Lowering, step: number, count: number): TensorView {
  const data = new Int32Array(count);
  for (let index = 0; index < count; index++) data[index] = index * step;
  return plan.constant({ dtype: 'int32', shape: [count], data });
}

/** The int32 numbers from 0 up to but excluding `count`. */
export function countTo(plan: Lowering, count: number): TensorView {
  checkShape([count], 4);
  if (count <= LONGEST_TABLE) return multiplesOf(plan, 1, count);
  const result = plan.allocate('int32', [count]);
  const starts = multiplesOf(plan, ROW_LENGTH, Math.ceil(count / ROW_LENGTH));
  const columns = multiplesOf(plan, 1, ROW_LENGTH);
  const fillRows = (first: number, rows: number, length: number): Step => {
    const shape = [rows, length];
    const rowStarts = plan.reshape(sliceAxis(starts, 0, first, rows), [rows, 1]);
    return {
      kind: 'map',
      inputs: [expand(rowStarts, shape), expand(sliceAxis(columns, 0, 0, length), shape)],
      output: plan.reshape(sliceAxis(result, 0, first * ROW_LENGTH, rows * length), shape),
      expression: call('add', operand(0, 'i32'), operand(1, 'i32')),
    };
  };
  const wholeRows = Math.floor(count / ROW_LENGTH);
  const rest = count % ROW_LENGTH;
  plan.emit(fillRows(0, wholeRows, ROW_LENGTH), ...(rest > 0 ? [fillRows(wholeRows, 1, rest)] : []));
  return result;
}

/** Each element's own coordinate along one axis of `shape`. */
export function positionsAlong(plan: Lowering, shape: Shape, axis: number): TensorView {
  return alongAxis(plan, countTo(plan, shape[axis]), axis, shape.length);
}
