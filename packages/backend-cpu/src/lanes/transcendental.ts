// Four float32 at a time, each function within 4 units in the last place (6 for erf).
import { mulAdd } from '../wasm/features.ts';
import type { FunctionBuilder } from '../wasm/function.ts';
import { constant, f32x4, i32x4, intVector, type Vector, v128 } from '../wasm/instructions.ts';

const { add, sub, mul, div, abs, less, equal, smaller, larger } = f32x4;

// ln 2 in two parts, of which the first is short enough that its multiples are exact.
const LN2_HIGH = 355 / 512;
const LN2_LOW = Math.LN2 - LN2_HIGH;
/** Adding this rounds to an integer and leaves that in the low bits. */
const ROUNDER = 1.5 * 2 ** 23;
const MANTISSA_BITS = 23;

/** Coefficients from the constant one up. */
function polynomial(x: Vector, coefficients: readonly number[]): Vector {
  const highest: Vector = constant('v128', coefficients[coefficients.length - 1]);
  return coefficients.slice(0, -1).reduceRight((sum, coefficient) => mulAdd(sum, x, coefficient), highest);
}

/** Keeps NaN. */
const clamp = (x: Vector, low: number, high: number): Vector => smaller(larger(x, low), high);
const withSignOf = (x: Vector, size: Vector): Vector => i32x4.or(size, i32x4.and(x, -0));
const EXPONENT_BIAS = 127;
const powerOfTwo = (biasedExponent: Vector): Vector => v128.shiftLeft(biasedExponent, MANTISSA_BITS);

/** `2^exponent * (even + odd) / (even - odd)`. A caller that divides anyway gets this division for nothing. */
interface Exponential {
  /** With the bias that was asked for. Only the low 9 bits count. */
  readonly exponent: Vector;
  readonly even: Vector;
  readonly odd: Vector;
}

/** `e^(factor * x)` by Padé's approximant of degree 3. The factor is a power of two, or its negative. */
function reduceExp(fn: FunctionBuilder, clamped: Vector, factor: number, bias = EXPONENT_BIAS): Exponential {
  const x = fn.let(clamped);
  const exponent = fn.let(mulAdd(x, factor * Math.LOG2E, ROUNDER + bias));
  const whole = fn.let(sub(exponent, ROUNDER + bias));
  const rest = fn.let(mulAdd(whole, -LN2_LOW / factor, mulAdd(whole, -LN2_HIGH / factor, x)));
  const square = fn.let(mul(rest, rest));
  return {
    exponent,
    even: fn.let(mulAdd(square, factor ** 2 / 10, 1)),
    odd: fn.let(mul(rest, mulAdd(square, factor ** 3 / 120, factor / 2))),
  };
}

const ratioOf = ({ even, odd }: Exponential): Vector => div(add(even, odd), sub(even, odd));

function exp(fn: FunctionBuilder, x: Vector): Vector {
  const parts = reduceExp(fn, clamp(x, -104, 89), 1, 2 * EXPONENT_BIAS);
  // Two factors, since the ends of the range have no single power of two.
  const half = fn.let(v128.shiftRight(parts.exponent, 1));
  return mul(mul(ratioOf(parts), powerOfTwo(half)), powerOfTwo(i32x4.sub(parts.exponent, half)));
}

/** For arguments up to 0. What would be subnormal may be 0. */
export function fallingExp(fn: FunctionBuilder, x: Vector): Vector {
  const parts = reduceExp(fn, larger(x, -88), 1);
  return mul(ratioOf(parts), powerOfTwo(parts.exponent));
}

/** `1 / (1 + e^-x)`. What would be subnormal may be 0. */
export function logistic(fn: FunctionBuilder, x: Vector): Vector {
  const { exponent, even, odd } = reduceExp(fn, clamp(x, -89, 20), -1);
  const below = fn.let(sub(even, odd));
  return div(below, mulAdd(add(even, odd), powerOfTwo(exponent), below));
}

/** The exponential less 1 and plus 1, each times `even - odd`, in a form that does not cancel near 0. */
function aroundOne(fn: FunctionBuilder, { exponent, even, odd }: Exponential): [less: Vector, more: Vector] {
  const power = fn.let(powerOfTwo(exponent));
  const [low, high] = [fn.let(sub(power, 1)), fn.let(add(power, 1))];
  return [mulAdd(low, even, mul(high, odd)), mulAdd(high, even, mul(low, odd))];
}

function expm1(fn: FunctionBuilder, x: Vector): Vector {
  const parts = reduceExp(fn, clamp(x, -20, 20), 1);
  const small = div(aroundOne(fn, parts)[0], sub(parts.even, parts.odd));
  return v128.select(less(x, 1), withSignOf(x, small), sub(exp(fn, x), 1));
}

function tanh(fn: FunctionBuilder, x: Vector): Vector {
  return withSignOf(x, div(...aroundOne(fn, reduceExp(fn, clamp(x, -10, 10), 2))));
}

function log(fn: FunctionBuilder, x: Vector): Vector {
  const isTiny = fn.let(less(x, 2 ** -126));
  const normal = fn.let(v128.select(isTiny, mul(x, 2 ** 24), x));
  // The mantissa is taken from √½ to √2, where ln m = 2 atanh((m - 1) / (m + 1)) converges fast.
  const exponent = fn.let(v128.shiftRight(i32x4.sub(normal, Math.SQRT1_2), MANTISSA_BITS));
  const mantissa = fn.let(i32x4.sub(normal, v128.shiftLeft(exponent, MANTISSA_BITS)));
  const ratio = fn.let(div(sub(mantissa, 1), add(mantissa, 1)));
  const series = mul(ratio, polynomial(fn.let(mul(ratio, ratio)), [2, 2 / 3, 2 / 5, 2 / 7, 2 / 9]));
  const whole = fn.let(sub(f32x4.fromInt(exponent), i32x4.and(isTiny, 24)));
  const result = mulAdd(whole, LN2_HIGH, mulAdd(whole, LN2_LOW, series));
  const special = v128.select(equal(x, 0), -Infinity, i32x4.or(x, less(x, 0)));
  return v128.select(i32x4.and(less(0, x), less(x, Infinity)), result, special);
}

/** The quotient makes up for the rounding of `1 + x`. */
function log1p(fn: FunctionBuilder, x: Vector): Vector {
  const sum = fn.let(add(x, 1));
  const isItself = i32x4.or(equal(sum, 1), equal(x, Infinity));
  return v128.select(isItself, x, mul(log(fn, sum), div(x, sub(sum, 1))));
}

// erf(x) / x as a ratio of polynomials in x², fitted for the least greatest relative error up to 3.9.
const ERF_NUMERATOR = [1.12837914, 0.18866128, 0.05136956, 0.00354025685, 0.000230004847];
const ERF_DENOMINATOR = [1, 0.500529189, 0.112372646, 0.0143423139, 0.00104521887, 0.0000232414274, -1.13468222e-7];

function erf(fn: FunctionBuilder, value: Vector): Vector {
  // From here on the ratio is past 1, so the tails are exactly 1.
  const x = fn.let(clamp(value, -4.2, 4.2));
  const square = fn.let(mul(x, x));
  return clamp(div(mul(x, polynomial(square, ERF_NUMERATOR)), polynomial(square, ERF_DENOMINATOR)), -1, 1);
}

/** Adding and taking away a power of two that is large enough rounds off the low bits. */
function roundToHalf(fn: FunctionBuilder, x: Vector): Vector {
  const size = fn.let(smaller(abs(x), 65536));
  const shifter = fn.let(mul(i32x4.and(larger(size, 2 ** -14), intVector(0x7f800000)), 2 ** 13));
  const rounded = fn.let(sub(add(size, shifter), shifter));
  return withSignOf(x, v128.select(equal(rounded, 65536), Infinity, rounded));
}

export const vectorFunctions = { exp, expm1, tanh, log, log1p, erf, roundToHalf };
