// Operators that need each window's elements themselves (im2col), or where they lie.

import { sliceAxis } from '@tensel/ir/internal';
import { denseStrides, invalidInput, isFloat, type Shape, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { type Convolving, channelsFirst, checkOperands, conv } from '../conv.ts';
import { gatherElements, scatter } from '../indexing.ts';
import { padAxis } from '../joining.ts';
import { expand, expectRank, sliceAt } from '../layout.ts';
import { transposed } from '../matmul.ts';
import type { Implementations } from '../operator.ts';
import { type Pooling, poolAxes } from '../pool.ts';
import { positionsAlong } from '../positions.ts';
import { reduce } from '../reduction.ts';
import { type Sliding, spanOf, type WindowAxis, windowAxes } from '../window.ts';
import { samplePoints } from './grid-sample.ts';
import type { im2colSignatures } from './signatures/im2col.ts';

/** `[batch, channels, ...sizes]` as `[batch, channels, taps, windows]`, with `fill` past the edges. */
function im2col(plan: Lowering, x: TensorView, axes: readonly WindowAxis[], fill: number): TensorView {
  const padded = axes.reduce((value, window, axis) => {
    const after = (window.outputSize - 1) * window.stride + spanOf(window) - window.before - x.shape[2 + axis];
    return padAxis(plan, value, 2 + axis, window.before, after, fill);
  }, x);
  const leading = x.shape.slice(0, 2);
  const [taps, windows] = [axes.map(({ size }) => size), axes.map(({ outputSize }) => outputSize)];
  const strides = (['dilation', 'stride'] as const).flatMap((step) =>
    axes.map((window, axis) => window[step] * padded.strides[2 + axis]),
  );
  const view = {
    ...padded,
    shape: [...leading, ...taps, ...windows],
    strides: [...padded.strides.slice(0, 2), ...strides],
  };
  return plan.reshape(view, [...leading, sizeOf(taps), sizeOf(windows)]);
}

/** For each tap of each window, its place among the `sizes`, or `fill`. */
function tapPlaces(
  plan: Lowering,
  sizes: Shape,
  axes: readonly WindowAxis[],
  fill: number,
  columnMajor = false,
): TensorView {
  const places = positionsAlong(plan, [sizeOf(sizes)], 0);
  const strides = columnMajor ? denseStrides(sizes.toReversed()).reverse() : denseStrides(sizes);
  return im2col(plan, { ...places, shape: [1, 1, ...sizes], strides: [0, 0, ...strides] }, axes, fill);
}

function maxPoolIndices(
  plan: Lowering,
  [x]: TensorView[],
  attributes: Pooling & { columnMajor?: boolean },
): TensorView {
  const axes = poolAxes(x, attributes);
  const [batch, channels, ...sizes] = x.shape;
  const windows = im2col(plan, isFloat(x.dtype) ? x : plan.cast(x, 'float32'), axes, -Infinity);
  const places = tapPlaces(plan, sizes, axes, -1, attributes.columnMajor);
  const placeOfBest = (values: TensorView): TensorView =>
    gatherElements(plan, expand(places, values.shape), reduce(plan, values, [2], 'argMax'), 2);
  const found = placeOfBest(windows);
  // Padding ties with a window that is all -Infinity. Its first tap inside then counts.
  const best = axes.some(({ before }) => before > 0)
    ? plan.map('where', plan.map('less', found, 0), placeOfBest(plan.map('min', places, 0)), found)
    : found;
  const planes = plan.reshape(positionsAlong(plan, [batch * channels], 0), [batch, channels, 1, 1]);
  const indices = plan.map('add', best, plan.map('mul', planes, plan.filled('int32', [], sizeOf(sizes))));
  return plan.reshape(indices, [batch, channels, ...axes.map(({ outputSize }) => outputSize)]);
}

function col2im(plan: Lowering, [x, ...lists]: TensorView[], sliding: Sliding): TensorView {
  expectRank(x, 3, 3);
  const [sizes, blockSizes] = lists.map((list) => plan.numbers(list));
  const pixels = sizeOf(sizes);
  const axes = windowAxes(sizes, blockSizes, sliding);
  const [taps, windows] = [sizeOf(blockSizes), sizeOf(axes.map(({ outputSize }) => outputSize))];
  const [batch, channels] = [x.shape[0], x.shape[1] / taps];
  if (!Number.isInteger(channels) || x.shape[2] !== windows) invalidInput(`${windows} blocks of ${taps} are expected`);
  // Taps on the padding go to a spare last row.
  const places = tapPlaces(plan, sizes, axes, pixels);
  const planes = batch * channels;
  const updates = transposed(plan.reshape(x, [planes, taps * windows]));
  const zeros = plan.filled(x.dtype, [pixels + 1, planes], 0);
  const sums = scatter(plan, zeros, plan.reshape(places, [taps * windows]), [planes], updates, 'sum');
  return plan.reshape(transposed(sliceAxis(sums, 0, 0, pixels)), [batch, channels, ...sizes]);
}

function deformConv(
  plan: Lowering,
  inputs: TensorView[],
  attributes: Convolving & { offsetGroups?: number },
): TensorView {
  const [x, weights, offsets, bias, mask] = inputs;
  const { groups = 1, offsetGroups = 1 } = attributes;
  checkOperands(plan, [x, weights, bias], groups, false);
  const [batch, channels, ...sizes] = x.shape;
  const axes = windowAxes(sizes, weights.shape.slice(2), attributes);
  const [taps, windows] = [weights.shape.slice(2), axes.map(({ outputSize }) => outputSize)];
  const [images, rank] = [batch * offsetGroups, sizes.length];
  const points = [images, ...taps, ...windows];
  const shifts = plan.reshape(offsets, points.toSpliced(1 + rank, 0, rank));
  const positions = axes.map(({ stride, dilation, before }, axis) => {
    const [tap, window] = [1, 1 + rank].map((first) => plan.cast(positionsAlong(plan, points, first + axis), x.dtype));
    const regular = plan.map('add', plan.map('mul', tap, dilation), plan.map('affine', window, stride, -before));
    return plan.map('add', regular, sliceAt(plan, shifts, axis, 1 + rank));
  });
  const planes = plan.reshape(x, [images, channels / offsetGroups, ...sizes]);
  const sampling = { filter: 'linear', addressing: 'clamp' } as const;
  const samples = samplePoints(plan, planes, positionsAlong(plan, points, 0), positions, sampling);
  const weighted = channelsFirst(mask ? plan.map('mul', samples, plan.reshape(mask, [...points, 1])) : samples);
  // Each window's samples become the channels of a pointwise convolution.
  const columns = plan.reshape(weighted, [batch, channels * sizeOf(taps), sizeOf(windows)]);
  const flat = plan.reshape(weights, [weights.shape[0], sizeOf(weights.shape.slice(1)), 1]);
  return plan.reshape(conv(plan, [columns, flat, bias], { groups }), [batch, weights.shape[0], ...windows]);
}

export const im2colOperators: Implementations<typeof im2colSignatures> = {
  deformConv: { lower: deformConv },
  maxPoolIndices: { lower: maxPoolIndices },
  unfold: {
    staticInputs: [1, 2],
    lower(plan, [x, sizes, strides], sliding) {
      const axes = windowAxes(x.shape.slice(2), plan.numbers(sizes), { ...sliding, strides: plan.numbers(strides) });
      return im2col(plan, x, axes, 0);
    },
  },
  fold: { staticInputs: [1, 2], lower: col2im },
};
