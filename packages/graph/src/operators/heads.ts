// A transformer's tensors are `[batch, heads, tokens, size]`, or `[batch, tokens, heads * size]` between its layers.

import { broadcastTo, moveAxis } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { expectRank, inferShape } from './layout.ts';

/** With the heads as an axis, unless they are one already. */
export function splitHeads(plan: Lowering, x: TensorView, heads = 0): TensorView {
  expectRank(x, 3, 4, 'an operand');
  if (x.shape.length === 4) return x;
  return moveAxis(plan.reshape(x, [x.shape[0], x.shape[1], ...inferShape([x.shape[2]], [heads, -1])]), 2, 1);
}

export function joinHeads(plan: Lowering, x: TensorView): TensorView {
  const [batch, heads, tokens, size] = x.shape;
  return plan.reshape(moveAxis(x, 1, 2), [batch, tokens, heads * size]);
}

/** One int32 for each sequence of a batch, from as many or from one. */
export function perSequence(plan: Lowering, numbers: TensorView, batch: number): TensorView {
  return broadcastTo(plan.reshape(plan.cast(numbers, 'int32'), [sizeOf(numbers.shape)]), [batch]);
}
