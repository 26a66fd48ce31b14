// Tensors are `[batch, channels, ...sizes]` to the graph, and channels-last in memory.

import { broadcastTo, moveAxis, rearrange, sliceAxis } from '@tensel/ir/internal';
import { call, formatShape, indicesTo, invalidInput, operand, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { extend, type Fields, integer, optional } from './attributes.ts';
import { padAxis } from './joining.ts';
import { expectRank } from './layout.ts';
import { type ZeroPoints, zeroPointInputs } from './matmul.ts';
import { operator } from './operator.ts';
import { expectFloat } from './reduction.ts';
import { slidingRules, toWindow, UNIT_AXIS, type WindowAxis, windowAxes } from './window.ts';

export const convolvingRules = extend(slidingRules, {
  groups: optional(integer),
});
export type Convolving = Fields<typeof convolvingRules>;

export const channelsLast = (value: TensorView): TensorView => moveAxis(value, 1, value.shape.length - 1);
export const channelsFirst = (value: TensorView): TensorView => moveAxis(value, value.shape.length - 1, 1);

/** Past two axes, each tap along the first is a convolution of its own, with that axis as part of the batch. */
function convolveByTaps(
  plan: Lowering,
  x: TensorView,
  weights: TensorView,
  bias: TensorView | undefined,
  axes: WindowAxis[],
  groups: number,
  zeroPoints?: ZeroPoints,
): TensorView {
  const [{ size, stride, dilation, before, outputSize }, ...rest] = axes;
  const reach = (outputSize - 1) * stride + (size - 1) * dilation + 1;
  const padded = padAxis(plan, x, 1, before, reach - before - x.shape[1], zeroPoints?.[0]);
  const parts = indicesTo(size).map((tap) => {
    const planes = sliceAxis(padded, 1, tap * dilation, outputSize, stride);
    const input = plan.reshape(zeroPoints ? plan.narrow(planes) : planes, [
      x.shape[0] * outputSize,
      ...x.shape.slice(2),
    ]);
    const tapWeights = plan.reshape(sliceAxis(weights, 1, tap, 1), weights.shape.toSpliced(1, 1));
    return convolve(plan, input, tapWeights, tap === 0 ? bias : undefined, rest, groups, zeroPoints);
  });
  const sum = parts.reduce((a, b) => plan.map('add', a, b));
  return plan.reshape(sum, [x.shape[0], outputSize, ...sum.shape.slice(1)]);
}

/** A line as a plane of one row. */
function planar(plan: Lowering, value: TensorView): TensorView {
  return value.shape.length === 3 ? plan.reshape(value, value.shape.toSpliced(1, 0, 1)) : value;
}

/** Input, weights and result all have their channels last. */
export function convolve(
  plan: Lowering,
  x: TensorView,
  weights: TensorView,
  bias: TensorView | undefined,
  axes: WindowAxis[],
  groups: number,
  zeroPoints?: ZeroPoints,
): TensorView {
  const columns = weights.shape[0];
  const shape = x.shape.slice();
  shape[1 + axes.length] = columns;
  for (let axis = 0; axis < axes.length; axis++) shape[1 + axis] = axes[axis].outputSize;
  const size = sizeOf(shape);
  const dtype = zeroPoints ? 'int32' : x.dtype;
  if (size === 0 || sizeOf(x.shape) === 0 || sizeOf(weights.shape) === 0) {
    return bias ? broadcastTo(bias, shape) : plan.filled(dtype, shape, 0);
  }
  if (axes.length > 2) return convolveByTaps(plan, x, weights, bias, axes, groups, zeroPoints);

  const window = axes.length === 1 ? toWindow(UNIT_AXIS, axes[0]) : toWindow(axes[0], axes[1]);
  const result = plan.allocate(dtype, shape);
  const output = rearrange(result, [size / columns, columns], [columns, 1]);
  const { type } = output.storage;
  const epilogue = bias && {
    expression: call('add', operand(0, type), operand(1, type)),
    operands: [broadcastTo(bias, output.shape)],
  };
  plan.emit({
    kind: 'conv',
    window,
    groups,
    inputs: [plan.dense(planar(plan, x)), planar(plan, weights), ...zeroPointInputs(zeroPoints, columns)],
    output,
    epilogue,
  });
  return result;
}

/** Checks the operands against each other, and gives the bias as a dense vector. */
export function checkOperands(
  plan: Lowering,
  { 0: x, 1: weights, 2: bias }: TensorView[],
  groups: number,
  transposed: boolean,
  isOnBytes = false,
): TensorView | undefined {
  if (!isOnBytes) expectFloat(x);
  expectRank(weights, 3, Infinity, 'the tensor of weights');
  expectRank(x, weights.shape.length, weights.shape.length, 'the input');
  const whole = weights.shape[0];
  const grouped = weights.shape[1] * groups;
  if (x.shape[1] !== (transposed ? whole : grouped) || whole % groups !== 0) {
    invalidInput(
      `an input of shape ${formatShape(x.shape)} does not fit weights of shape ${formatShape(weights.shape)} in ${groups} group(s)`,
    );
  }
  return bias && plan.denseAs(plan.cast(bias, x.dtype), [transposed ? grouped : whole]);
}

export function conv(
  plan: Lowering,
  inputs: TensorView[],
  attributes: Convolving,
  zeroPoints?: ZeroPoints,
): TensorView {
  const { 0: x, 1: weights } = inputs;
  const { groups = 1 } = attributes;
  const bias = checkOperands(plan, inputs, groups, false, zeroPoints !== undefined);
  const axes = windowAxes(x.shape.slice(2), weights.shape.slice(2), attributes);
  let taps = zeroPoints ? weights : plan.cast(weights, x.dtype);
  // A wide dilation, as in atrous pyramids, may have outer taps that never reach the input.
  for (let index = 0; index < axes.length; index++) {
    const { size, stride, dilation, before, outputSize } = axes[index];
    if (dilation === 1) continue;
    const first = Math.max(0, Math.ceil((before - (outputSize - 1) * stride) / dilation));
    const count = Math.min(size, Math.ceil((x.shape[2 + index] + before) / dilation)) - first;
    if (count < 1) continue;
    taps = sliceAxis(taps, 2 + index, first, count);
    axes[index] = { ...axes[index], size: count, before: before - first * dilation };
  }
  return channelsFirst(convolve(plan, channelsLast(x), channelsLast(taps), bias, axes, groups, zeroPoints));
}

export const convOperators = {
  /** Inputs: the tensor, weights `[outputs, inputs / groups, ...sizes]`, and optionally a bias. */
  conv: operator({ required: 2, attributes: convolvingRules, lower: conv }),
};
