// Rotary position embedding (RoPE).

import { broadcastTo, reverseAxis, sliceAxis } from '@tensel/ir/internal';
import { broadcastShapes, invalidInput } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { type Fields, flag, integer, optional } from './attributes.ts';
import { joinHeads, splitHeads } from './heads.ts';
import { gather } from './indexing.ts';
import { concat } from './joining.ts';
import { alongAxis, expectRank } from './layout.ts';
import { operator } from './operator.ts';

const rotatingRules = {
  /** Needed where the heads are not yet an axis, unless all their features rotate. */
  heads: optional(integer),
  /** How many of a head's features rotate. Default: two for each column of the cosines. */
  size: optional(integer),
  /** Whether pairs are neighbours, and not a half apart. */
  interleaved: flag,
};
export type Rotating = Fields<typeof rotatingRules>;

/** `x * cos + partner * sin`, where a pair's first element has the negated second as its partner. The pairs lie along `axis`. */
function rotatePairs(plan: Lowering, x: TensorView, cos: TensorView, sin: TensorView, axis: number): TensorView {
  const signs = alongAxis(plan, plan.vector(x.dtype, [-1, 1]), axis, x.shape.length);
  const partners = plan.map('mul', reverseAxis(x, axis), signs);
  return plan.map('add', plan.map('mul', x, cos), plan.map('mul', partners, sin));
}

/** Inputs: the tensor, whose last axis is even, then cosines and sines that broadcast with it. Pairs lie half that axis apart. */
export function rotateHalves(plan: Lowering, operands: TensorView[]): TensorView {
  const shape = broadcastShapes(operands.map((operand) => operand.shape));
  const last = shape.length - 1;
  const [x, cos, sin] = operands.map((operand) =>
    plan.reshape(broadcastTo(operand, shape), shape.toSpliced(last, 1, 2, shape[last] / 2)),
  );
  return plan.reshape(rotatePairs(plan, x, cos, sin, last), shape);
}

function rotate(plan: Lowering, [given, cosines, sines, places]: TensorView[], attributes: Rotating): TensorView {
  expectRank(cosines, 2, Infinity, 'the cosines');
  const size = attributes.size || 2 * (cosines.shape.at(-1) as number);
  const wholeHeads = attributes.size || given.shape[2] % size !== 0 ? undefined : given.shape[2] / size;
  const x = splitHeads(plan, given, attributes.heads || wholeHeads);
  if (size % 2 !== 0 || size > x.shape[3]) invalidInput(`${size} of ${x.shape[3]} features cannot rotate in pairs`);
  const pairsOf = (count: number): number[] => (attributes.interleaved ? [size / 2, count] : [count, size / 2]);
  const [cos, sin] = [cosines, sines].map((table) => {
    const rows = places ? gather(plan, table, places, 0) : table;
    return plan.reshape(rows, [rows.shape[0], 1, rows.shape[1], ...pairsOf(1)]);
  });
  const pairs = plan.reshape(sliceAxis(x, 3, 0, size), [...x.shape.slice(0, 3), ...pairsOf(2)]);
  const rotated = plan.reshape(
    rotatePairs(plan, pairs, cos, sin, attributes.interleaved ? 4 : 3),
    x.shape.with(3, size),
  );
  const result = concat(plan, [rotated, sliceAxis(x, 3, size, x.shape[3] - size)], 3);
  return given.shape.length === 3 ? joinHeads(plan, result) : result;
}

export const ropeOperators = {
  /** Rotary position embedding. Inputs: the tensor, as for `attention`; cosines; sines; optionally each token's row in them. */
  rotate: operator({ required: 3, attributes: rotatingRules, lower: rotate }),
};
