// Operators on image planes, with the loose ranks and the window rules of the Caffe family of formats.

import { permute } from '@tensel/ir/internal';
import { formatShape, indicesTo, invalidInput, isFloat, MAX_RANK, sizeOf, TenselError } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import {
  boolean,
  choice,
  either,
  extend,
  type Fields,
  flag,
  integers,
  numbers,
  omissible,
  optional,
} from './attributes.ts';
import { channelsFirst, channelsLast } from './conv.ts';
import { convTranspose, type Transposing, transposingRules } from './conv-transpose.ts';
import { padAxis } from './joining.ts';
import { expectRank, inferShape } from './layout.ts';
import { operator } from './operator.ts';
import { averagePool, pool } from './pool.ts';
import { filteringRules, resizeAxes } from './resize.ts';
import { declaredAxes, spanOf, type WindowAxis } from './window.ts';

const clampedPoolingRules = {
  operation: choice('max', 'mean'),
  sizes: integers,
  strides: integers,
  /** What the result's sizes count as padding, both ends together. */
  totalPadding: integers,
  /** How far the first window starts before the input. `same` centres `ceil(size / stride)` windows. */
  before: either(integers, choice('same')),
  ceil: omissible(boolean),
  countPadding: omissible(boolean),
};
export type ClampedPooling = Fields<typeof clampedPoolingRules>;

function clampedPool(plan: Lowering, [x]: TensorView[], attributes: ClampedPooling): TensorView {
  const { operation, sizes, strides, totalPadding, before, ceil, countPadding } = attributes;
  expectRank(x, 4, 4);
  const axes = declaredAxes(sizes, 2, { strides }).map((declared, axis): WindowAxis => {
    const { size, stride } = declared;
    const input = x.shape[2 + axis];
    const padded = input + totalPadding[axis];
    if (totalPadding[axis] > 2 * (size + input) || (before !== 'same' && before[axis] > size + input)) {
      invalidInput(`the padding is out of all proportion to the window ${formatShape(sizes)} and the input`);
    }
    const steps = (ceil ? Math.ceil : Math.floor)(Math.max(0, padded - size) / stride);
    const outputSize = before === 'same' ? Math.ceil(padded / stride) : steps + 1;
    const lead = before === 'same' ? Math.max(0, (outputSize - 1) * stride + size - input) >> 1 : before[axis];
    // Taps past the far padding never count, so a vast window need cost nothing.
    return { ...declared, size: Math.min(size, input + 2 * lead), before: lead, after: lead, outputSize };
  });
  if (operation === 'mean') return averagePool(plan, x, axes, countPadding);

  // A window that lies wholly on the padding takes the nearest element.
  let extended = x;
  const reaching = axes.map((window, axis) => {
    const lead = Math.max(0, window.before - window.size + 1);
    const trail = Math.max(0, (window.outputSize - 1) * window.stride - window.before - x.shape[2 + axis] + 1);
    extended = padAxis(plan, extended, 2 + axis, lead, trail, 'edge');
    return { ...window, before: window.before - lead };
  });
  return pool(plan, extended, 'max', reaching);
}

function convTransposeTo(plan: Lowering, [x, weights, bias, given]: TensorView[], attributes: Transposing): TensorView {
  const outputSizes = plan.numbers(given);
  if (typeof attributes.padding === 'string') {
    return convTranspose(plan, [x, weights, bias], { ...attributes, outputSizes });
  }
  const axes = declaredAxes(weights.shape.slice(2), outputSizes.length, attributes);
  const after = axes.map(
    (window, axis) => (x.shape[2 + axis] - 1) * window.stride + spanOf(window) - window.before - outputSizes[axis],
  );
  const padding = [...axes.map((window) => window.before), ...after];
  return convTranspose(plan, [x, weights, bias], { ...attributes, padding, outputPadding: undefined });
}

const interpolatingRules = extend(filteringRules, {
  /** Depth, height and width, of which a tensor of lower rank takes height and width, or height alone. */
  sizes: optional(integers),
  /** The same, for when one of those sizes is 0. Positions still follow from the sizes. */
  scales: optional(numbers),
  /** The same again: how far apart the samples lie in the input, where that is not the ratio of the sizes. */
  steps: optional(numbers),
  channelsLast: flag,
});
export type Interpolating = Fields<typeof interpolatingRules>;

function interpolate(plan: Lowering, [x, given]: TensorView[], attributes: Interpolating): TensorView {
  expectRank(x, 2, 5);
  const rank = x.shape.length;
  const numbers = given && plan.numbers(given);
  const isWhole = numbers?.length === rank;
  const first = isWhole ? 0 : attributes.channelsLast ? 1 : 2;
  const spatial = (list: readonly number[] = [0, 0, 0]): number[] => list.slice(rank === 5 ? 0 : 1).slice(0, rank - 2);
  const stated = numbers ?? spatial(attributes.sizes);
  const scales = numbers
    ? isWhole && isFloat(given.dtype) && numbers
    : stated.includes(0) && spatial(attributes.scales);
  if (!isWhole && stated.length !== rank - 2) {
    invalidInput(`sizes ${formatShape(stated)} do not fit shape ${formatShape(x.shape)}`);
  }
  const axes = stated.map((size, index) => {
    const inSize = x.shape[first + index];
    const outSize = Math.trunc(scales ? Math.fround(scales[index] * inSize) : size);
    const step = spatial(attributes.steps)[index];
    const scale = scales === numbers ? size : step ? 1 / step : undefined;
    return { ...attributes, dialect: 'mnn' as const, axis: first + index, inSize, outSize, scale };
  });
  return resizeAxes(plan, x, axes);
}

function blocksOf(
  plan: Lowering,
  x: TensorView,
  sizes: TensorView,
  amounts: TensorView,
): [blocks: number[], pads: number[]] {
  const [blocks, pads] = [plan.numbers(sizes), plan.numbers(amounts)];
  expectRank(x, blocks.length + 1, Infinity);
  if (pads.length !== 2 * blocks.length || blocks.some((size) => size < 1)) {
    invalidInput(`blocks ${formatShape(blocks)} with padding ${formatShape(pads)} make no sense`);
  }
  return [blocks, pads];
}

function padSpatial(plan: Lowering, x: TensorView, pads: readonly number[]): TensorView {
  return indicesTo(pads.length / 2).reduce(
    (value, axis) => padAxis(plan, value, 1 + axis, pads[2 * axis], pads[2 * axis + 1]),
    x,
  );
}

function spaceToBatch(plan: Lowering, [x, sizes, amounts]: TensorView[]): TensorView {
  const [blocks, pads] = blocksOf(plan, x, sizes, amounts);
  const padded = padSpatial(plan, x, pads);
  const counts = blocks.map((size, axis) => padded.shape[1 + axis] / size);
  const rest = x.shape.slice(1 + blocks.length);
  const cut = [x.shape[0], ...blocks.flatMap((size, axis) => [counts[axis], size]), sizeOf(rest)];
  const axes = indicesTo(blocks.length);
  const order = [...axes.map((axis) => 2 + 2 * axis), 0, ...axes.map((axis) => 1 + 2 * axis), cut.length - 1];
  const moved = permute(plan.reshape(padded, inferShape(padded.shape, cut)), order);
  return plan.reshape(moved, [x.shape[0] * sizeOf(blocks), ...counts, ...rest]);
}

function batchToSpace(plan: Lowering, [x, sizes, amounts]: TensorView[]): TensorView {
  const [blocks, pads] = blocksOf(plan, x, sizes, amounts);
  const { length } = blocks;
  const [counts, rest] = [x.shape.slice(1, 1 + length), x.shape.slice(1 + length)];
  const cut = inferShape(x.shape, [...blocks, -1, ...counts, sizeOf(rest)]);
  const order = [length, ...indicesTo(length).flatMap((axis) => [length + 1 + axis, axis]), cut.length - 1];
  const shape = [cut[length], ...counts.map((count, axis) => count * blocks[axis]), ...rest];
  const crops = pads.map((amount) => -amount);
  return padSpatial(plan, plan.reshape(permute(plan.reshape(x, cut), order), shape), crops);
}

export const planeOperators = {
  /** Between `[batch, channels, ...sizes]` and `[batch, ...sizes, channels]`. Lower ranks stay as they are. */
  moveChannels: operator({
    required: 1,
    attributes: { to: choice('first', 'last') },
    lower: (_plan, [x], { to }) => (x.shape.length < 3 ? x : (to === 'first' ? channelsFirst : channelsLast)(x)),
  }),
  /** Inputs: the tensor, and the rank to give it by adding or dropping last axes of size 1. */
  fitRank: operator({
    required: 2,
    staticInputs: [1],
    lower(plan, [x, given]) {
      const rank = plan.number(given);
      if (rank > MAX_RANK) throw new TenselError('limit', `${rank} axes are past the limit of ${MAX_RANK}`);
      const shape = indicesTo(rank).map((axis) => x.shape[axis] ?? 1);
      return plan.reshape(x, shape);
    },
  }),
  /** Pools planes. A window larger than the padded input still gives one result, and `ceil` drops no window. */
  clampedPool: operator({ required: 1, attributes: clampedPoolingRules, lower: clampedPool }),
  /** Inputs: those of `convTranspose`, then the sizes of the result, from which the padding after it follows. */
  convTransposeTo: operator({ required: 2, attributes: transposingRules, staticInputs: [3], lower: convTransposeTo }),
  /**
   * A resize in float32 steps. Inputs: the tensor, and optionally its new spatial sizes, or else one number for each
   * axis: a size if it is an integer, and a scale if it is a float.
   */
  interpolate: operator({ required: 1, attributes: interpolatingRules, staticInputs: [1], lower: interpolate }),
  /** Inputs: `[batch, ...sizes, ...rest]`, a block size for each of the sizes, and the padding before and after each. */
  spaceToBatch: operator({ required: 3, staticInputs: [1, 2], lower: spaceToBatch }),
  /** The inverse of `spaceToBatch`, with crops for padding. */
  batchToSpace: operator({ required: 3, staticInputs: [1, 2], lower: batchToSpace }),
};
