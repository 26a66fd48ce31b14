// A transposed convolution needs no primitive: the results at one phase of the stride are an ordinary convolution.

import { broadcastTo, copyStep, moveAxis, permute, type Step, sliceAxis } from '@tensel/ir/internal';
import { formatShape, indicesTo, invalidInput, type Shape, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { extend, type Fields, integers, optional, type Shared } from './attributes.ts';
import { channelsFirst, channelsLast, checkOperands, convolve, convolvingRules } from './conv.ts';
import { checkUnrolling, operator } from './operator.ts';
import { declaredAxes, spanOf, UNIT_AXIS, type WindowAxis } from './window.ts';

const ownTransposingRules = {
  /** Added to the end of each axis of the result. */
  outputPadding: optional(integers),
  /** The sizes of the result. Padding then follows from them, with an odd one before unless it is `same-upper`. */
  outputSizes: optional(integers),
};
export type TransposingRules = Shared<typeof ownTransposingRules>;
export const transposingRules = extend<typeof convolvingRules, TransposingRules>(convolvingRules, ownTransposingRules);
export type Transposing = Fields<typeof transposingRules>;

function transposedAxes(inputSizes: Shape, sizes: Shape, attributes: Transposing): WindowAxis[] {
  const { padding, outputPadding, outputSizes } = attributes;
  return declaredAxes(sizes, inputSizes.length, attributes).map((declared, axis) => {
    const full = (inputSizes[axis] - 1) * declared.stride + spanOf(declared) + (outputPadding?.[axis] ?? 0);
    const wanted =
      outputSizes?.[axis] ?? (typeof padding === 'string' ? inputSizes[axis] * declared.stride : undefined);
    const outputSize = wanted ?? full - declared.before - declared.after;
    if (outputSize < 0) invalidInput(`the padding leaves nothing of an input of size ${formatShape(inputSizes)}`);
    if (wanted === undefined) return { ...declared, outputSize };
    const total = Math.max(0, full - wanted);
    const before = padding === 'same-upper' ? Math.floor(total / 2) : Math.ceil(total / 2);
    return { ...declared, before, outputSize };
  });
}

/** `[inputs, outputs / groups, ...sizes]` as `[outputs, ...sizes, inputs / groups]`. */
function forwardWeights(plan: Lowering, weights: TensorView, groups: number): TensorView {
  const [inputs, groupOutputs, ...sizes] = weights.shape;
  const grouped = plan.reshape(weights, [groups, inputs / groups, groupOutputs, ...sizes]);
  return plan.reshape(moveAxis(grouped, 1, sizes.length + 2), [groups * groupOutputs, ...sizes, inputs / groups]);
}

/** Where windows tile the result exactly, all their taps are the columns of one pointwise convolution. */
function convolveTiles(
  plan: Lowering,
  x: TensorView,
  weights: TensorView,
  bias: TensorView | undefined,
  axes: WindowAxis[],
): TensorView {
  const [outputs, ...sizes] = weights.shape.slice(0, -1);
  const rank = axes.length;
  const inputs = weights.shape[1 + rank];
  const columns = sizeOf(sizes) * outputs;
  const tapWeights = plan.denseAs(moveAxis(weights, 0, rank), [columns, 1, inputs]);
  const tapBias = bias && plan.denseAs(broadcastTo(bias, [sizeOf(sizes), outputs]), [columns]);
  const pixels = sizeOf(x.shape.slice(0, -1));
  const taps = convolve(
    plan,
    plan.denseAs(x, [1, pixels, inputs]),
    tapWeights,
    tapBias,
    [{ ...UNIT_AXIS, outputSize: pixels }],
    1,
  );
  const tiles = plan.reshape(taps, [...x.shape.slice(0, -1), ...sizes, outputs]);
  const order = [0, ...indicesTo(rank).flatMap((axis) => [1 + axis, 1 + rank + axis]), 2 * rank + 1];
  return plan.reshape(permute(tiles, order), [x.shape[0], ...axes.map((axis) => axis.outputSize), outputs]);
}

function convolvePhases(
  plan: Lowering,
  x: TensorView,
  weights: TensorView,
  bias: TensorView | undefined,
  axes: WindowAxis[],
  groups: number,
): TensorView {
  const result = plan.allocate(x.dtype, [x.shape[0], ...axes.map((axis) => axis.outputSize), weights.shape[0]]);
  checkUnrolling(sizeOf(axes.map(({ stride, outputSize }) => Math.min(stride, outputSize))), 'phases of a stride');
  const copies: Step[] = [];
  const visit = (phaseWeights: TensorView, target: TensorView, phaseAxes: WindowAxis[]): void => {
    const axis = phaseAxes.length;
    if (axis === axes.length) {
      copies.push(copyStep(convolve(plan, x, phaseWeights, bias, phaseAxes, groups), target));
      return;
    }
    const { size, stride, dilation, before, outputSize } = axes[axis];
    for (let phase = 0; phase < Math.min(stride, outputSize); phase++) {
      // Result `phase + i * stride` takes input `i + (phase + before - tap * dilation) / stride` wherever that is whole.
      const taps = indicesTo(size).filter((tap) => (phase + before - tap * dilation) % stride === 0);
      const [last = 0, tapStep] = [taps.at(-1), taps.length > 1 ? taps[1] - taps[0] : stride];
      const count = Math.ceil((outputSize - phase) / stride);
      visit(
        sliceAxis(phaseWeights, 1 + axis, last, taps.length, -tapStep),
        sliceAxis(target, 1 + axis, phase, count, stride),
        [
          ...phaseAxes,
          {
            ...UNIT_AXIS,
            size: taps.length,
            dilation: (tapStep * dilation) / stride,
            before: (last * dilation - phase - before) / stride,
            outputSize: count,
          },
        ],
      );
    }
  };
  visit(weights, result, []);
  if (copies.length === 0) return plan.filled(x.dtype, result.shape, 0);
  plan.emitAll(copies);
  return result;
}

export function convTranspose(plan: Lowering, inputs: TensorView[], attributes: Transposing): TensorView {
  const [x, weights] = inputs;
  const { groups = 1 } = attributes;
  const bias = checkOperands(plan, inputs, groups, true);
  const axes = transposedAxes(x.shape.slice(2), weights.shape.slice(2), attributes);
  const input = plan.dense(channelsLast(x));
  const forward = forwardWeights(plan, plan.cast(weights, x.dtype), groups);
  const tilesExactly = axes.every(
    ({ size, stride, dilation, before, outputSize }, axis) =>
      size === stride && dilation === 1 && before === 0 && outputSize === x.shape[2 + axis] * stride,
  );
  return channelsFirst(
    tilesExactly && groups === 1
      ? convolveTiles(plan, input, forward, bias, axes)
      : convolvePhases(plan, input, forward, bias, axes, groups),
  );
}

export const convTransposeOperators = {
  /** Inputs: the tensor, weights `[inputs, outputs / groups, ...sizes]`, and optionally a bias. */
  convTranspose: operator({ required: 2, attributes: transposingRules, lower: convTranspose }),
};
