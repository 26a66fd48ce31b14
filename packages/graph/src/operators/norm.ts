import { isDense, sliceAxis } from '@tensel/ir/internal';
import { indicesTo, invalidInput, resolveAxis, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { type Fields, flag, integer, number, optional } from './attributes.ts';
import { padAxis } from './joining.ts';
import { alignAt, expectRank } from './layout.ts';
import { operator } from './operator.ts';
import { mapRows, reduce } from './reduction.ts';

/** Brings the last `count` axes to a mean square of 1 and, if `centred`, a mean of 0. */
export function normalize(plan: Lowering, x: TensorView, count: number, epsilon: number, centred = true): TensorView {
  return mapRows(plan, x, count, (input, output) =>
    plan.emit({ kind: 'norm', centred, epsilon, inputs: [input], output }),
  );
}

export function scaleAndShift(plan: Lowering, x: TensorView, scale?: TensorView, shift?: TensorView): TensorView {
  const scaled = scale ? plan.map('mul', x, plan.cast(scale, x.dtype)) : x;
  return shift ? plan.map('add', scaled, plan.cast(shift, x.dtype)) : scaled;
}

function batchNorm(plan: Lowering, [x, ...parameters]: TensorView[], { epsilon }: { epsilon: number }): TensorView {
  expectRank(x, 1, Infinity);
  const rank = x.shape.length;
  const [scale, bias, mean, variance] = parameters.map((value) =>
    alignAt(plan, plan.cast(value, x.dtype), Math.min(1, rank - 1), rank),
  );
  const factor = plan.map('mul', scale, plan.map('rsqrt', plan.map('add', variance, epsilon)));
  return scaleAndShift(plan, plan.map('sub', x, mean), factor, bias);
}

function groupNorm(
  plan: Lowering,
  [x, ...parameters]: TensorView[],
  attributes: { epsilon: number; groups?: number },
): TensorView {
  expectRank(x, 2, Infinity);
  const [batch, channels, ...sizes] = x.shape;
  const { epsilon, groups = channels } = attributes;
  if (channels % groups !== 0) invalidInput(`${channels} channels do not divide into ${groups} groups`);
  const grouped = plan.reshape(x, [batch, groups, channels / groups, sizeOf(sizes)]);
  const [scale, bias] = parameters.map(
    (value) => value && plan.reshape(value, [groups, sizeOf(value.shape) / groups, 1]),
  );
  if (isDense(grouped))
    return plan.reshape(scaleAndShift(plan, normalize(plan, grouped, 2, epsilon), scale, bias), x.shape);
  // Channels-last tensors stay so: the pixels are averaged first, for all channels at once.
  const mean = (value: TensorView): TensorView => reduce(plan, reduce(plan, value, [3], 'mean'), [2], 'mean');
  const centre = mean(grouped);
  const spread = plan.map('rsqrt', plan.map('add', mean(plan.map('squaredDifference', grouped, centre)), epsilon));
  const result = scaleAndShift(plan, plan.map('sub', grouped, centre), scaleAndShift(plan, spread, scale), bias);
  return plan.reshape(result, x.shape);
}

const respondingRules = {
  size: integer,
  alpha: number,
  beta: number,
  bias: number,
};
export type Responding = Fields<typeof respondingRules>;

function localResponseNorm(plan: Lowering, [x]: TensorView[], { size, alpha, beta, bias }: Responding): TensorView {
  expectRank(x, 2, Infinity);
  if (!(size >= 1)) invalidInput(`a window cannot have ${size} channels`);
  const channels = x.shape[1];
  const [before, after] = [Math.floor, Math.ceil].map((round) => Math.min(round((size - 1) / 2), channels));
  const squares = padAxis(plan, plan.map('square', x), 1, before, after);
  const sums = indicesTo(before + after + 1)
    .map((start) => sliceAxis(squares, 1, start, channels))
    .reduce((a, b) => plan.map('add', a, b));
  const base = plan.map('add', plan.map('mul', sums, alpha / size), bias);
  if (beta !== 0.75) return plan.map('mul', x, plan.map('pow', base, -beta));
  // Nearly all models have this exponent, and roots are ten times as quick as a power.
  const root = plan.map('sqrt', base);
  return plan.map('div', x, plan.map('mul', root, plan.map('sqrt', root)));
}

export const normOperators = {
  /**
   * Over each group of channels and all later axes; by default each channel is a group, as in instance norm.
   * Inputs: the tensor, and optionally a scale and a bias for each channel or each group.
   */
  groupNorm: operator({ required: 1, attributes: { epsilon: number, groups: optional(integer) }, lower: groupNorm }),
  /** `x / (bias + alpha * m) ** beta`, where `m` is the mean square of the `size` channels around each element. */
  localResponseNorm: operator({ required: 1, attributes: respondingRules, lower: localResponseNorm }),
  /** Inputs: the tensor, and scale, bias, mean and variance along axis 1. */
  batchNorm: operator({ required: 5, attributes: { epsilon: number }, lower: batchNorm }),
  /** Over the axes from `axis` on. Inputs: the tensor, and optionally a scale and a bias. `centred: false` is RMS norm. */
  layerNorm: operator({
    required: 1,
    attributes: { axis: integer, epsilon: number, centred: flag },
    lower(plan, [x, scale, bias], { axis, epsilon, centred }) {
      const count = x.shape.length - resolveAxis(axis, x.shape.length);
      return scaleAndShift(plan, normalize(plan, x, count, epsilon, centred), scale, bias);
    },
  }),
};
