import { resolveAxis } from '@tensel/ops/internal';
import type { Lowering, Value } from '../plan/lowering.ts';
import { alongAxis, expectRank } from './layout.ts';
import { operator } from './operator.ts';
import { mapRows } from './reduction.ts';

/** Brings the last `count` axes to a mean square of 1 and, if `centred`, a mean of 0. */
export function normalize(plan: Lowering, x: Value, count: number, epsilon: number, centred = true): Value {
  return mapRows(plan, x, count, (input, output) =>
    plan.emit({ kind: 'norm', centred, epsilon, inputs: [input], output }),
  );
}

export function scaleAndShift(plan: Lowering, x: Value, scale?: Value, shift?: Value): Value {
  const scaled = scale ? plan.map('mul', x, plan.cast(scale, x.dtype)) : x;
  return shift ? plan.map('add', scaled, plan.cast(shift, x.dtype)) : scaled;
}

function batchNorm(plan: Lowering, [x, ...parameters]: Value[], { epsilon }: { epsilon: number }): Value {
  expectRank(x, 1, Infinity, 'the input');
  const rank = x.shape.length;
  const [scale, bias, mean, variance] = parameters.map((value) =>
    alongAxis(plan, plan.cast(value, x.dtype), Math.min(1, rank - 1), rank),
  );
  const factor = plan.map('mul', scale, plan.map('rsqrt', plan.map('add', variance, epsilon)));
  return scaleAndShift(plan, plan.map('sub', x, mean), factor, bias);
}

export const normOperators = {
  /** Inputs: the tensor, and scale, bias, mean and variance along axis 1. */
  batchNorm: operator<{ epsilon: number }>({ required: 5, lower: batchNorm }),
  /** Over the axes from `axis` on. Inputs: the tensor, and optionally a scale and a bias. `centred: false` is RMS norm. */
  layerNorm: operator<{ axis: number; epsilon: number; centred?: boolean }>({
    required: 1,
    lower(plan, [x, scale, bias], { axis, epsilon, centred }) {
      const count = x.shape.length - resolveAxis(axis, x.shape.length);
      return scaleAndShift(plan, normalize(plan, x, count, epsilon, centred), scale, bias);
    },
  }),
};
