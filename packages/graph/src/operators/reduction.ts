// Operators that look along axes.

import { memoryOrder, moveAxis, permute, type Reduction, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import {
  type DType,
  indicesTo,
  invalidInput,
  isFloat,
  rangeOf,
  resolveAxis,
  type Scalar,
  sizeOf,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { choice, dataType, type Fields, flag, integer, optional } from './attributes.ts';
import { gatherElements } from './indexing.ts';
import { concat } from './joining.ts';
import { mapAxis, splitAround, wrapped } from './layout.ts';
import { operator } from './operator.ts';

export function expectFloat(value: TensorView): void {
  if (!isFloat(value.dtype)) invalidInput(`floats are expected, not ${value.dtype}`);
}

function emptyResult(operation: Reduction, dtype: DType): Scalar {
  if (operation === 'argMax' || operation === 'argMin') invalidInput('an empty axis has no best element');
  const [lowest, highest] = rangeOf(dtype);
  return { sum: 0, mean: isFloat(dtype) ? Number.NaN : 0, product: 1, max: lowest, min: highest }[operation];
}

/** Leaves the reduced axes in place, with size 1. `argMax` and `argMin` give int32. */
export function reduce(plan: Lowering, x: TensorView, axes: readonly number[], operation: Reduction): TensorView {
  const isIndex = operation === 'argMax' || operation === 'argMin';
  const shape = x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
  const size = sizeOf(axes.map((axis) => x.shape[axis]));
  if (size === 0) return plan.filled(x.dtype, shape, emptyResult(operation, x.dtype));
  if (size === 1) return isIndex ? plan.filled('int32', shape, 0) : x;
  if (operation === 'mean' && !isFloat(x.dtype)) {
    // The mean fits its type, but the sum may not.
    const wide = x.dtype === 'uint64' ? x.dtype : 'int64';
    return plan.cast(
      plan.map('div', reduce(plan, plan.cast(x, wide), axes, 'sum'), plan.filled(wide, [], size)),
      x.dtype,
    );
  }

  // The reduced axes gather where the innermost of them lies in memory, which mostly moves nothing.
  const stored = memoryOrder(x);
  const end = stored.findLastIndex((axis) => axes.includes(axis) && x.shape[axis] > 1) + 1;
  const kept = stored.slice(0, end).filter((axis) => !axes.includes(axis));
  const order = [...kept, ...stored.slice(0, end).filter((axis) => axes.includes(axis)), ...stored.slice(end)];
  const arranged = permute(x, order);
  const input = plan.denseAs(arranged, splitAround(arranged.shape, kept.length, end));
  const result = plan.allocate(isIndex ? 'int32' : x.dtype, shape, order);
  const output = plan.reshape(permute(result, order), [input.shape[0], input.shape[2]]);
  plan.emit({ kind: 'reduce', operation, inputs: [input], output });
  return operation === 'sum' || operation === 'product' ? wrapped(plan, result) : result;
}

/** Runs a primitive that works on rows along the last `count` axes, with the other axes in their memory order. */
export function mapRows(
  plan: Lowering,
  x: TensorView,
  count: number,
  emit: (input: TensorView, output: TensorView) => void,
): TensorView {
  expectFloat(x);
  const cut = x.shape.length - count;
  const order = [...memoryOrder(x).filter((axis) => axis < cut), ...indicesTo(x.shape.length).slice(cut)];
  const matrix = splitAround(x.shape, 0, cut).slice(1);
  const result = plan.allocate(x.dtype, x.shape, order);
  emit(plan.denseAs(permute(x, order), matrix), plan.reshape(permute(result, order), matrix));
  return result;
}

export function softmax(plan: Lowering, x: TensorView, axis: number, log = false): TensorView {
  const last = x.shape.length - 1;
  const result = mapRows(plan, moveAxis(x, axis, last), 1, (input, output) =>
    plan.emit({ kind: 'softmax', log, inputs: [input], output }),
  );
  return moveAxis(result, last, axis);
}

const scanningRules = {
  operation: choice('sum', 'product'),
  exclusive: flag,
  reverse: flag,
};
export type Scanning = Fields<typeof scanningRules>;

function scan(plan: Lowering, [x, given]: TensorView[], { operation, exclusive, reverse }: Scanning): TensorView {
  const axis = resolveAxis(plan.number(given), x.shape.length);
  if (sizeOf(x.shape) === 0) return x;
  let source = reverse ? reverseAxis(x, axis) : x;
  if (exclusive) {
    const start = plan.filled(x.dtype, x.shape.with(axis, 1), emptyResult(operation, x.dtype));
    source = concat(plan, [start, sliceAxis(source, axis, 0, x.shape[axis] - 1)], axis);
  }
  const totals = mapAxis(plan, source, axis, x.shape[axis], (input, output) =>
    plan.emit({ kind: 'scan', operation, inputs: [input], output }),
  );
  const result = wrapped(plan, totals);
  return reverse ? reverseAxis(result, axis) : result;
}

/** The `k` best along an axis, best first, and their int32 indices. */
export function topK(
  plan: Lowering,
  x: TensorView,
  axis: number,
  k: number,
  largest: boolean,
): [TensorView, TensorView] {
  if (k < 0 || k > x.shape[axis]) invalidInput(`an axis of size ${x.shape[axis]} has no top ${k}`);
  const last = x.shape.length - 1;
  const moved = moveAxis(x, axis, last);
  const [rows, size] = splitAround(moved.shape, last);
  const output = plan.allocate('int32', [rows, k]);
  plan.emit({ kind: 'topK', largest, inputs: [plan.denseAs(moved, [rows, size])], output });
  const indices = moveAxis(plan.reshape(output, moved.shape.with(last, k)), last, axis);
  return [gatherElements(plan, x, indices, axis), indices];
}

const reducingRules = {
  operation: choice('sum', 'mean', 'product', 'max', 'min'),
  keepAxes: flag,
  /** An empty list of axes then reduces none, not all. */
  emptyMeansNone: flag,
};

const searchingRules = {
  axis: integer,
  keepAxes: flag,
  /** Among equals, take the last. */
  last: flag,
  dtype: optional(dataType),
};

function withoutAxes(plan: Lowering, value: TensorView, axes: readonly number[]): TensorView {
  return plan.reshape(
    value,
    value.shape.filter((_, axis) => !axes.includes(axis)),
  );
}

const search = (operation: 'argMax' | 'argMin') =>
  operator({
    required: 1,
    attributes: searchingRules,
    dtypes: (_inputs, { dtype = 'int64' }) => [dtype],
    lower(plan, [x], { axis, keepAxes, last }) {
      const along = resolveAxis(axis, x.shape.length);
      const found = reduce(plan, last ? reverseAxis(x, along) : x, [along], operation);
      const result = last ? plan.map('sub', plan.filled('int32', [], x.shape[along] - 1), found) : found;
      return keepAxes ? result : withoutAxes(plan, result, [along]);
    },
  });

export const reductionOperators = {
  /** Inputs: the tensor and the axes; by default all. */
  reduce: operator({
    required: 1,
    attributes: reducingRules,
    staticInputs: [1],
    lower(plan, [x, given], { operation, keepAxes, emptyMeansNone }) {
      const rank = x.shape.length;
      const listed = given ? [...new Set(plan.numbers(given).map((axis) => resolveAxis(axis, rank)))] : [];
      const axes = listed.length > 0 || emptyMeansNone ? listed : indicesTo(rank);
      const result = reduce(plan, x, axes, operation);
      return keepAxes ? result : withoutAxes(plan, result, axes);
    },
  }),
  argMax: search('argMax'),
  argMin: search('argMin'),
  softmax: operator({
    required: 1,
    attributes: { axis: integer, log: flag },
    lower: (plan, [x], { axis, log }) => softmax(plan, x, resolveAxis(axis, x.shape.length), log),
  }),
  /** Running sums or products. Inputs: the tensor and the axis. */
  scan: operator({ required: 2, attributes: scanningRules, staticInputs: [1], lower: scan }),
  /** Inputs: the tensor, k, and optionally the axis. Results: the values and their indices. */
  topK: operator({
    required: 2,
    attributes: { axis: integer, largest: flag, dtype: optional(dataType) },
    overrides: { axis: 2 },
    staticInputs: [1, 2],
    dtypes: ([values], { dtype = 'int64' }) => [values, dtype],
    lower: (plan, [x, k, given], { axis, largest = true }) =>
      topK(plan, x, resolveAxis(given ? plan.number(given) : axis, x.shape.length), plan.number(k), largest),
  }),
};
