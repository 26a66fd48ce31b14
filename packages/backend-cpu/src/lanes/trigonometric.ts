// Sine and cosine of a vector of float32, within 4 units in the last place.
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Term, Variable } from '../vector/code.ts';
import { f32x, i32, i32x, select } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { headOf, polynomial, ROUNDER } from './transcendental.ts';

const { add, sub, mul, fma, roundEven } = f32x;

/** Up to here the count of quarter turns has 13 bits, so its products with the first three parts of π/2 are exact. */
const LARGEST_NEAR = 2 ** 13;
const QUARTER_TURN_PARTS = [0x648 / 2 ** 10, 0x7ed / 2 ** 22, 0x288 / 2 ** 33, 0x85a308 / 2 ** 57];

/** The bits of 2/π, twelve at a time. */
// biome-ignore format: a table
const TURN_BITS = [0xa2f, 0x983, 0x6e4, 0xe44, 0x152, 0x9fc, 0x275, 0x7d1, 0xf53, 0x4dd, 0xc0d, 0xb62, 0x959, 0x93c, 0x439, 0x041];
const PIECE = 2 ** -12;
/** Moves the argument down and the bits up, so that the last bits are no subnormals. */
const BALANCE = 2 ** 80;

/** `x` is `rest` and so many quarter turns, of which only the count modulo 4 is kept. */
interface Reduced {
  readonly quarters: Variable<'f32x'>;
  readonly rest: Variable<'f32x'>;
}

/** Payne and Hanek's method: half of the argument's bits times twelve of 2/π is exact, and whole turns drop out of it. */
function reduceFar(fn: KernelBuilder, x: Floats): Reduced {
  const scaled = fn.let(mul(x, 1 / BALANCE));
  const head = fn.let(headOf(scaled));
  const halves = [head, fn.let(sub(scaled, head))];
  const [quarters, high, low] = [0, 0, 0].map((zero) => fn.let(constant('f32x', zero)));
  const scale = fn.let(constant('f32x', BALANCE * PIECE));
  fn.for(0, TURN_BITS.length, 1, (index) => {
    const bits = TURN_BITS.reduce<Term<'i32'>>(
      (other, piece, place) => select(i32.notEqual(index, place), other, piece),
      constant('i32', 0),
    );
    const factor = fn.let(mul(f32x.fromI32(i32x.splat(bits)), scale));
    for (const half of halves) {
      const product = fn.let(mul(half, factor));
      const part = fn.let(sub(product, mul(roundEven(mul(product, 1 / 4)), 4)));
      const sum = fn.let(add(high, part));
      const taken = fn.let(sub(sum, high));
      fn.set(low, add(low, add(sub(high, sub(sum, taken)), sub(part, taken))));
      const whole = fn.let(roundEven(sum));
      fn.set(quarters, add(quarters, whole));
      fn.set(high, sub(sum, whole));
    }
    fn.set(scale, mul(scale, PIECE));
  });
  return { quarters, rest: fn.let(mul(add(high, low), Math.PI / 2)) };
}

function reduce(fn: KernelBuilder, x: Floats): Reduced {
  const quarters = fn.let(sub(fma(x, 2 / Math.PI, ROUNDER), ROUNDER));
  const rest = fn.let(QUARTER_TURN_PARTS.reduce<Floats>((left, part) => fma(quarters, -part, left), x));
  const isFar = fn.let(f32x.less(LARGEST_NEAR, f32x.abs(x)));
  fn.if(i32.notEqual(i32x.reduceAdd(i32x.fromMask(isFar)), 0), () => {
    const far = reduceFar(fn, x);
    fn.set(quarters, select(isFar, far.quarters, quarters));
    fn.set(rest, select(isFar, far.rest, rest));
  });
  return { quarters, rest };
}

const SINE_SERIES = [1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880];
const COSINE_SERIES = [1, -1 / 2, 1 / 24, -1 / 720, 1 / 40320, -1 / 3628800];

function sineAfter(fn: KernelBuilder, x: Floats, addedQuarters: number): Floats {
  const { quarters, rest } = reduce(fn, x);
  const quadrant = fn.let(i32x.fromBits(add(quarters, ROUNDER + addedQuarters)));
  const square = fn.let(mul(rest, rest));
  const isEven = i32x.equal(i32x.and(quadrant, 1), 0);
  const size = select(isEven, mul(rest, polynomial(square, SINE_SERIES)), polynomial(square, COSINE_SERIES));
  return f32x.fromBits(i32x.xor(i32x.fromBits(size), i32x.shiftLeft(i32x.and(quadrant, 2), 30)));
}

export const sin = (fn: KernelBuilder, x: Floats): Floats => sineAfter(fn, x, 0);
export const cos = (fn: KernelBuilder, x: Floats): Floats => sineAfter(fn, x, 1);
