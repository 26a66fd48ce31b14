// Attention as one step. The passes put this operator in the place of `attention`, and of what exporters spell out.
import { type AttentionStep, broadcastTo } from '@tensel/ir/internal';
import { broadcastShapes, formatShape, invalidInput } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { joinHeads, perSequence, splitHeads } from './heads.ts';
import { padAxis } from './joining.ts';
import { expectRank } from './layout.ts';

/** What a mask means whose length is neither 1 nor that of the keys: an error, hidden keys, or its first part. */
export type MaskFit = 'exact' | 'padded' | 'prefix';

export interface AttendAttributes extends Pick<AttentionStep, 'softcap' | 'reach' | 'whenBlind'> {
  /** Needed where the queries' heads are not yet an axis. */
  readonly heads?: number;
  /** Default: 1 over the root of a head's size. */
  readonly scale?: number;
  readonly maskFit: MaskFit;
}

export function checkMaskLength(length: number, keys: number, fit: MaskFit): void {
  if (length === 1 || length === keys || fit === (length < keys ? 'padded' : 'prefix')) return;
  invalidInput(`a mask for ${length} keys does not fit ${keys} keys`);
}

/** What to add to the scores, with four axes. */
function biasOf(plan: Lowering, mask: TensorView, keys: number, fit: MaskFit): TensorView {
  expectRank(mask, 0, 4, 'the mask');
  const zero = plan.filled('float32', [], 0);
  const addends = mask.dtype === 'bool' ? plan.map('where', mask, zero, -Infinity) : plan.cast(mask, 'float32');
  const bias = plan.reshape(addends, [1, 1, 1, 1, ...mask.shape].slice(-4));
  const length = bias.shape[3];
  checkMaskLength(length, keys, fit);
  const fitted = length === 1 ? bias : padAxis(plan, bias, 3, 0, keys - length, -Infinity);
  return fitted.strides[3] === 0 ? fitted : withAdjacentFeatures(plan, fitted);
}

function withAdjacentFeatures(plan: Lowering, x: TensorView): TensorView {
  return x.shape[3] === 1 || x.strides[3] === 1 ? x : plan.copy(x);
}

/**
 * Inputs: queries; keys and values with their heads as an axis; then optionally a mask (bool, or floats to add), how many
 * keys of each sequence count, and each sequence's first query's place among them. Batches and heads broadcast.
 */
export function attend(plan: Lowering, inputs: TensorView[], attributes: AttendAttributes): TensorView {
  const [given, key, value, mask, counts, firstPlaces] = inputs;
  const query = splitHeads(plan, given, attributes.heads);
  const { softcap, reach, whenBlind, scale = query.shape[3] ** -0.5 } = attributes;
  const [, , keys, valueSize] = value.shape;
  const size = query.shape[3];
  const bias = mask && biasOf(plan, mask, keys, attributes.maskFit);
  const [keyBatch, keyHeads] = broadcastShapes([key.shape.slice(0, 2), value.shape.slice(0, 2)]);
  const [batch, heads, queries] = broadcastShapes([
    query.shape.slice(0, 3),
    bias?.shape.slice(0, 3) ?? [],
    [keyBatch, query.shape[1] === 1 ? keyHeads : 1, 1],
  ]);
  if (heads > 0 && heads % keyHeads !== 0) invalidInput(`${heads} heads cannot share ${keyHeads} heads of keys`);
  if (key.shape[3] !== size || (key.shape[2] !== keys && key.shape[2] !== 1)) {
    const [a, b, c] = [query, key, value].map(({ shape }) => formatShape(shape));
    invalidInput(`queries ${a}, keys ${b} and values ${c} do not fit each other`);
  }

  const shape = [batch, heads, queries, valueSize];
  // The heads lie side by side, as the next layer wants them.
  let result = plan.allocate(query.dtype, shape, [0, 2, 1, 3]);
  if (keys === 0) result = plan.filled(query.dtype, shape, 0);
  else {
    const features = (x: TensorView, ...sizes: number[]): TensorView =>
      broadcastTo(x.shape[3] === 0 ? plan.filled(x.dtype, [], 0) : withAdjacentFeatures(plan, x), sizes);
    const views = [
      features(query, batch, heads, queries, size || 1),
      features(key, batch, keyHeads, keys, size || 1),
      features(value, batch, keyHeads, keys, valueSize),
      perSequence(plan, counts ?? plan.filled('int32', [], keys), batch),
      perSequence(plan, firstPlaces ?? plan.filled('int32', [], 0), batch),
    ];
    if (bias) views.push(broadcastTo(bias, [batch, heads, queries, keys]));
    plan.emit({ kind: 'attention', inputs: views, output: result, scale, softcap, reach, whenBlind });
  }
  return given.shape.length === 3 ? joinHeads(plan, result) : result;
}
