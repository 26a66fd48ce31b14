import { type Precision, roundTo } from './precision.ts';

export interface Remquo {
  /** `x − k·y`, where `k` is the integer nearest `x / y`, ties to even. Always exact. A zero has the sign of `x`. */
  remainder: number;
  /** The low 7 bits of `|k|`, with the sign of `x / y`. It is 0 when the remainder is NaN. */
  quotient: number;
}

const QUOTIENT_MODULUS = 128;

/** OpenCL's `remquo`. The remainder is NaN when `x` is infinite, `y` is zero, or either is NaN. */
export function remquo(x: number, y: number, precision: Precision = 'float64'): Remquo {
  return exactRemquo(roundTo(x, precision), roundTo(y, precision));
}

/** `remquo` of operands that have been rounded. The remainder is exact, so it has their precision. */
export function exactRemquo(dividend: number, signedDivisor: number): Remquo {
  const divisor = Math.abs(signedDivisor);

  // `%` is exact, and taking out multiples of 128 divisors keeps the quotient's low bits.
  // Where the product overflows, the dividend is below it already.
  let rest = Math.abs(dividend) % (divisor * QUOTIENT_MODULUS);
  if (Number.isNaN(rest)) return { remainder: Number.NaN, quotient: 0 };

  // Long division. Each subtraction is exact, because its operands are within a factor of two.
  let quotient = 0;
  for (let bit = QUOTIENT_MODULUS / 2; bit >= 1; bit >>= 1) {
    if (rest >= divisor * bit) {
      rest -= divisor * bit;
      quotient += bit;
    }
  }
  const shortfall = divisor - rest;
  if (rest > shortfall || (rest === shortfall && quotient % 2 === 1)) {
    rest = -shortfall;
    quotient = (quotient + 1) % QUOTIENT_MODULUS;
  }

  const isNegative = dividend < 0 || Object.is(dividend, -0);
  const signsDiffer = isNegative !== signedDivisor < 0;
  return { remainder: isNegative ? -rest : rest, quotient: signsDiffer ? 0 - quotient : quotient };
}

/** The IEEE 754 remainder: that of `remquo`. Its magnitude is at most `|y| / 2`. */
export function remainder(x: number, y: number, precision: Precision = 'float64'): number {
  return remquo(x, y, precision).remainder;
}

/** The exact remainder of truncating division. It has the sign of `x`. */
export function fmod(x: number, y: number, precision: Precision = 'float64'): number {
  return roundTo(x, precision) % roundTo(y, precision);
}

/**
 * `x − floor(x / y)·y`, as networks compute it: the quotient, the product and the difference are each rounded.
 * Halves are computed in float32, where their quotient cannot overflow.
 */
export function flooredMod(x: number, y: number, precision: Precision = 'float64'): number {
  const dividend = roundTo(x, precision);
  const divisor = roundTo(y, precision);
  const working = precision === 'float16' ? 'float32' : precision;
  const quotient = Math.floor(roundTo(dividend / divisor, working));
  const product = roundTo(quotient * divisor, working);
  return roundTo(roundTo(dividend - product, working), precision);
}

export interface Fract {
  /** `x − floor(x)`, kept below 1. For a zero or an infinity it is a zero of the same sign. */
  fraction: number;
  floor: number;
}

const LARGEST_BELOW_ONE = { float16: 0.99951171875, float32: 0.9999999403953552, float64: 0.9999999999999999 };

/** OpenCL's `fract`. */
export function fract(x: number, precision: Precision = 'float64'): Fract {
  const value = roundTo(x, precision);
  const floor = Math.floor(value);
  if (value === 0) return { fraction: value, floor };
  if (Math.abs(value) === Number.POSITIVE_INFINITY) return { fraction: Math.sign(value) * 0, floor };
  return { fraction: Math.min(roundTo(value - floor, precision), LARGEST_BELOW_ONE[precision]), floor };
}
