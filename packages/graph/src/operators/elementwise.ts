import { type ElementwiseName, elementwiseRows, resultDType, sharedDType } from '@tensel/ops/internal';
import { dataType } from './attributes.ts';
import { type Operator, operator } from './operator.ts';

function rowOperator(name: ElementwiseName): Operator {
  return {
    required: elementwiseRows[name].operands,
    dtypes: (inputs) => [resultDType(name, sharedDType(name, inputs))],
    lower: (plan, inputs) => plan.map(name, ...inputs),
  };
}

const rowNames = Object.keys(elementwiseRows) as ElementwiseName[];

export const elementwiseOperators = {
  ...(Object.fromEntries(rowNames.map((name) => [name, rowOperator(name)])) as Record<ElementwiseName, Operator>),

  identity: operator({ required: 1, lower: (_plan, [x]) => x }),

  /** Floats truncate towards 0 on their way to an integer. */
  cast: operator({
    required: 1,
    attributes: { to: dataType },
    dtypes: (_inputs, { to }) => [to],
    lower: (plan, [x], { to }) => plan.cast(x, to),
  }),
};
