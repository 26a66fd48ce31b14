import { broadcastTo, coalesce, moveAxis, restride } from '@tensel/ir/internal';
import { broadcastShapes, formatShape, invalidInput, isFloat, type Shape, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { type Fields, flag } from './attributes.ts';
import { expectRank } from './layout.ts';
import { operator } from './operator.ts';
import { reduce } from './reduction.ts';

/** Both operands with exactly two batch axes, as the primitive takes them. */
function withTwoBatchAxes(plan: Lowering, operands: TensorView[], batch: Shape): TensorView[] {
  const full = operands.map((value) => broadcastTo(value, [...batch, ...value.shape.slice(-2)]));
  const [merged] = coalesce(full.map((value) => ({ ...value, shape: batch })));
  if (merged.shape.length > 2)
    return full.map((value) => plan.denseAs(value, [1, sizeOf(batch), ...value.shape.slice(-2)]));
  const axes = [1, 1, ...merged.shape].slice(-2);
  return full.map((value) => plan.reshape(value, [...axes, ...value.shape.slice(-2)]));
}

/** Of a product of bytes: the first factor's, and the second's for each column or for all. */
export type ZeroPoints = readonly [TensorView, TensorView];

/** As the inputs of a step that has so many columns. */
export function zeroPointInputs(zeroPoints: ZeroPoints | undefined, columns: number): TensorView[] {
  return zeroPoints ? [zeroPoints[0], broadcastTo(zeroPoints[1], [columns])] : [];
}

function multiplyMatrices(plan: Lowering, a: TensorView, b: TensorView, zeroPoints?: ZeroPoints): TensorView {
  const [height, depth] = a.shape.slice(-2);
  const [otherDepth, width] = b.shape.slice(-2);
  if (depth !== otherDepth)
    invalidInput(`shapes ${formatShape(a.shape)} and ${formatShape(b.shape)} cannot be multiplied`);
  const batch = broadcastShapes([a.shape.slice(0, -2), b.shape.slice(0, -2)]);
  const shape = [...batch, height, width];
  const dtype = zeroPoints ? 'int32' : a.dtype;
  if (depth === 0 || sizeOf(shape) === 0) return plan.filled(dtype, shape, 0);
  if (!isFloat(dtype) && !zeroPoints) {
    const products = plan.map('mul', plan.reshape(a, [...a.shape, 1]), plan.reshape(b, b.shape.toSpliced(-2, 0, 1)));
    return plan.reshape(reduce(plan, products, [shape.length - 1], 'sum'), shape);
  }

  const rows = sizeOf(batch) * height;
  const left = depth === 1 || a.strides.at(-1) === 1 ? a : plan.copy(a);
  // Against one matrix, all of a batch is one tall matrix.
  const inputs =
    sizeOf(b.shape) === depth * width
      ? [
          restride(left, [1, 1, rows, depth]) ?? plan.denseAs(left, [1, 1, rows, depth]),
          plan.reshape(b, [1, 1, depth, width]),
        ]
      : withTwoBatchAxes(plan, [left, b], batch);
  const output = plan.allocate(dtype, [rows, width]);
  plan.emit({ kind: 'matmul', inputs: [...inputs, ...zeroPointInputs(zeroPoints, width)], output });
  return plan.reshape(output, shape);
}

/** NumPy's `matmul`: batches broadcast, and a vector acts as a row on the left and a column on the right. */
export function matmul(plan: Lowering, a: TensorView, b: TensorView, zeroPoints?: ZeroPoints): TensorView {
  for (const value of [a, b]) expectRank(value, 1, Infinity, 'an operand');
  if (a.storage.type !== b.storage.type) invalidInput(`${a.dtype} and ${b.dtype} cannot be multiplied`);
  const isRow = a.shape.length === 1;
  const isColumn = b.shape.length === 1;
  const product = multiplyMatrices(
    plan,
    isRow ? plan.reshape(a, [1, ...a.shape]) : a,
    isColumn ? plan.reshape(b, [...b.shape, 1]) : b,
    zeroPoints,
  );
  const shape = isRow ? product.shape.toSpliced(-2, 1) : product.shape;
  return plan.reshape(product, isColumn ? shape.slice(0, -1) : shape);
}

/** Swaps the last two axes. */
export function transposed(value: TensorView): TensorView {
  const rank = value.shape.length;
  return rank < 2 ? value : moveAxis(value, rank - 1, rank - 2);
}

/** Transposing here, unlike a `transpose` of weights, copies nothing. */
export const multiplyingRules = {
  transposeA: flag,
  transposeB: flag,
};
export type Multiplying = Fields<typeof multiplyingRules>;

export function factorsOf([a, b]: TensorView[], { transposeA, transposeB }: Multiplying): [TensorView, TensorView] {
  return [transposeA ? transposed(a) : a, transposeB ? transposed(b) : b];
}

export const matmulOperators = {
  matmul: operator({
    required: 2,
    attributes: multiplyingRules,
    lower: (plan, inputs, attributes) => matmul(plan, ...factorsOf(inputs, attributes)),
  }),
};
