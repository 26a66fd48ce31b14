// Adds the keys or values of new tokens to those of earlier ones.

import { copyStep, sliceAxis } from '@tensel/ir/internal';
import { formatShape, invalidInput, type Shape, sameShape, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { perSequence, splitHeads } from './heads.ts';
import { concat, padAxis } from './joining.ts';
import { positionsAlong } from './positions.ts';

export interface AppendAttributes {
  /** Needed where the new tokens' heads are not yet an axis. */
  readonly heads?: number;
}

/** An empty past may have any shape, since callers make up what they give for one. */
export function checkPast(past: Shape, tokens: Shape): void {
  if (past.length === 4 && (past[2] === 0 || sameShape(past.with(2, 0), tokens.with(2, 0)))) return;
  invalidInput(`earlier tokens ${formatShape(past)} and new ones ${formatShape(tokens)} cannot be joined`);
}

export function checkStarts(starts: readonly number[], count: number, length: number): void {
  const stray = starts.find((start) => start < 0 || start + count > length);
  if (stray !== undefined) invalidInput(`${count} tokens from place ${stray} on do not fit a cache of ${length}`);
}

/**
 * Inputs: the earlier tokens, which are optional, and the new ones. With `starts` and `total`, each sequence keeps only
 * the earlier tokens before its start, the new ones follow those, and zeros fill up to a length of at least `total`.
 */
export function appendTokens(
  plan: Lowering,
  [given, added, starts, total]: TensorView[],
  { heads }: AppendAttributes,
): TensorView {
  const tokens = splitHeads(plan, added, heads);
  if (given) checkPast(given.shape, tokens.shape);
  const past = given?.shape[2] ? plan.cast(given, tokens.dtype) : sliceAxis(tokens, 2, 0, 0);
  if (!starts) return concat(plan, [past, tokens], 2);

  const [batch] = tokens.shape;
  const places = perSequence(plan, starts, batch);
  const padded = padAxis(plan, past, 2, 0, Math.max(0, plan.number(total) - past.shape[2]));
  checkStarts(plan.numbers(starts), tokens.shape[2], padded.shape[2]);
  const isEarlier = plan.map('less', positionsAlong(plan, padded.shape, 2), plan.reshape(places, [batch, 1, 1, 1]));
  const present = plan.allocate(tokens.dtype, padded.shape);
  plan.emit(copyStep(plan.map('where', isEarlier, padded, 0), present), {
    kind: 'append',
    inputs: [tokens, places],
    output: present,
  });
  return present;
}

/** Inputs: a cache from `reserveCaches`, the new tokens, and where they start. The result is the same storage. */
export function appendInPlace(
  plan: Lowering,
  [cache, added, starts]: TensorView[],
  { heads }: AppendAttributes,
): TensorView {
  const tokens = splitHeads(plan, added, heads);
  if (sizeOf(tokens.shape) > 0)
    plan.update({ kind: 'append', inputs: [tokens, perSequence(plan, starts, tokens.shape[0])], output: cache });
  return cache;
}
