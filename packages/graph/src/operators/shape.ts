// Operators whose results follow from shapes and known values alone.
import {
  bytesOf,
  call,
  checkShape,
  convert,
  type DType,
  invalidInput,
  isFloat,
  sizeOf,
  wideArrayTypes,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { dataType, type Fields, number, optional } from './attributes.ts';
import { operator } from './operator.ts';
import { countTo, LONGEST_TABLE } from './positions.ts';

const countingRules = {
  dtype: optional(dataType),
};
export type Counting = Fields<typeof countingRules>;

const countingType = (_inputs: DType[], { dtype = 'int64' }: Counting): DType[] => [dtype];

/** Sums of floats are taken in float64, so that each element is rounded once. */
function rangeBySteps(plan: Lowering, start: TensorView, step: number, length: number): TensorView {
  const { dtype, storage } = start;
  const exact = isFloat(dtype) || !Number.isInteger(step) ? 'float64' : dtype;
  const operands = [countTo(plan, length), plan.reshape(plan.cast(start, exact), []), plan.filled(exact, [], step)];
  return plan.compute(dtype, operands, (index, first, distance) =>
    convert(call('add', first, call('mul', convert(index, first.type), distance)), storage.type),
  );
}

function range(plan: Lowering, inputs: TensorView[]): TensorView {
  const [start, limit, step] = inputs.map((value) => plan.number(value));
  if (step === 0) invalidInput('the step of a range cannot be 0');
  const length = Math.max(0, Math.ceil((limit - start) / step));
  const { dtype, storage } = inputs[0];
  checkShape([length], bytesOf(storage.type));
  if (length > LONGEST_TABLE) return rangeBySteps(plan, inputs[0], step, length);
  const [first] = plan.read(inputs[0]).data;
  const data = new wideArrayTypes[storage.type](length);
  if (typeof first === 'bigint' && Math.min(start, limit) >= 0 && Math.max(start, limit) < 2 ** 31) {
    // Positions need only their low words, and no bigint for each.
    const words = new Int32Array(data.buffer);
    for (let index = 0; index < length; index++) words[2 * index] = start + index * step;
  } else if (typeof first === 'bigint') {
    const distance = BigInt(step);
    for (let index = 0, value = first; index < length; index++, value += distance) data[index] = value;
  } else {
    for (let index = 0; index < length; index++) data[index] = start + index * step;
  }
  return plan.constant({ dtype, shape: [length], data });
}

export const shapeOperators = {
  /** `start` and `end` pick some of the sizes, as in `Array.prototype.slice`. */
  shape: operator({
    required: 1,
    attributes: { ...countingRules, start: optional(number), end: optional(number) },
    dtypes: countingType,
    lower: (plan, [x], { dtype = 'int64', start, end }) => plan.vector(dtype, x.shape.slice(start, end)),
  }),
  size: operator({
    required: 1,
    attributes: countingRules,
    dtypes: countingType,
    lower: (plan, [x], { dtype = 'int64' }) => plan.filled(dtype, [], sizeOf(x.shape)),
  }),
  rank: operator({
    required: 1,
    attributes: countingRules,
    dtypes: countingType,
    lower: (plan, [x], { dtype = 'int64' }) => plan.filled(dtype, [], x.shape.length),
  }),
  /** Inputs: start, limit, step. */
  range: operator({ required: 3, staticInputs: [0, 1, 2], lower: range }),
};
