import {
  type ConvStep,
  call,
  type Expression,
  type MatmulStep,
  operand,
  type PoolStep,
  rebuild,
  remember,
  type View,
} from '@tensel/ops/internal';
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
  const views = epilogue ? [output].concat(epilogue.operands) : [output];
  const starts = views.map((view) => schedule.addressOf(view));
  const resultStrides = views.map((view) => byteStride(view, 0));
  const layouts = (epilogue?.operands ?? []).map((view) => ({
    byRow: byteStride(view, 0) !== 0,
    byColumn: byteStride(view, 1) !== 0,
  }));
  const keys: unknown[] = [resultsOf, epilogue?.expression];
  for (const { byRow, byColumn } of layouts) keys.push(byRow, byColumn);
  return {
    spec: remember(keys, () =>
      epilogue ? { formula: formula(rebuild(epilogue.expression, mergeFactors)), operands: layouts } : UNCHANGED,
    ),
    from: (row, column) => ({
      results: starts.map((start, index) => start + row * resultStrides[index] + column * byteStride(views[index], 1)),
      resultStrides,
    }),
  };
}
