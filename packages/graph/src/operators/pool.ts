import type { PoolStep } from '@tensel/ir/internal';
import { indicesTo, invalidInput, isFloat, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { choice, extend, type Fields, flag, integers, type Shared } from './attributes.ts';
import { channelsFirst, channelsLast } from './conv.ts';
import { concat } from './joining.ts';
import { alongAxis, expectRank, splitAround } from './layout.ts';
import { operator } from './operator.ts';
import { reduce } from './reduction.ts';
import { slidingRules, spanOf, toWindow, UNIT_AXIS, type WindowAxis, windowAxes } from './window.ts';

function poolPlanes(
  plan: Lowering,
  x: TensorView,
  operation: PoolStep['operation'],
  y: WindowAxis,
  across: WindowAxis,
): TensorView {
  const input = plan.dense(isFloat(x.dtype) ? x : plan.narrow(x));
  const output = plan.allocate(x.dtype, [x.shape[0] * y.outputSize * across.outputSize, x.shape[3]]);
  plan.emit({ kind: 'pool', operation, window: toWindow(y, across), inputs: [input], output });
  return plan.reshape(output, [x.shape[0], y.outputSize, across.outputSize, x.shape[3]]);
}

/** The largest or the sum of each window of `[batch, channels, ...sizes]`. Padding takes no part. */
export function pool(
  plan: Lowering,
  x: TensorView,
  operation: PoolStep['operation'],
  axes: readonly WindowAxis[],
): TensorView {
  const staysBytes = operation === 'max' && x.dtype.endsWith('int8');
  if (!isFloat(x.dtype) && !staysBytes) {
    const exact = x.dtype.endsWith('8') || x.dtype.endsWith('16') ? 'float32' : 'float64';
    return plan.cast(pool(plan, plan.cast(x, exact), operation, axes), x.dtype);
  }
  const overlapsWidely = operation === 'max' && axes.every(({ size, stride }) => size > 5 * stride);
  if (axes.length === 2 && !overlapsWidely) {
    return channelsFirst(poolPlanes(plan, channelsLast(x), operation, axes[0], axes[1]));
  }
  // Both operations are separable, so the rest goes an axis at a time.
  const result = axes.reduce((value, axis, index) => {
    const [outer, size, inner] = splitAround(value.shape, 1 + index);
    const pooled = poolPlanes(plan, plan.denseAs(value, [outer, 1, size, inner]), operation, UNIT_AXIS, axis);
    return plan.reshape(pooled, value.shape.with(1 + index, axis.outputSize));
  }, channelsLast(x));
  return channelsFirst(result);
}

/** How many taps count in each window along an axis. Only those at the ends have fewer than the `whole`. */
interface TapCounts {
  head: Int32Array;
  /** How many windows lie between the head and the tail. */
  middle: number;
  whole: number;
  tail: Int32Array;
}

function tapCounts(window: WindowAxis, length: number, countPadding?: boolean): TapCounts {
  const { size, stride, dilation, before, after, outputSize } = window;
  const [low, high] = countPadding ? [-before, length + after] : [0, length];
  const countsBetween = (from: number, to: number): Int32Array =>
    new Int32Array(to - from).map((_, index) => {
      const start = (from + index) * stride - before;
      const first = Math.max(0, Math.ceil((low - start) / dilation));
      return Math.max(1, Math.min(size, Math.ceil((high - start) / dilation)) - first);
    });
  const placeFrom = (lowest: number, place: number): number => Math.min(Math.max(place, lowest), outputSize);
  const headEnd = placeFrom(0, Math.ceil((low + before) / stride));
  const tailStart = placeFrom(headEnd, Math.floor((high + before - spanOf(window)) / stride) + 1);
  const [head, tail] = [countsBetween(0, headEnd), countsBetween(tailStart, outputSize)];
  return { head, middle: tailStart - headEnd, whole: Math.max(1, size), tail };
}

function uniformCount({ head, middle, whole, tail }: TapCounts): number | undefined {
  const first = middle > 0 ? whole : (head[0] ?? tail[0] ?? 1);
  return [head, tail].every((counts) => counts.every((count) => count === first)) ? first : undefined;
}

/** With `countPadding`, taps on the padding count, but not those that a ceil-mode window has beyond it. */
export function averagePool(
  plan: Lowering,
  x: TensorView,
  axes: readonly WindowAxis[],
  countPadding?: boolean,
): TensorView {
  const sums = pool(plan, x, 'sum', axes);
  const counts = axes.map((window, axis) => tapCounts(window, x.shape[2 + axis], countPadding));
  const uniform = counts.map(uniformCount);
  if (uniform.every((count) => count !== undefined)) return plan.map('div', sums, sizeOf(uniform));
  const divisors = counts.map(({ head, middle, whole, tail }, axis) => {
    const parts = [plan.vector(x.dtype, head), plan.filled(x.dtype, [middle], whole), plan.vector(x.dtype, tail)];
    return alongAxis(plan, concat(plan, parts, 0), axis, axes.length);
  });
  return plan.map(
    'div',
    sums,
    divisors.reduce((a, b) => plan.map('mul', a, b)),
  );
}

const ownPoolingRules = {
  sizes: integers,
  /** Round the result's sizes up. */
  ceil: flag,
};
export type PoolingRules = Shared<typeof ownPoolingRules>;
export const poolingRules = extend<typeof slidingRules, PoolingRules>(slidingRules, ownPoolingRules);
export type Pooling = Fields<typeof poolingRules>;

export function poolAxes(x: TensorView, attributes: Pooling): WindowAxis[] {
  if (attributes.sizes.length === 0) invalidInput('a pooling window needs at least one axis');
  expectRank(x, attributes.sizes.length + 2, attributes.sizes.length + 2);
  // Runtimes truncate, so an input a little smaller than the window still gives one result. Models rely on that.
  return windowAxes(x.shape.slice(2), attributes.sizes, attributes, attributes.ceil ? Math.ceil : Math.trunc);
}

export const poolOperators = {
  maxPool: operator({
    required: 1,
    attributes: poolingRules,
    lower: (plan, [x], attributes) => pool(plan, x, 'max', poolAxes(x, attributes)),
  }),
  averagePool: operator({
    required: 1,
    attributes: extend(poolingRules, { countPadding: flag }),
    lower: (plan, [x], attributes) => averagePool(plan, x, poolAxes(x, attributes), attributes.countPadding),
  }),
  sumPool: operator({
    required: 1,
    attributes: poolingRules,
    lower: (plan, [x], attributes) => pool(plan, x, 'sum', poolAxes(x, attributes)),
  }),
  /** Over all axes after the channels, which stay with size 1. */
  globalPool: operator({
    required: 1,
    attributes: { operation: choice('max', 'mean', 'sum') },
    lower: (plan, [x], { operation }) => reduce(plan, x, indicesTo(x.shape.length).slice(2), operation),
  }),
};
