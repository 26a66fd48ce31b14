// Operators that only readers write, with `applyUnlisted`. They have no signatures, and are no part of `OperatorName`.

import { call, type Expression, invalidInput, literal, sameShape, select } from '@tensel/ops/internal';
import { ABSENT_SHAPE } from '../../graph.ts';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import type { Implementation } from '../operator.ts';
import { forest } from './forest.ts';
import { determinant, inverse } from './matrices.ts';
import { onHost } from './on-host.ts';
import { roiPool } from './roi-pool.ts';

/** To the 8 significant bits of a bfloat16, ties to even. No backend reinterprets bits, so the exponent is searched for. */
function roundToBfloat16(x: Expression): Expression {
  const size = call('smaller', call('abs', x), 2 ** 127);
  const power = [127, 64, 32, 16, 8, 4, 2, 1].reduce(
    (lower, step) => {
      const higher = call('mul', lower, 2 ** step);
      return select(call('lessEqual', higher, size), higher, lower);
    },
    literal(2 ** -126, 'f32'),
  );
  return call('mul', call('div', call('roundEven', call('mul', call('div', x, power), 128)), 128), power);
}

const hasValue = ({ shape }: TensorView): boolean => !sameShape(shape, ABSENT_SHAPE);

export const unlistedOperators = {
  forest: { lower: forest },
  determinant: onHost<unknown>(determinant),
  inverse: onHost<unknown>(inverse),
  roiPool: { staticInputs: [1], lower: roiPool },
  roundToBfloat16: {
    lower: (plan: Lowering, inputs: TensorView[]) => plan.compute('float32', inputs, roundToBfloat16),
  },
  hasValue: { lower: (plan: Lowering, [x]: TensorView[]) => plan.filled('bool', [], Number(hasValue(x))) },
  expectValue: {
    lower: (_plan: Lowering, [x]: TensorView[]) => (hasValue(x) ? x : invalidInput('the optional holds no value')),
  },
} satisfies Record<string, Implementation<never>>;

export type UnlistedName = keyof typeof unlistedOperators;
