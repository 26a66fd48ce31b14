// The parts of a transformer that newer model files hold as one node.

import { invalidInput, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { appendTokens } from './append.ts';
import { choice, type Fields, integer, number, optional, pair } from './attributes.ts';
import { joinHeads, splitHeads } from './heads.ts';
import { padAxis } from './joining.ts';
import { expectRank } from './layout.ts';
import { matmul, transposed } from './matmul.ts';
import { operator } from './operator.ts';
import { positionsAlong } from './positions.ts';
import { reduce, softmax } from './reduction.ts';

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
  firstPlaces: TensorView,
  reach: Attending['reach'],
): TensorView | undefined {
  const keys = scores.shape[3];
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
    const query = plan.map(
      'add',
      positionsAlong(plan, scores.shape, 2),
      plan.reshape(firstPlaces, [sizeOf(firstPlaces.shape), 1, 1, 1]),
    );
    if (reach[0] < Infinity) allow(plan.map('lessEqual', plan.map('sub', query, count(reach[0])), key));
    if (reach[1] < Infinity) allow(plan.map('lessEqual', key, plan.map('add', query, count(reach[1]))));
  }
  return bias;
}

function attention(plan: Lowering, inputs: TensorView[], attributes: Attending): TensorView[] {
  const [givenQuery, givenKey, givenValue, mask, pastKey, pastValue, lengths, starts, total] = inputs;
  const { heads: headCount, keyHeads = headCount, softcap, reach, report = 'product' } = attributes;
  const query = splitHeads(plan, givenQuery, headCount);
  const [key, value] = [
    [pastKey, givenKey],
    [pastValue, givenValue],
  ].map(([past, given]) => appendTokens(plan, [past, given, starts, total], { heads: keyHeads }));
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
  const count = (value: number): TensorView => plan.filled('int32', [], value);
  const places = lengths ? plan.map('sub', plan.cast(lengths, 'int32'), count(queries)) : count(pastKey?.shape[2] ?? 0);
  const bias = biasOf(plan, product, mask, lengths, starts ? plan.map('max', places, count(0)) : places, reach);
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

export const attentionOperators = {
  /**
   * Inputs: queries, keys and values, `[batch, tokens, heads * size]` or `[batch, heads, tokens, size]`; then optionally
   * a mask (bool, or floats to add), earlier keys and values, and how many keys of each sequence count. Last, as a pair:
   * each sequence's place for its new keys, from where on its earlier ones are dropped, and the least length of all keys.
   * The pair needs the counts, and a sequence that counts fewer keys than queries is then padded at its end.
   * Results: the mixed values, all keys, all values, and the scores.
   */
  attention: operator({
    required: 3,
    attributes: attendingRules,
    dtypes: ([a, b, c]) => [a, b, c, a],
    staticInputs: [7, 8],
    lower: attention,
  }),
  /**
   * A mask for `attention` that adds `fill` to the scores of padding. Inputs: each sequence's length, or 0 for padding as
   * `[batch, keys]` or `[batch, queries, keys]`; the keys; and optionally the earlier keys.
   */
  paddingMask: operator({ required: 2, attributes: { fill: number }, dtypes: () => ['float32'], lower: paddingMask }),
};
