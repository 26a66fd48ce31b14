// Quantised tensors: `value = (integer - zeroPoint) * scale`.

import { sliceAxis } from '@tensel/ir/internal';
import {
  call,
  convert,
  type DType,
  type Expression,
  formatShape,
  indicesTo,
  invalidInput,
  rangeOf,
  resolveAxis,
  sameShape,
  select,
  sizeOf,
  type Term,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { dataType, type Fields, integer, omissible, optional } from './attributes.ts';
import { integerConv, integerMatmul } from './byte-products.ts';
import { convolvingRules } from './conv.ts';
import { alongAxis } from './layout.ts';
import { multiplyingRules } from './matmul.ts';
import { operator } from './operator.ts';
import { reduce } from './reduction.ts';
import { repeatElements } from './resize.ts';

const granularityRules = {
  /** The axis along which scales and zero points differ, if they are a vector. Others broadcast. */
  axis: omissible(integer),
  /** With this, they have the tensor's rank, and each serves this many elements along the axis. */
  blockSize: optional(integer),
};
export type Granularity = Fields<typeof granularityRules>;

/** A scale or zero point, shaped to broadcast over `x`. */
function spread(plan: Lowering, parameter: TensorView, x: TensorView, { axis, blockSize }: Granularity): TensorView {
  if (sizeOf(parameter.shape) === 1) return plan.reshape(parameter, []);
  if (!blockSize && parameter.shape.length > 1) return parameter;
  const along = resolveAxis(axis, x.shape.length);
  const size = x.shape[along];
  if (!sameShape(parameter.shape, blockSize ? x.shape.with(along, Math.ceil(size / blockSize)) : [size])) {
    invalidInput(`scales of shape ${formatShape(parameter.shape)} do not fit shape ${formatShape(x.shape)}`);
  }
  if (!blockSize) return alongAxis(plan, parameter, along, x.shape.length);
  const counts = x.shape.map((_, each) => (each === along ? blockSize : 1));
  return sliceAxis(repeatElements(plan, parameter, counts), along, 0, size);
}

function dequantize(plan: Lowering, [x, ...parameters]: TensorView[], granularity: Granularity): TensorView {
  const [scale, zeroPoint] = parameters.map(
    (value) => value && plan.cast(spread(plan, value, x, granularity), 'float32'),
  );
  const real = plan.cast(x, 'float32');
  const centred = zeroPoint ? plan.map('sub', real, zeroPoint) : real;
  return scale ? plan.map('mul', centred, scale) : centred;
}

/** The nearest whole number, plus the zero point. NaN gives the lowest level, as in ONNX Runtime. */
function levelOf(steps: Expression, zeroPoint: Term, [lowest, highest]: readonly number[]): Expression {
  const whole = call('roundEven', steps);
  const level = zeroPoint === 0 ? whole : call('add', whole, zeroPoint);
  return convert(call('smaller', highest, call('larger', lowest, level)), 'i32');
}

export interface Rounding {
  readonly dtype: DType;
  readonly zeroPoint: number;
  readonly range: readonly number[];
}

/** `quantize` with its scale multiplied out. Inputs: pairs of a tensor and its factor, and optionally an offset for their sum. */
export function roundToLevels(plan: Lowering, inputs: TensorView[], { dtype, zeroPoint, range }: Rounding): TensorView {
  return plan.compute(dtype, inputs, (...operands) => {
    const addends = indicesTo(Math.ceil(operands.length / 2)).map((pair) => {
      const [x, factor] = operands.slice(2 * pair);
      return factor ? call('mul', convert(x, 'f32'), factor) : x;
    });
    return levelOf(
      addends.reduce((sum, addend) => call('add', sum, addend)),
      zeroPoint,
      range,
    );
  });
}

function quantize(
  plan: Lowering,
  [x, ...parameters]: TensorView[],
  attributes: Granularity & { dtype: DType },
): TensorView {
  const [scale, zeroPoint] = parameters.map((value) => value && spread(plan, value, x, attributes));
  const quotient = plan.map('div', plan.cast(x, 'float32'), plan.cast(scale, 'float32'));
  // The division has the scale's precision.
  const steps = plan.cast(quotient, scale.dtype);
  const range = rangeOf(attributes.dtype).map(Number);
  // One that the run computes is converted on the way, which saves a step.
  const shift = zeroPoint?.storage.constant ? plan.cast(zeroPoint, 'float32') : zeroPoint;
  const levels = plan.compute('int32', shift ? [steps, shift] : [steps], (value, zero) =>
    levelOf(convert(value, 'f32'), zero ? convert(zero, 'f32') : 0, range),
  );
  return { ...levels, dtype: attributes.dtype };
}

/** uint8 values, their scale and their zero point, for the range of `x` and 0. */
function quantizeToFit(plan: Lowering, [x]: TensorView[]): TensorView[] {
  const [least, most] = (['min', 'max'] as const).map((operation) =>
    plan.cast(plan.reshape(reduce(plan, x, indicesTo(x.shape.length), operation), []), 'float32'),
  );
  const scale = plan.compute('float32', [least, most], (min, max) => {
    const [low, high] = [call('min', min, 0), call('max', max, 0)];
    return select(call('equal', high, low), 1, call('div', call('sub', high, low), 255));
  });
  const zeroPoint = plan.compute('uint8', [least, scale], (min, step) =>
    levelOf(call('div', call('neg', call('min', min, 0)), step), 0, [0, 255]),
  );
  return [quantize(plan, [x, scale, zeroPoint], { axis: 0, dtype: 'uint8' }), scale, zeroPoint];
}

/** What is left of `x` after it has been quantised to fit a byte. */
export function roundToBytes(plan: Lowering, x: TensorView): TensorView {
  return dequantize(plan, quantizeToFit(plan, [x]), { axis: 0 });
}

export const quantizedOperators = {
  /** Inputs: the tensor, the scale, and optionally the zero point. Halves round to even, and results saturate. */
  quantize: operator({
    required: 2,
    attributes: { ...granularityRules, dtype: dataType },
    dtypes: (_inputs, { dtype }) => [dtype],
    lower: quantize,
  }),
  /** Results: uint8 values that span the tensor's range and 0, their scale and their zero point. */
  quantizeToFit: operator({ required: 1, dtypes: () => ['uint8', 'float32', 'uint8'], lower: quantizeToFit }),
  /** Inputs: the integers, and optionally the scale and the zero point. */
  dequantize: operator({
    required: 1,
    attributes: { ...granularityRules, dtype: optional(dataType) },
    dtypes: (_inputs, { dtype = 'float32' }) => [dtype],
    lower(plan, inputs, attributes) {
      const result = dequantize(plan, inputs, attributes);
      // Unlike a cast, this leaves it to the planner whether they are rounded to halves.
      return attributes.dtype === 'float16' ? { ...result, dtype: 'float16' } : result;
    },
  }),
  /** `matmul` of float32 tensors that hold whole numbers from -255 to 255, with an exact int32 result. */
  integerMatmul: operator({ required: 2, attributes: multiplyingRules, dtypes: () => ['int32'], lower: integerMatmul }),
  /** `conv` in the same way, with no bias. */
  integerConv: operator({ required: 2, attributes: convolvingRules, dtypes: () => ['int32'], lower: integerConv }),
};
