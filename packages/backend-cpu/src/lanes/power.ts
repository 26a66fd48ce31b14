// `x ** y` in float32 as `2 ** (y * log2 x)`. The logarithm's error is multiplied by up to 128, so the steps carry a short
// head, whose products are exact, and a tail. The result is within 4 units in the last place, and 3 ** 5 is exactly 243.
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats } from '../vector/code.ts';
import { f32x, i32x, mask, select } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { clamp, decompose, headOf, LN2_HIGH, LN2_LOW, polynomial, ROUNDER, timesPowerOfTwo } from './transcendental.ts';

const { add, sub, mul, fma, abs, less, equal } = f32x;

type Pair = readonly [head: Floats, tail: Floats];

/** The sum of an exact part and a smaller one. */
function pairOf(fn: KernelBuilder, exact: Floats, small: Floats): Pair {
  const [first, second] = [fn.let(exact), fn.let(small)];
  const head = fn.let(headOf(add(first, second)));
  return [head, fn.let(sub(second, sub(head, first)))];
}

const TWO_OVER_LN2 = 2 / Math.LN2;
const TWO_OVER_LN2_HEAD = Math.round(TWO_OVER_LN2 * 2 ** 10) / 2 ** 10;

/** By `ln m = 2 atanh((m - 1) / (m + 1))`, for a positive finite number. */
function log2(fn: KernelBuilder, x: Floats): Pair {
  const { exponent, mantissa } = decompose(fn, x);
  const [above, below] = [fn.let(sub(mantissa, 1)), pairOf(fn, constant('f32x', 1), mantissa)];
  const inverse = fn.let(f32x.div(1, add(mantissa, 1)));
  const head = fn.let(headOf(mul(above, inverse)));
  const tail = fn.let(mul(sub(sub(above, mul(head, below[0])), mul(head, below[1])), inverse));
  const ratio = fn.let(add(head, tail));
  const square = fn.let(mul(ratio, ratio));
  const series = polynomial(square, [1 / 3, 1 / 5, 1 / 7, 1 / 9, 1 / 11]);
  const atanh = pairOf(fn, head, fma(mul(ratio, square), series, tail));
  const exact = fn.let(mul(atanh[0], TWO_OVER_LN2_HEAD));
  const small = fn.let(fma(atanh[0], TWO_OVER_LN2 - TWO_OVER_LN2_HEAD, mul(atanh[1], TWO_OVER_LN2)));
  const whole = fn.let(headOf(add(add(exact, small), exponent)));
  return [whole, fn.let(sub(small, sub(sub(whole, exponent), exact)))];
}

/** Past this power of two, a result is 0 or infinite. */
const FARTHEST_EXPONENT = 160;
const TWO_BIASES = 254;

function exp2(fn: KernelBuilder, [exact, small]: Pair): Floats {
  const shifted = fn.let(add(add(exact, small), ROUNDER + TWO_BIASES));
  const fraction = pairOf(fn, sub(exact, sub(shifted, ROUNDER + TWO_BIASES)), small);
  const head = fn.let(mul(fraction[0], LN2_HIGH));
  const tail = fn.let(fma(fraction[0], LN2_LOW, mul(fraction[1], Math.LN2)));
  const rest = fn.let(add(head, tail));
  const series = polynomial(rest, [1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720, 1 / 5040, 1 / 40320]);
  const first = fn.let(add(head, 1));
  const others = fma(mul(rest, rest), series, add(sub(head, sub(first, 1)), tail));
  return timesPowerOfTwo(fn, add(first, others), i32x.fromBits(shifted));
}

/** With a larger exponent, every base but 1 gives 0 or infinity. */
const LARGEST_EXPONENT = 2 ** 32;

/** It has the special cases of `Math.pow`. */
export function pow(fn: KernelBuilder, x: Floats, y: Floats): Floats {
  const floats = (value: number): Floats => constant('f32x', value);
  const size = fn.let(abs(x));
  const [logHead, logTail] = log2(fn, size);
  const bounded = fn.let(clamp(y, -LARGEST_EXPONENT, LARGEST_EXPONENT));
  const head = fn.let(headOf(bounded));
  const exponent: Pair = [fn.let(mul(head, logHead)), fn.let(fma(sub(bounded, head), logHead, mul(bounded, logTail)))];
  const ordinary = fn.let(exp2(fn, exponent));

  const hasLogarithm = fn.let(mask.and(less(0, size), less(size, Infinity)));
  // For a base of 0 or infinity this is infinite, with the logarithm's sign, and for NaN it is NaN.
  const reach = fn.let(select(hasLogarithm, add(...exponent), mul(mul(sub(size, 1), Infinity), y)));
  const extreme = select(less(0, reach), floats(Infinity), select(less(reach, 0), floats(0), Number.NaN));
  const magnitude = select(less(abs(reach), FARTHEST_EXPONENT), ordinary, extreme);

  const isWhole = fn.let(equal(f32x.trunc(y), y));
  const half = fn.let(mul(y, 1 / 2));
  const sign = select(mask.and(isWhole, f32x.notEqual(f32x.trunc(half), half)), i32x.and(i32x.fromBits(x), 2 ** 31), 0);
  const signed = f32x.fromBits(i32x.or(i32x.fromBits(magnitude), sign));
  const isComplex = mask.and(mask.and(less(x, 0), hasLogarithm), mask.not(isWhole));
  const isUndefined = mask.or(isComplex, mask.and(equal(size, 1), equal(abs(y), Infinity)));
  return select(equal(y, 0), floats(1), select(isUndefined, floats(Number.NaN), signed));
}
