// A vector of float32 at a time, each function within 4 units in the last place (6 for erf).
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Ints } from '../vector/code.ts';
import { f32x, i32x, mask, select } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';

const { add, sub, mul, div, fma, abs, less, equal, smaller, larger } = f32x;

// ln 2 in two parts, of which the first is short enough that its multiples are exact.
export const LN2_HIGH = 355 / 512;
export const LN2_LOW = Math.LN2 - LN2_HIGH;
/** Adding this rounds to an integer and leaves that in the low bits. */
export const ROUNDER = 1.5 * 2 ** 23;
const MANTISSA_BITS = 23;

/** Coefficients from the constant one up. */
export function polynomial(x: Floats, coefficients: readonly number[]): Floats {
  const highest: Floats = constant('f32x', coefficients[coefficients.length - 1]);
  return coefficients.slice(0, -1).reduceRight<Floats>((sum, coefficient) => fma(sum, x, coefficient), highest);
}

/** Keeps NaN. */
const clamp = (x: Floats, low: number, high: number): Floats => smaller(larger(x, low), high);
const bitsOf = i32x.fromBits;
const withSignOf = (x: Floats, size: Floats): Floats =>
  f32x.fromBits(i32x.or(bitsOf(size), i32x.and(bitsOf(x), bitsOf(-0))));
/** The first 12 bits. The product of two such numbers is exact. */
export const headOf = (x: Floats): Floats => f32x.fromBits(i32x.and(bitsOf(x), -(2 ** 12)));
const EXPONENT_BIAS = 127;
const powerOfTwo = (biasedExponent: Ints): Floats => f32x.fromBits(i32x.shiftLeft(biasedExponent, MANTISSA_BITS));

/** `2^exponent * (even + odd) / (even - odd)`. A caller that divides anyway gets this division for nothing. */
interface Exponential {
  /** With the bias that was asked for. Only the low 9 bits count. */
  readonly exponent: Ints;
  readonly even: Floats;
  readonly odd: Floats;
}

/** `e^(factor * x)` by Padé's approximant of degree 3. The factor is a power of two, or its negative. */
function reduceExp(fn: KernelBuilder, clamped: Floats, factor: number, bias = EXPONENT_BIAS): Exponential {
  const x = fn.let(clamped);
  const exponent = fn.let(fma(x, factor * Math.LOG2E, ROUNDER + bias));
  const whole = fn.let(sub(exponent, ROUNDER + bias));
  const rest = fn.let(fma(whole, -LN2_LOW / factor, fma(whole, -LN2_HIGH / factor, x)));
  const square = fn.let(mul(rest, rest));
  return {
    exponent: bitsOf(exponent),
    even: fn.let(fma(square, factor ** 2 / 10, 1)),
    odd: fn.let(mul(rest, fma(square, factor ** 3 / 120, factor / 2))),
  };
}

const ratioOf = ({ even, odd }: Exponential): Floats => div(add(even, odd), sub(even, odd));

/** In two factors, since the ends of the range have no single power of two. So the exponent has its bias twice. */
export function timesPowerOfTwo(fn: KernelBuilder, x: Floats, exponent: Ints): Floats {
  const half = fn.let(i32x.shiftRight(exponent, 1));
  return mul(mul(x, powerOfTwo(half)), powerOfTwo(i32x.sub(exponent, half)));
}

function exp(fn: KernelBuilder, x: Floats): Floats {
  const parts = reduceExp(fn, clamp(x, -104, 89), 1, 2 * EXPONENT_BIAS);
  return timesPowerOfTwo(fn, ratioOf(parts), parts.exponent);
}

/** For arguments up to 0. What would be subnormal may be 0. */
export function fallingExp(fn: KernelBuilder, x: Floats): Floats {
  const parts = reduceExp(fn, larger(x, -88), 1);
  return mul(ratioOf(parts), powerOfTwo(parts.exponent));
}

/** `1 / (1 + e^-x)`. What would be subnormal may be 0. */
export function logistic(fn: KernelBuilder, x: Floats): Floats {
  const { exponent, even, odd } = reduceExp(fn, clamp(x, -89, 20), -1);
  const below = fn.let(sub(even, odd));
  return div(below, fma(add(even, odd), powerOfTwo(exponent), below));
}

/** The exponential less 1 and plus 1, each times `even - odd`, in a form that does not cancel near 0. */
function aroundOne(fn: KernelBuilder, { exponent, even, odd }: Exponential): [less: Floats, more: Floats] {
  const power = fn.let(powerOfTwo(exponent));
  const [low, high] = [fn.let(sub(power, 1)), fn.let(add(power, 1))];
  return [fma(low, even, mul(high, odd)), fma(high, even, mul(low, odd))];
}

function expm1(fn: KernelBuilder, x: Floats): Floats {
  const parts = reduceExp(fn, clamp(x, -20, 20), 1);
  const small = div(aroundOne(fn, parts)[0], sub(parts.even, parts.odd));
  return select(less(x, 1), withSignOf(x, small), sub(exp(fn, x), 1));
}

function tanh(fn: KernelBuilder, x: Floats): Floats {
  return withSignOf(x, div(...aroundOne(fn, reduceExp(fn, clamp(x, -10, 10), 2))));
}

/** `x` as `mantissa * 2 ** exponent`. */
export function decompose(fn: KernelBuilder, x: Floats): { exponent: Floats; mantissa: Floats } {
  const isTiny = fn.let(less(x, 2 ** -126));
  const normal = fn.let(select(isTiny, mul(x, 2 ** 24), x));
  // The mantissa is taken from √½ to √2, where ln m = 2 atanh((m - 1) / (m + 1)) converges fast.
  const exponent = fn.let(i32x.shiftRight(i32x.sub(bitsOf(normal), bitsOf(Math.SQRT1_2)), MANTISSA_BITS));
  const mantissa = fn.let(f32x.fromBits(i32x.sub(bitsOf(normal), i32x.shiftLeft(exponent, MANTISSA_BITS))));
  return { exponent: fn.let(sub(f32x.fromI32(exponent), select(isTiny, constant('f32x', 24), 0))), mantissa };
}

function log(fn: KernelBuilder, x: Floats): Floats {
  const { exponent: whole, mantissa } = decompose(fn, x);
  const ratio = fn.let(div(sub(mantissa, 1), add(mantissa, 1)));
  const series = mul(ratio, polynomial(fn.let(mul(ratio, ratio)), [2, 2 / 3, 2 / 5, 2 / 7, 2 / 9]));
  const result = fma(whole, LN2_HIGH, fma(whole, LN2_LOW, series));
  const special = select(equal(x, 0), constant('f32x', -Infinity), select(less(0, x), x, Number.NaN));
  return select(mask.and(less(0, x), less(x, Infinity)), result, special);
}

/** The quotient makes up for the rounding of `1 + x`. */
function log1p(fn: KernelBuilder, x: Floats): Floats {
  const sum = fn.let(add(x, 1));
  const isItself = mask.or(equal(sum, 1), equal(x, Infinity));
  return select(isItself, x, mul(log(fn, sum), div(x, sub(sum, 1))));
}

// erf(x) / x as a ratio of polynomials in x², fitted for the least greatest relative error up to 3.9.
const ERF_NUMERATOR = [1.12837914, 0.18866128, 0.05136956, 0.00354025685, 0.000230004847];
const ERF_DENOMINATOR = [1, 0.500529189, 0.112372646, 0.0143423139, 0.00104521887, 0.0000232414274, -1.13468222e-7];

function erf(fn: KernelBuilder, value: Floats): Floats {
  // From here on the ratio is past 1, so the tails are exactly 1.
  const x = fn.let(clamp(value, -4.2, 4.2));
  const square = fn.let(mul(x, x));
  return clamp(div(mul(x, polynomial(square, ERF_NUMERATOR)), polynomial(square, ERF_DENOMINATOR)), -1, 1);
}

/** Adding and taking away a power of two that is large enough rounds off the low bits. */
function roundToHalf(fn: KernelBuilder, x: Floats): Floats {
  const size = fn.let(smaller(abs(x), 65536));
  const shifter = fn.let(mul(f32x.fromBits(i32x.and(bitsOf(larger(size, 2 ** -14)), 0x7f800000)), 2 ** 13));
  const rounded = fn.let(sub(add(size, shifter), shifter));
  return withSignOf(x, select(equal(rounded, 65536), constant('f32x', Infinity), rounded));
}

export const vectorFunctions = { exp, expm1, tanh, log, log1p, erf, roundToHalf };
