import type { ConvStep, MatmulStep, PoolStep, View } from '@tensel/ir/internal';
import { call, type Expression, operand, rebuild, remember } from '@tensel/ops/internal';
import { formula } from '../kernels/formula.ts';
import type { ResultSpec } from '../kernels/results.ts';
import type { Schedule } from './schedule.ts';

/** Where a step's `[rows, columns]` results go, and through what. */
export interface Results {
  readonly spec: ResultSpec;
  /** For the output and each operand: its address, and the bytes from row to row and from column to column. */
  readonly places: readonly number[];
}

export const UNCHANGED: ResultSpec = { formula: formula(operand(0, 'f32')), operands: [] };

/** The second argument of such a call, if it is a float32 constant of ordinary size. */
function constantOf(node: Expression, instruction: 'mul' | 'div'): number | undefined {
  if (node.kind !== 'call' || node.instruction !== instruction || node.args[1].kind !== 'literal') return undefined;
  const value = Number(node.args[1].value);
  return node.type === 'f32' && Math.abs(Math.log2(Math.abs(value))) < 20 ? value : undefined;
}

/** `x / a * b` as one product. It rounds no more often, and in a scaled hard swish the division is the dearest part. */
function mergeFactors(part: Expression): Expression {
  if (part.kind !== 'call') return part;
  const [inner] = part.args;
  const factor = constantOf(part, 'mul');
  const divisor = factor && constantOf(inner, 'div');
  return factor && divisor && inner.kind === 'call' ? call('mul', inner.args[0], factor / divisor) : part;
}

const byteStride = ({ shape, strides }: View, axis: number): number => (shape[axis] === 1 ? 0 : 4 * strides[axis]);

export function resultsOf(schedule: Schedule, { output, epilogue }: ConvStep | PoolStep | MatmulStep): Results {
  const places = [schedule.addressOf(output), byteStride(output, 0), byteStride(output, 1)];
  if (!epilogue) return { spec: UNCHANGED, places };
  const { expression, operands } = epilogue;
  // Two bits for each operand.
  let layouts = 1;
  for (let index = 0; index < operands.length; index++) {
    const view = operands[index];
    const rowBytes = byteStride(view, 0);
    const columnBytes = byteStride(view, 1);
    places.push(schedule.addressOf(view), rowBytes, columnBytes);
    layouts = 4 * layouts + (rowBytes && 2) + (columnBytes && 1);
  }
  return {
    spec: remember([resultsOf, expression, layouts], () => ({
      formula: formula(rebuild(expression, mergeFactors)),
      operands: operands.map((view) => ({ byRow: byteStride(view, 0) !== 0, byColumn: byteStride(view, 1) !== 0 })),
    })),
    places,
  };
}

/** Gives the last call its arguments for `resultWriter`, so that its first result is this one. */
export function passResults(schedule: Schedule, { places }: Results, row: number, column: number): void {
  for (let at = 0; at < places.length; at += 3) {
    schedule.pass([places[at] + row * places[at + 1] + column * places[at + 2], places[at + 1]]);
  }
}
