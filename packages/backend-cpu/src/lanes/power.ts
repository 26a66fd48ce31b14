// `x ** y` in float32 as `2 ** (y * log2 x)`. The logarithm's error is multiplied by up to 128, so the steps carry a short
// head, whose products are exact, and a tail. The result is within 4 units in the last place, and 3 ** 5 is exactly 243.
// Its time is that of its longest chain of steps. So each head comes from a rough value, while the series for its tail runs.
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats } from '../vector/code.ts';
import { f32x, i32, i32x, mask, select } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { times } from './lanes.ts';
import { decompose, headOf, LN2_HIGH, LN2_LOW, ROUNDER, timesPowerOfTwo } from './transcendental.ts';

const { add, sub, mul, fma, abs, less, equal } = f32x;

type Pair = readonly [head: Floats, tail: Floats];

/** Estrin's scheme, whose chain is half as long as Horner's. Coefficients from the constant one up. */
function shallowPolynomial(fn: KernelBuilder, x: Floats, coefficients: readonly (Floats | number)[]): Floats {
  const pairs = times(Math.ceil(coefficients.length / 2), (pair) => {
    const [low, high] = coefficients.slice(2 * pair);
    return high === undefined ? low : fn.let(fma(x, high, low));
  });
  return pairs.length === 1 ? (pairs[0] as Floats) : shallowPolynomial(fn, fn.let(mul(x, x)), pairs);
}

const TWO_OVER_LN2 = 2 / Math.LN2;
const TWO_OVER_LN2_HEAD = Math.round(TWO_OVER_LN2 * 2 ** 10) / 2 ** 10;
const ATANH_SERIES = [3, 5, 7, 9, 11].map((power) => TWO_OVER_LN2 / power);

/** By `ln m = 2 atanh((m - 1) / (m + 1))`, for a positive finite number. */
function log2(fn: KernelBuilder, x: Floats): Pair {
  const { exponent, mantissa } = decompose(fn, x);
  const above = fn.let(sub(mantissa, 1));
  const ratio = fn.let(f32x.div(above, add(mantissa, 1)));
  const square = fn.let(mul(ratio, ratio));
  const cube = fn.let(mul(ratio, square));
  const series = fn.let(mul(cube, shallowPolynomial(fn, square, ATANH_SERIES)));

  const [head, aboveHead] = [ratio, above].map((value) => fn.let(headOf(value)));
  // `above - head * (above + 2)`, over the denominator.
  const remainder = sub(sub(sub(above, add(head, head)), mul(head, aboveHead)), mul(head, sub(above, aboveHead)));
  const tail = fn.let(mul(remainder, fma(ratio, -1 / 2, 1 / 2)));
  // The series has taken the rounded ratio.
  const corrected = fma(square, sub(tail, sub(ratio, head)), tail);
  const small = fma(corrected, TWO_OVER_LN2, mul(head, TWO_OVER_LN2 - TWO_OVER_LN2_HEAD));
  const whole = fn.let(headOf(fma(cube, ATANH_SERIES[0], fma(ratio, TWO_OVER_LN2, exponent))));
  return [whole, fn.let(add(add(fma(head, TWO_OVER_LN2_HEAD, sub(exponent, whole)), series), small))];
}

/** Past this power of two, a result is 0 or infinite. */
const FARTHEST_EXPONENT = 160;
const TWO_BIASES = 254;
const EXP_SERIES = [1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720, 1 / 5040, 1 / 40320];

function exp2(fn: KernelBuilder, [exact, small]: Pair): Floats {
  const shifted = fn.let(add(exact, ROUNDER + TWO_BIASES));
  const fraction = fn.let(sub(exact, sub(shifted, ROUNDER + TWO_BIASES)));
  const fractionHead = fn.let(headOf(fraction));
  const head = fn.let(mul(fractionHead, LN2_HIGH));
  const tail = fn.let(fma(small, Math.LN2, fma(sub(fraction, fractionHead), Math.LN2, mul(fractionHead, LN2_LOW))));
  const rest = fn.let(add(head, tail));
  const first = fn.let(add(head, 1));
  const others = fma(mul(rest, rest), shallowPolynomial(fn, rest, EXP_SERIES), add(sub(head, sub(first, 1)), tail));
  return timesPowerOfTwo(fn, add(first, others), i32x.fromBits(shifted));
}

/** Puts right what `ordinary` has for a base that is not positive and finite, or for a result far out of range. */
function withSpecialCases(fn: KernelBuilder, x: Floats, y: Floats, logarithm: Floats, ordinary: Floats): Floats {
  const floats = (value: number): Floats => constant('f32x', value);
  const size = fn.let(abs(x));
  const hasLogarithm = fn.let(mask.and(less(0, size), less(size, Infinity)));
  // It is infinite for a base of 0 or infinity, and NaN for NaN and for 1 to an infinite power.
  const reach = fn.let(mul(select(hasLogarithm, logarithm, mul(sub(size, 1), Infinity)), y));
  const extreme = select(less(0, reach), floats(Infinity), select(less(reach, 0), floats(0), Number.NaN));
  const magnitude = select(less(abs(reach), FARTHEST_EXPONENT), ordinary, extreme);

  const isWhole = fn.let(equal(f32x.trunc(y), y));
  const half = fn.let(mul(y, 1 / 2));
  const sign = select(mask.and(isWhole, f32x.notEqual(f32x.trunc(half), half)), i32x.and(i32x.fromBits(x), 2 ** 31), 0);
  const signed = f32x.fromBits(i32x.or(i32x.fromBits(magnitude), sign));
  const isComplex = mask.and(mask.and(less(x, 0), hasLogarithm), mask.not(isWhole));
  return select(equal(y, 0), floats(1), select(isComplex, floats(Number.NaN), signed));
}

/** It has the special cases of `Math.pow`. They are a third of its length, so a vector that has none passes over them. */
export function pow(fn: KernelBuilder, x: Floats, y: Floats): Floats {
  const [logHead, logTail] = log2(fn, fn.let(abs(x)));
  const head = fn.let(headOf(y));
  const exponent: Pair = [fn.let(mul(head, logHead)), fn.let(fma(sub(y, head), logHead, mul(y, logTail)))];
  const result = fn.let(exp2(fn, exponent));
  const isOrdinary = mask.and(mask.and(less(0, x), less(x, Infinity)), less(abs(exponent[0]), FARTHEST_EXPONENT));
  fn.if(i32.notEqual(i32x.reduceAdd(i32x.fromMask(isOrdinary)), fn.target.lanes), () =>
    fn.set(result, withSpecialCases(fn, x, y, logHead, result)),
  );
  return result;
}
