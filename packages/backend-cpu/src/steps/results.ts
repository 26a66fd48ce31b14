import { type ConvStep, call, type Expression, type MatmulStep, operand, type PoolStep } from '@tensel/ops/internal';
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
function mergeFactors(root: Expression): Expression {
  const done = new Map<Expression, Expression>();
  const visit = (node: Expression): Expression => {
    if (node.kind !== 'call') return node;
    const [inner] = node.args;
    const factor = constantOf(node, 'mul');
    const divisor = factor && constantOf(inner, 'div');
    const result =
      done.get(node) ??
      (factor && divisor && inner.kind === 'call'
        ? call('mul', visit(inner.args[0]), factor / divisor)
        : { kind: 'call', type: node.type, instruction: node.instruction, args: node.args.map(visit) });
    done.set(node, result);
    return result;
  };
  return visit(root);
}

export function resultsOf(schedule: Schedule, { output, epilogue }: ConvStep | PoolStep | MatmulStep): Results {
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
    spec: epilogue ? { formula: formula(mergeFactors(epilogue.expression)), operands: operands.slice(1) } : UNCHANGED,
    from: (row, column) => ({
      results: starts.map((start, index) => start + row * resultStrides[index] + column * columnStrides[index]),
      resultStrides,
    }),
  };
}
