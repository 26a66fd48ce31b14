// What the attention kernels share: which keys a query sees, what becomes of a score, and how a result is stored.
import { type AttentionStep, type Format, widthOf } from '@tensel/ir/internal';
import { floatLanes, floatsOf } from '../../lanes/lanes.ts';
import { loadInteger, loadLanes, storeLanes } from '../../lanes/memory.ts';
import { vectorFunctions } from '../../lanes/transcendental.ts';
import type { KernelBuilder } from '../../vector/builder.ts';
import type { Floats, Int, Pointer, Term } from '../../vector/code.ts';
import { f32x, i32, max, min, offsetBy, select } from '../../vector/operations.ts';
import { constant } from '../../vector/terms.ts';
import type { Given } from '../kernel.ts';
import { addresses, numbers } from '../parameters.ts';

/** All that a model fixes of a step. No length is among it. */
export interface AttentionSpec extends Pick<AttentionStep, 'scale' | 'softcap' | 'reach' | 'whenBlind'> {
  readonly size: number;
  readonly valueSize: number;
  readonly formats: Record<'query' | 'key' | 'value' | 'count' | 'place' | 'output', Format>;
  readonly biasFormat: Format | undefined;
}

/** The first of some rows, and the bytes from one to the next. */
export const ROWS = { address: 'address', step: 'number' } as const;

/** Where a sequence's count and first place lie. `firstQuery` is the index of the call's first query. */
export const SEQUENCE = { ...addresses('count', 'place'), ...numbers('capacity', 'queries', 'firstQuery') };

/** A running maximum starts here and not at -Infinity, so that a score of -Infinity has the weight 0 and not NaN. */
export const LOWEST_FLOAT = -(2 - 2 ** -23) * 2 ** 127;

/** The call's query `i` sees the keys from `first + i` up to `end + i`, as far as those lie from 0 up to `count`. */
export interface Sight {
  readonly first: Term<'i32'>;
  readonly end: Term<'i32'>;
  readonly count: Term<'i32'>;
}

export function clamp(fn: KernelBuilder, value: Term<'i32'>, low: Int, high: Int): Term<'i32'> {
  return fn.let(min(fn.let(max(fn.let(value), low)), high));
}

const [LOWEST_I32, HIGHEST_I32] = [-(2 ** 31), 2 ** 31 - 1];

/** The amount may be any whole number, or infinite. */
function addSaturating(value: Term<'i32'>, amount: number): Term<'i32'> {
  if (Math.abs(amount) >= 2 ** 32) return constant('i32', amount > 0 ? HIGHEST_I32 : LOWEST_I32);
  return i32.add(amount > 0 ? min(value, HIGHEST_I32 - amount) : max(value, LOWEST_I32 - amount), amount);
}

export function sightOf(fn: KernelBuilder, args: Given<typeof SEQUENCE>, { formats, reach }: AttentionSpec): Sight {
  const { capacity, queries, firstQuery } = args;
  const place = fn.let(loadInteger(formats.place, args.place), 'place');
  const lowest = fn.let(i32.sub(0, queries), 'lowest');
  // Further out than these bounds, a limit means the same for every query.
  const limit = (distance: number): Term<'i32'> =>
    fn.let(i32.add(clamp(fn, addSaturating(place, distance), lowest, capacity), firstQuery), 'limit');
  const count = clamp(fn, loadInteger(formats.count, args.count), 0, capacity);
  return { first: limit(-reach[0]), end: limit(reach[1] + 1), count };
}

/** Visits a row of `size` elements in vectors, of which the last may have fewer that count. */
export function forVectors(fn: KernelBuilder, size: number, visit: (start: Int, count: number) => void): void {
  const { lanes } = fn.target;
  const whole = size - (size % lanes);
  if (whole > 0) fn.for(0, whole, lanes, (start) => visit(start, lanes));
  if (whole < size) visit(whole, size - whole);
}

export function loadFloats(fn: KernelBuilder, format: Format, row: Pointer, start: Int, count: number): Floats {
  return floatsOf(loadLanes(fn, format, count, offsetBy(row, start, widthOf(format)), 'next'));
}

export function capped(fn: KernelBuilder, score: Floats, softcap: number): Floats {
  return softcap ? f32x.mul(vectorFunctions.tanh(fn, fn.let(f32x.div(score, softcap))), softcap) : score;
}

/** Stores a query's result, from the sum of its weights in every lane and its weighted sums of values. */
export function storeResult(
  fn: KernelBuilder,
  { valueSize, formats, whenBlind }: AttentionSpec,
  output: Pointer,
  total: Floats,
  sumsAt: (feature: Int, count: number) => Floats,
): void {
  const isBlind = fn.let(f32x.equal(total, 0), 'isBlind');
  const blindResult = constant('f32x', whenBlind === 'zero' ? 0 : Number.NaN);
  forVectors(fn, valueSize, (feature, count) => {
    const result = fn.let(select(isBlind, blindResult, f32x.div(sumsAt(feature, count), total)), 'result');
    const address = offsetBy(output, feature, widthOf(formats.output));
    storeLanes(fn, formats.output, floatLanes(result, count), address, 'next');
  });
}

export const roundUp = (length: number, unit: number): number => Math.ceil(length / unit) * unit;
