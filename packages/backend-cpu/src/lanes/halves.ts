// Between float32 and the bits of half floats, one to a lane.
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Ints } from '../vector/code.ts';
import { f32x, i32x, select } from '../vector/operations.ts';

const HALF_SIGN = 0x8000;
const HALF_INFINITY = 0x7c00;
const HALF_NAN = 0x7e00;
/** A half keeps 10 of float32's 23 fraction bits. */
const DROPPED_BITS = 13;
/** The difference of the exponents' biases, in the place of float32's exponent. */
const REBIAS = (127 - 15) << 23;
const TOP_EXPONENT_BITS = 0b1110_0000 << 23;
const SIGN_SHIFT = 16;

/** It is exact. No step makes a subnormal float32, which would be slow. */
export function widenHalves(fn: KernelBuilder, given: Ints): Floats {
  if (fn.target.supports.halves) return f32x.fromHalf(given);
  const bits = fn.let(given);
  const magnitude = fn.let(i32x.and(bits, HALF_SIGN - 1));
  // With the exponent's top bits set, infinity and NaN are float32's own, and all else is too large by a known factor.
  const raised = f32x.fromBits(i32x.or(i32x.shiftLeft(magnitude, DROPPED_BITS), TOP_EXPONENT_BITS));
  const normal = fn.let(f32x.mul(raised, 2 ** -112));
  // A subnormal half has no leading 1. This takes it away again, and for all others gives no smaller a number.
  const size = f32x.smaller(normal, f32x.sub(f32x.add(normal, normal), 2 ** -14));
  return f32x.fromBits(i32x.or(i32x.fromBits(size), i32x.shiftLeft(i32x.xor(bits, magnitude), SIGN_SHIFT)));
}

/** To nearest, ties to even. Every NaN gives the same bits. */
export function narrowToHalves(fn: KernelBuilder, given: Floats): Ints {
  if (fn.target.supports.halves) return i32x.toHalf(given);
  const value = fn.let(given);
  const size = fn.let(f32x.abs(value));
  const magnitude = i32x.fromBits(size);
  // Just under half of the last kept place, and one more where that place is odd, carries exactly when rounding goes up.
  const isOdd = i32x.and(i32x.shiftRight(magnitude, DROPPED_BITS), 1);
  const rounded = i32x.add(i32x.add(magnitude, 2 ** (DROPPED_BITS - 1) - 1 - REBIAS), isOdd);
  const normal = i32x.min(i32x.shiftRight(rounded, DROPPED_BITS), HALF_INFINITY);
  // Above 0.5, float32 has the spacing of subnormal halves, so the addition rounds.
  const subnormal = i32x.sub(i32x.fromBits(f32x.add(size, 0.5)), i32x.fromBits(0.5));
  const sign = i32x.and(i32x.shiftRightU(i32x.fromBits(value), SIGN_SHIFT), HALF_SIGN);
  const signed = i32x.or(select(f32x.less(size, 2 ** -14), subnormal, normal), sign);
  return select(f32x.equal(value, value), signed, HALF_NAN);
}
