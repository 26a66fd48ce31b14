// Resizing goes an axis at a time, with the sampler's tables of indices and weights.

import { sliceAxis } from '@tensel/ir/internal';
import {
  bytesOf,
  checkShape,
  formatShape,
  indicesTo,
  invalidInput,
  isFloat,
  rangeOf,
  sizeOf,
} from '@tensel/ops/internal';
import { type AxisTable, insideOf, type ResizeAxis, resizeFormula, resizeTable } from '@tensel/sampler/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { choice, extend, type Fields, flag, integers, number, optional, type Shared } from './attributes.ts';
import { gather } from './indexing.ts';
import { padAxis } from './joining.ts';
import { mapAxis, resolveAxes } from './layout.ts';
import { operator } from './operator.ts';
import { LONGEST_TABLE } from './positions.ts';
import { resizeBySteps } from './resize-by-steps.ts';

const rounding = choice('round-prefer-floor', 'round-prefer-ceil', 'floor', 'ceil');

const ownFilteringRules = {
  filter: choice('nearest', 'linear', 'cubic'),
  /** ONNX's coordinate transformation modes. Default `half-pixel`. */
  coordinates: optional(
    choice(
      'half-pixel',
      'half-pixel-symmetric',
      'pytorch-half-pixel',
      'tf-half-pixel-for-nn',
      'align-corners',
      'asymmetric',
      'tf-crop-and-resize',
    ),
  ),
  /** Default `round-prefer-floor`. */
  rounding: optional(rounding),
  /** Default −0.75. */
  cubicCoefficient: optional(number),
  excludeOutside: flag,
  antialias: flag,
};
export type FilteringRules = Shared<typeof ownFilteringRules>;
export const filteringRules: FilteringRules = ownFilteringRules;

const resizingRules = extend(filteringRules, {
  /**
   * Whose arithmetic to follow; default `onnx`. MNN steps through positions in float32, rounds to nearest by
   * adding 0.499, and takes a cubic's taps around the truncated position.
   */
  dialect: optional(choice('onnx', 'mnn')),
  /** The axes that scales, sizes and the region speak of. Default: all. */
  axes: optional(integers),
  /** Other than `stretch`, the default, sizes are bounds and the aspect ratio stays. */
  fit: optional(choice('stretch', 'not-larger', 'not-smaller')),
  /** Takes the place of `rounding` along the axes that shrink. */
  shrinkRounding: optional(rounding),
  /** The value outside the input under `tf-crop-and-resize`. Default 0. */
  extrapolation: optional(number),
});
export type Resizing = Fields<typeof resizingRules>;

export interface AxisResize extends ResizeAxis {
  axis: number;
}

export function resample(
  plan: Lowering,
  x: TensorView,
  axis: number,
  { taps, indices, weights }: AxisTable,
): TensorView {
  const shape = [indices.length / taps, taps];
  const table = [
    plan.constant({ dtype: 'int32', shape, data: indices }),
    plan.cast(plan.constant({ dtype: 'float32', shape, data: weights }), x.dtype === 'float64' ? x.dtype : 'float32'),
  ];
  return mapAxis(plan, x, axis, shape[0], (input, output) =>
    plan.emit({ kind: 'resample', inputs: [input, ...table], output }),
  );
}

/** Repeats each element `counts[axis]` times, with one copy for all axes. */
export function repeatElements(plan: Lowering, x: TensorView, counts: readonly number[]): TensorView {
  const spaced = {
    ...x,
    shape: x.shape.flatMap((size, axis) => [size, counts[axis]]),
    strides: x.strides.flatMap((stride) => [stride, 0]),
  };
  return plan.reshape(
    spaced,
    x.shape.map((size, axis) => size * counts[axis]),
  );
}

function pick(plan: Lowering, x: TensorView, axis: number, indices: Int32Array): TensorView {
  const [first, second = first + 1] = indices;
  const step = second - first;
  if (step > 0 && indices.every((index, place) => index === first + place * step)) {
    return sliceAxis(x, axis, first, indices.length, step);
  }
  return gather(plan, x, plan.constant({ dtype: 'int32', shape: [indices.length], data: indices }), axis);
}

export function resizeAxes(plan: Lowering, x: TensorView, axes: readonly AxisResize[], extrapolation = 0): TensorView {
  const shape = axes.reduce((sizes, { axis, outSize }) => sizes.with(axis, outSize), x.shape);
  checkShape(shape, bytesOf(x.storage.type));
  if (sizeOf(shape) === 0) return plan.filled(x.dtype, shape, 0);
  if (!isFloat(x.dtype) && axes.some(({ filter }) => filter !== 'nearest')) {
    const exact = resizeAxes(plan, plan.cast(x, 'float32'), axes, extrapolation);
    const [lowest, highest] = rangeOf(x.dtype).map(Number);
    return plan.cast(plan.map('clip', plan.map('roundEven', exact), lowest, highest), x.dtype);
  }

  const changes = ({ inSize, outSize, scale = 1, roi = [0, 1] }: AxisResize): boolean =>
    inSize !== outSize || scale !== 1 || roi[0] !== 0 || roi[1] !== 1;
  // Shrinking comes first. Then the innermost axis does, so that the largest pass runs along whole rows.
  const grows = ({ inSize, outSize }: AxisResize): number => Number(outSize > inSize);
  const ordered = axes.filter(changes).sort((a, b) => grows(a) - grows(b) || x.strides[a.axis] - x.strides[b.axis]);
  const repeats = shape.map(() => 1);
  let result = x;
  const insides = ordered.map((resizing) => {
    const { axis, inSize, outSize } = resizing;
    const formula = resizeFormula(resizing);
    if (outSize * formula.taps > LONGEST_TABLE) {
      result = resizeBySteps(plan, result, axis, outSize, formula);
      return insideOf(resizing);
    }
    const table = resizeTable(resizing);
    const factor = outSize / inSize;
    if (table.taps > 1) result = resample(plan, result, axis, table);
    else if (Number.isInteger(factor) && table.indices.every((index, place) => index === Math.floor(place / factor))) {
      repeats[axis] = factor;
    } else result = pick(plan, result, axis, table.indices);
    return table.inside;
  });
  return insides.reduce(
    (value, { start, end }, index) => {
      const { axis, outSize } = ordered[index];
      if (end - start === outSize) return value;
      return padAxis(plan, sliceAxis(value, axis, start, end - start), axis, start, outSize - end, extrapolation);
    },
    repeatElements(plan, result, repeats),
  );
}

function resize(plan: Lowering, [x, ...lists]: TensorView[], attributes: Resizing): TensorView {
  const { fit = 'stretch', extrapolation } = attributes;
  const axes = attributes.axes ? resolveAxes(attributes.axes, x.shape.length) : indicesTo(x.shape.length);
  let [scales, sizes, roi] = lists.map((list) => (list && sizeOf(list.shape) > 0 ? plan.numbers(list) : undefined));
  const given = sizes ?? scales ?? invalidInput('neither scales nor sizes are given');
  if (given.length !== axes.length || (roi && roi.length !== 2 * axes.length)) {
    invalidInput(`scales or sizes ${formatShape(given)} do not fit ${axes.length} axes`);
  }
  if (sizes && fit !== 'stretch') {
    const scale = (fit === 'not-larger' ? Math.min : Math.max)(...sizes.map((size, at) => size / x.shape[axes[at]]));
    scales = axes.map(() => scale);
    sizes = axes.map((axis) => Math.round(scale * x.shape[axis]));
  }
  const resizings = axes.map(
    (axis, index): AxisResize => ({
      ...attributes,
      axis,
      inSize: x.shape[axis],
      // Scales are float32, and so is their product in the frameworks: 0.7 of 10 is 7.
      outSize: sizes?.[index] ?? Math.floor(Math.fround(given[index] * x.shape[axis])),
      scale: scales?.[index],
      rounding: (scales && scales[index] < 1 && attributes.shrinkRounding) || attributes.rounding,
      roi: roi && [roi[index], roi[axes.length + index]],
    }),
  );
  return resizeAxes(plan, x, resizings, extrapolation);
}

export const resizeOperators = {
  /**
   * Inputs: the tensor, then scales, sizes, and a region (all starts, then all ends), each of which may be absent or
   * empty. Sizes default to the scaled ones, rounded down; scales, to the ratio of the sizes.
   */
  resize: operator({ required: 1, attributes: resizingRules, staticInputs: [1, 2, 3], lower: resize }),
};
