// Operators whose results are known at planning.
import { bytesOf, checkShape, type DType, invalidInput, sizeOf, wideArrayTypes } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { dataType, type Fields, number, optional } from './attributes.ts';
import { operator } from './operator.ts';

const countingRules = {
  dtype: optional(dataType),
};
export type Counting = Fields<typeof countingRules>;

const countingType = (_inputs: DType[], { dtype = 'int64' }: Counting): DType[] => [dtype];

function range(plan: Lowering, inputs: TensorView[]): TensorView {
  const [start, limit, step] = inputs.map((value) => plan.number(value));
  if (step === 0) invalidInput('the step of a range cannot be 0');
  const length = Math.max(0, Math.ceil((limit - start) / step));
  const { dtype, storage } = inputs[0];
  checkShape([length], bytesOf(storage.type));
  const [first] = plan.read(inputs[0]).data;
  const data = new wideArrayTypes[storage.type](length);
  for (let index = 0; index < length; index++) {
    data[index] = typeof first === 'bigint' ? first + BigInt(index) * BigInt(step) : start + index * step;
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
