// The parts of a transformer that newer model files hold as one node.

import { moveAxis, sliceAxis } from '@tensel/ir/internal';
import { invalidInput, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { choice, type Fields, flag, integer, number, optional, pair } from './attributes.ts';
import { gather } from './indexing.ts';
import { concat, padAxis } from './joining.ts';
import { expectRank, inferShape } from './layout.ts';
import { matmul, transposed } from './matmul.ts';
import { operator } from './operator.ts';
import { positionsAlong } from './positions.ts';
import { reduce, softmax } from './reduction.ts';

/** `[batch, tokens, heads * size]` as `[batch, heads, tokens, size]`, unless it is that already. */
function splitHeads(plan: Lowering, x: TensorView, heads = 0): TensorView {
  expectRank(x, 3, 4, 'an operand');
  if (x.shape.length === 4) return x;
  return moveAxis(plan.reshape(x, [x.shape[0], x.shape[1], ...inferShape([x.shape[2]], [heads, -1])]), 2, 1);
}

function joinHeads(plan: Lowering, x: TensorView): TensorView {
  const [batch, heads, tokens, size] = x.shape;
  return plan.reshape(moveAxis(x, 1, 2), [batch, tokens, heads * size]);
}

const attendingRules = {
  /** Needed where the heads are not yet an axis. */
  heads: optional(integer),
  keyHeads: optional(integer),
  /** Default: 1 over the root of a head's size. */
  scale: optional(number),
  /** Bounds the scores, by `softcap * tanh(score / softcap)`. */
  softcap: optional(number),
  /** How far before and after its own place a query may look; `[Infinity, 0]` is causal. */
  reach: optional(pair(number)),
  /** What the last result holds. */
  report: optional(choice('product', 'capped', 'masked', 'weights')),
};
export type Attending = Fields<typeof attendingRules>;

/** What to add to scores of this shape: 0, a mask's value or -Infinity. */
function biasOf(
  plan: Lowering,
  scores: TensorView,
  mask: TensorView,
  lengths: TensorView,
  past: number,
  reach: Attending['reach'],
): TensorView | undefined {
  const [, , queries, keys] = scores.shape;
  const count = (value: number): TensorView => plan.filled('int32', [], value);
  const zero = plan.filled(scores.dtype, [], 0);
  let bias: TensorView | undefined;
  const allow = (isAllowed: TensorView): void => {
    bias = plan.map('where', isAllowed, bias ?? zero, -Infinity);
  };
  if (mask) {
    if (mask.dtype === 'bool') allow(mask);
    const given = bias ?? plan.cast(mask, scores.dtype);
    const last = given.shape.length - 1;
    const isShort = given.shape[last] < keys && given.shape[last] !== 1;
    bias = isShort ? padAxis(plan, given, last, 0, keys - given.shape[last], -Infinity) : given;
  }
  const key = positionsAlong(plan, scores.shape, 3);
  const limits = lengths && plan.reshape(plan.cast(lengths, 'int32'), [sizeOf(lengths.shape), 1, 1, 1]);
  if (limits) allow(plan.map('less', key, limits));
  if (reach) {
    const start = limits ? plan.map('sub', limits, count(queries)) : count(past);
    const query = plan.map('add', positionsAlong(plan, scores.shape, 2), start);
    if (reach[0] < Infinity) allow(plan.map('lessEqual', plan.map('sub', query, count(reach[0])), key));
    if (reach[1] < Infinity) allow(plan.map('lessEqual', key, plan.map('add', query, count(reach[1]))));
  }
  return bias;
}

function attention(plan: Lowering, inputs: TensorView[], attributes: Attending): TensorView[] {
  const [givenQuery, givenKey, givenValue, mask, pastKey, pastValue, lengths] = inputs;
  const { heads: headCount, keyHeads = headCount, softcap, reach, report = 'product' } = attributes;
  const query = splitHeads(plan, givenQuery, headCount);
  const [key, value] = [
    [pastKey, givenKey],
    [pastValue, givenValue],
  ].map(([past, given]) => concat(plan, [past, splitHeads(plan, given, keyHeads)].filter(Boolean), 2));
  const [batch, heads, queries, size] = query.shape;
  const [, shared, keys] = key.shape;
  if (heads % shared !== 0) invalidInput(`${heads} heads cannot share ${shared} heads of keys`);
  // The heads that share keys are rows of one product.
  const multiply = (a: TensorView, b: TensorView): TensorView => {
    const rows = plan.reshape(a, [batch, shared, (heads / shared) * queries, a.shape[3]]);
    return plan.reshape(matmul(plan, rows, b), [batch, heads, queries, b.shape[3]]);
  };
  const product = plan.map('mul', multiply(query, transposed(key)), attributes.scale ?? size ** -0.5);
  const capped = softcap ? plan.map('scaledTanh', product, softcap, 1 / softcap) : product;
  const bias = biasOf(plan, product, mask, lengths, pastKey?.shape[2] ?? 0, reach);
  const masked = bias ? plan.map('add', capped, bias) : capped;
  const weights = softmax(plan, masked, 3);
  // A query that may look at nothing gives 0.
  const isBlind = bias && keys > 0 && plan.map('equal', reduce(plan, bias, [bias.shape.length - 1], 'max'), -Infinity);
  const seen = (x: TensorView): TensorView => (isBlind ? plan.map('where', isBlind, 0, x) : x);
  const result = seen(multiply(weights, value));
  const reported = report === 'weights' ? seen(weights) : { product, capped, masked }[report];
  return [givenQuery.shape.length === 3 ? joinHeads(plan, result) : result, key, value, reported];
}

function paddingMask(plan: Lowering, [mask, keys, pastKeys]: TensorView[], { fill }: { fill: number }): TensorView {
  expectRank(mask, 1, 3, 'the mask');
  const batch = keys.shape[0];
  const count = (keys.shape.at(-2) ?? 0) + (pastKeys?.shape[2] ?? 0);
  const key = positionsAlong(plan, [count], 0);
  const isLengths = mask.shape.length === 1;
  const isKept = isLengths ? plan.map('less', key, plan.reshape(plan.cast(mask, 'int32'), [batch, 1])) : mask;
  return plan.reshape(plan.map('where', isKept, 0, fill), [
    batch,
    1,
    mask.shape.length === 3 ? mask.shape[1] : 1,
    count,
  ]);
}

const rotatingRules = {
  heads: optional(integer),
  /** How many of a head's features rotate. Default: all. */
  size: optional(integer),
  /** Whether pairs are neighbours, and not a half apart. */
  interleaved: flag,
};
export type Rotating = Fields<typeof rotatingRules>;

function rotate(plan: Lowering, [given, cosines, sines, places]: TensorView[], attributes: Rotating): TensorView {
  const x = splitHeads(plan, given, attributes.heads);
  const size = attributes.size || x.shape[3];
  if (size % 2 !== 0 || size > x.shape[3]) invalidInput(`${size} of ${x.shape[3]} features cannot rotate in pairs`);
  const [cos, sin] = [cosines, sines].map((table) => {
    const rows = places ? gather(plan, table, places, 0) : table;
    return plan.reshape(rows, [rows.shape[0], 1, rows.shape[1], size / 2]);
  });
  const [a, b] = [0, 1].map((half) =>
    attributes.interleaved ? sliceAxis(x, 3, half, size / 2, 2) : sliceAxis(x, 3, (half * size) / 2, size / 2),
  );
  const halves = [
    plan.map('sub', plan.map('mul', cos, a), plan.map('mul', sin, b)),
    plan.map('add', plan.map('mul', sin, a), plan.map('mul', cos, b)),
  ].map((half) => plan.reshape(half, attributes.interleaved ? [...a.shape, 1] : a.shape));
  const rotated = plan.reshape(concat(plan, halves, -1), x.shape.with(3, size));
  const result = concat(plan, [rotated, sliceAxis(x, 3, size, x.shape[3] - size)], 3);
  return given.shape.length === 3 ? joinHeads(plan, result) : result;
}

export const attentionOperators = {
  /**
   * Inputs: queries, keys and values, `[batch, tokens, heads * size]` or `[batch, heads, tokens, size]`; then optionally
   * a mask (bool, or floats to add), earlier keys and values, and how many keys of each sequence count.
   * Results: the mixed values, all keys, all values, and the scores.
   */
  attention: operator({
    required: 3,
    attributes: attendingRules,
    dtypes: ([a, b, c]) => [a, b, c, a],
    lower: attention,
  }),
  /**
   * A mask for `attention` that adds `fill` to the scores of padding. Inputs: each sequence's length, or 0 for padding as
   * `[batch, keys]` or `[batch, queries, keys]`; the keys; and optionally the earlier keys.
   */
  paddingMask: operator({ required: 2, attributes: { fill: number }, dtypes: () => ['float32'], lower: paddingMask }),
  /** Rotary position embedding (RoPE). Inputs: the tensor, as for `attention`; cosines; sines; optionally each token's row in them. */
  rotate: operator({ required: 3, attributes: rotatingRules, lower: rotate }),
};
