// Operators that only look at their input in another way.

import { broadcastTo, invertOrder, memoryOrder, moveAxis, permute, sliceAxis } from '@tensel/ir/internal';
import {
  broadcastShapes,
  bytesOf,
  checkShape,
  formatShape,
  indicesTo,
  invalidInput,
  resolveAxis,
  type Shape,
  sizeOf,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { type Fields, flag, integer } from './attributes.ts';
import { operator } from './operator.ts';

export function resolveAxes(axes: readonly number[], rank: number): number[] {
  const resolved = axes.map((axis) => resolveAxis(axis, rank));
  if (new Set(resolved).size < resolved.length) invalidInput(`axes ${formatShape(axes)} name one axis twice`);
  return resolved;
}

export function expectRank(value: TensorView, lowest: number, highest: number, label = 'the input'): void {
  const rank = value.shape.length;
  if (rank >= lowest && rank <= highest) return;
  const expected = lowest === highest ? lowest : `${lowest} ${highest === Infinity ? 'or more' : `to ${highest}`}`;
  invalidInput(`${label} has shape ${formatShape(value.shape)}, but needs ${expected} axes`);
}

/** `[outer, size, inner]` for the axes from `from` up to but excluding `to`. */
export function splitAround(shape: Shape, from: number, to = from + 1): number[] {
  return [sizeOf(shape.slice(0, from)), sizeOf(shape.slice(from, to)), sizeOf(shape.slice(to))];
}

/** Runs a primitive from `[outer, size, inner]` to `[outer, count, inner]` along an axis, keeping the memory order. */
export function mapAxis(
  plan: Lowering,
  x: TensorView,
  axis: number,
  count: number,
  emit: (input: TensorView, output: TensorView) => void,
): TensorView {
  const order = memoryOrder(x);
  const stored = permute(x, order);
  const place = order.indexOf(axis);
  const [outer, size, inner] = splitAround(stored.shape, place);
  const output = plan.allocate(x.dtype, [outer, count, inner]);
  emit(plan.denseAs(stored, [outer, size, inner]), output);
  return permute(plan.reshape(output, stored.shape.with(place, count)), invertOrder(order));
}

/** Sums and products of narrow integers are taken in 32 bits, so they have to be wrapped back. */
export function wrapped(plan: Lowering, value: TensorView): TensorView {
  return value.storage.type === 'i32' ? plan.cast({ ...value, dtype: 'int32' }, value.dtype) : value;
}

/** A vector shaped so that it broadcasts along one axis of a tensor of this rank. */
export function alongAxis(plan: Lowering, vector: TensorView, axis: number, rank: number): TensorView {
  return plan.reshape(
    vector,
    indicesTo(rank - axis).map((index) => (index === 0 ? sizeOf(vector.shape) : 1)),
  );
}

/** Adds axes of size 1 at the end, so that the value's first axis broadcasts along `axis` of a tensor of this rank. */
export function alignAt(plan: Lowering, value: TensorView, axis: number, rank: number): TensorView {
  if (sizeOf(value.shape) === 1) return plan.reshape(value, []);
  const added = indicesTo(rank - resolveAxis(axis, rank) - value.shape.length).map(() => 1);
  return plan.reshape(value, [...value.shape, ...added]);
}

export function expand(value: TensorView, shape: Shape): TensorView {
  checkShape(shape, bytesOf(value.storage.type));
  return broadcastTo(value, shape);
}

/** The elements at one index of an axis, without that axis. The caller keeps the index in range. */
export function sliceAt(plan: Lowering, value: TensorView, index: number, axis = 0): TensorView {
  return plan.reshape(sliceAxis(value, axis, index, 1), value.shape.toSpliced(axis, 1));
}

/** Python's `value[start:end:step]` along one axis. */
export function sliceRange(value: TensorView, axis: number, start: number, end: number, step = 1): TensorView {
  if (step === 0) invalidInput('the step of a slice cannot be 0');
  const size = value.shape[axis];
  const clamp = (index: number, lowest: number): number =>
    Math.min(Math.max(index < 0 ? index + size : index, lowest), step > 0 ? size : size - 1);
  const first = clamp(start, 0);
  const count = Math.max(0, Math.ceil((clamp(end, step > 0 ? 0 : -1) - first) / step));
  return sliceAxis(value, axis, first, count, step);
}

/** Fills in the one size that may be -1. */
export function inferShape(from: Shape, wanted: Shape, infersZero = false): number[] {
  const known = sizeOf(wanted.filter((size) => size !== -1)) || Number(infersZero);
  const shape = wanted.map((size) => (size === -1 ? sizeOf(from) / known : size));
  const isSound = shape.every((size) => Number.isInteger(size) && size >= 0) && sizeOf(shape) === sizeOf(from);
  if (!isSound || wanted.indexOf(-1) !== wanted.lastIndexOf(-1)) {
    invalidInput(`shape ${formatShape(from)} cannot be reshaped to ${formatShape(wanted)}`);
  }
  return shape;
}

const reshapingRules = {
  zeroKeeps: flag,
  /** Where another size is 0, and so any would fit, -1 stands for 0. */
  infersZero: flag,
};

/** The shape that `reshape` makes of a list of sizes. */
export function reshaped(
  from: Shape,
  sizes: Shape,
  { zeroKeeps, infersZero }: Fields<typeof reshapingRules>,
): number[] {
  const wanted = sizes.map((size, axis) => (size === 0 && zeroKeeps ? from[axis] : size));
  return inferShape(from, wanted, infersZero);
}

function slice(plan: Lowering, [x, ...bounds]: TensorView[]): TensorView {
  const [starts, ends, axes = indicesTo(starts.length), steps = starts.map(() => 1)] = bounds.map(
    (value) => value && plan.numbers(value),
  );
  if ([ends, axes, steps].some((list) => list.length !== starts.length)) {
    invalidInput('the starts, ends, axes and steps of a slice differ in length');
  }
  return resolveAxes(axes, x.shape.length).reduce(
    (value, axis, index) => sliceRange(value, axis, starts[index], ends[index], steps[index]),
    x,
  );
}

function squeeze(plan: Lowering, [x, axes]: TensorView[]): TensorView {
  const dropped = axes && resolveAxes(plan.numbers(axes), x.shape.length);
  if (dropped?.some((axis) => x.shape[axis] !== 1)) {
    invalidInput(`axes ${formatShape(dropped)} of shape ${formatShape(x.shape)} are not all of size 1`);
  }
  return plan.reshape(
    x,
    x.shape.filter((size, axis) => (dropped ? !dropped.includes(axis) : size !== 1)),
  );
}

function unsqueeze(plan: Lowering, [x, axes]: TensorView[]): TensorView {
  const added = plan.numbers(axes);
  const shape = [...x.shape];
  for (const axis of resolveAxes(added, shape.length + added.length).sort((a, b) => a - b)) shape.splice(axis, 0, 1);
  return plan.reshape(x, shape);
}

function transpose(plan: Lowering, [x, order]: TensorView[]): TensorView {
  const rank = x.shape.length;
  const axes = order ? plan.numbers(order) : indicesTo(rank).reverse();
  if (axes.length !== rank) invalidInput(`order ${formatShape(axes)} does not fit shape ${formatShape(x.shape)}`);
  return permute(x, resolveAxes(axes, rank));
}

const blockRules = {
  blockSize: integer,
  /** Whether the channel axis holds `[y, x, channel]`, the default, or `[channel, y, x]`. */
  channelsFirst: flag,
};
export type Blocks = Fields<typeof blockRules>;

const FEWEST_FEATURES = 8;

function depthToSpace(plan: Lowering, [x]: TensorView[], { blockSize: block, channelsFirst }: Blocks): TensorView {
  expectRank(x, 4, 4);
  const [batch, depth, height, width] = x.shape;
  const channels = depth / block ** 2;
  if (!Number.isInteger(channels)) invalidInput(`${depth} channels do not divide into blocks of ${block} by ${block}`);
  const blocks = channelsFirst
    ? permute(plan.reshape(x, [batch, channels, block, block, height, width]), [0, 1, 4, 2, 5, 3])
    : permute(plan.reshape(x, [batch, block, block, channels, height, width]), [0, 3, 4, 1, 5, 2]);
  // Many channels are features for a further convolution, which would otherwise copy them once more.
  if (channels >= FEWEST_FEATURES && x.strides[1] === 1) {
    return moveAxis(plan.denseAs(moveAxis(blocks, 1, 5), [batch, height * block, width * block, channels]), 3, 1);
  }
  return plan.reshape(blocks, [batch, channels, height * block, width * block]);
}

function spaceToDepth(plan: Lowering, [x]: TensorView[], { blockSize: block, channelsFirst }: Blocks): TensorView {
  expectRank(x, 4, 4);
  const [batch, channels, height, width] = x.shape;
  if (height % block !== 0 || width % block !== 0)
    invalidInput(`${height} by ${width} pixels do not divide into blocks of ${block}`);
  const blocks = plan.reshape(x, [batch, channels, height / block, block, width / block, block]);
  const order = channelsFirst ? [0, 1, 3, 5, 2, 4] : [0, 3, 5, 1, 2, 4];
  return plan.reshape(permute(blocks, order), [batch, channels * block ** 2, height / block, width / block]);
}

export const layoutOperators = {
  /** Inputs: the tensor and its new shape, in which one size may be -1. With `zeroKeeps`, 0 keeps the input's size. */
  reshape: operator({
    required: 2,
    attributes: reshapingRules,
    staticInputs: [1],
    lower: (plan, [x, shape], attributes) => plan.reshape(x, reshaped(x.shape, plan.numbers(shape), attributes)),
  }),
  /** A matrix whose columns are the axes from `axis` on. */
  flatten: operator({
    required: 1,
    attributes: { axis: integer },
    lower(plan, [x], { axis }) {
      const cut = axis === x.shape.length ? axis : resolveAxis(axis, x.shape.length);
      return plan.reshape(x, splitAround(x.shape, 0, cut).slice(1));
    },
  }),
  /** Inputs: the tensor, and the axes to drop; by default all of size 1. */
  squeeze: operator({ required: 1, staticInputs: [1], lower: squeeze }),
  /** Inputs: the tensor, and the new axes' places in the result. */
  unsqueeze: operator({ required: 2, staticInputs: [1], lower: unsqueeze }),
  /** Inputs: the tensor, and the order of its axes; by default reversed. */
  transpose: operator({ required: 1, staticInputs: [1], lower: transpose }),
  moveAxis: operator({
    required: 1,
    attributes: { from: integer, to: integer },
    lower: (_plan, [x], { from, to }) =>
      moveAxis(x, resolveAxis(from, x.shape.length), resolveAxis(to, x.shape.length)),
  }),
  /** Inputs: the tensor, and another one along whose axes, from `axis` on, it is to broadcast. */
  alignWith: operator({
    required: 2,
    attributes: { axis: integer },
    lower: (plan, [x, other], { axis }) => alignAt(plan, x, axis, other.shape.length),
  }),
  /** Inputs: the tensor, starts, ends, and optionally axes and steps. Bounds count from the end if negative, and clamp. */
  slice: operator({ required: 3, staticInputs: [1, 2, 3, 4], lower: slice }),
  /** Inputs: the tensor, and a shape to broadcast it with. */
  expand: operator({
    required: 2,
    staticInputs: [1],
    lower: (plan, [x, shape]) => expand(x, broadcastShapes([x.shape, plan.numbers(shape)])),
  }),
  depthToSpace: operator({ required: 1, attributes: blockRules, lower: depthToSpace }),
  spaceToDepth: operator({ required: 1, attributes: blockRules, lower: spaceToDepth }),
};
