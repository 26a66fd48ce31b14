import { checkRounding, type Rounding } from './rounding.ts';

const HALF_SIGN = 0x8000;
const HALF_INFINITY = 0x7c00;
const HALF_LARGEST = 0x7bff;
const HALF_NAN = 0x7e00;

// Landmarks among the bit patterns of float32 magnitudes.
const SINGLE_INFINITY = 0x7f800000;
const SMALLEST_NORMAL_HALF = 0x38800000;
const PAST_LARGEST_HALF = 0x47800000;
const EXPONENT_OFFSET = 0x38000000;

/** A half keeps 10 of float32's 23 fraction bits. */
const DROPPED_BITS = 13;

const single = /* @__PURE__ */ new Float32Array(1);
const singleBits = /* @__PURE__ */ (() => new Int32Array(single.buffer))();

/**
 * The float32 bits of a double, rounded to odd: toward zero, with the last bit set if anything was lost.
 * Rounding that result again, to a format at least two bits narrower, equals rounding the double once.
 */
function roundToOddSingle(value: number): number {
  single[0] = value;
  const nearest = single[0];
  const wentOutward = Number(Math.abs(nearest) > Math.abs(value));
  return (singleBits[0] - wentOutward) | Number(nearest !== value);
}

/** Narrows float32 bits of any class. */
function narrow(bits: number, rounding: Rounding): number {
  const sign = (bits >>> 16) & HALF_SIGN;
  const magnitude = bits & 0x7fffffff;
  if (magnitude === 0) return sign;
  if (magnitude > SINGLE_INFINITY) return HALF_NAN;
  if (magnitude === SINGLE_INFINITY) return sign | HALF_INFINITY;

  const toNearest = rounding === 'rte';
  const outward = rounding === (sign === 0 ? 'rtp' : 'rtn');
  if (magnitude >= PAST_LARGEST_HALF) return sign | (toNearest || outward ? HALF_INFINITY : HALF_LARGEST);

  // A subnormal half drops further bits. After 25 only "not zero" is left, which is all that rounding needs.
  const isNormal = magnitude >= SMALLEST_NORMAL_HALF;
  const digits = isNormal ? magnitude - EXPONENT_OFFSET : (magnitude & 0x7fffff) | 0x800000;
  const shift = isNormal ? DROPPED_BITS : Math.min(126 - (magnitude >>> 23), 25);
  const mask = (1 << shift) - 1;
  if (toNearest) return sign | ((digits + (mask >>> 1) + ((digits >>> shift) & 1)) >>> shift);
  return sign | ((digits + (outward ? mask : 0)) >>> shift);
}

/**
 * Narrows zeros and the values that give a normal half, from `start` on, and returns the index of the first other.
 * The landmarks are spelt out: a bundler makes variables of shared constants, and the loop would reload them.
 */
function narrowRun(singles: Int32Array, halves: Uint16Array, start: number, rounding: Rounding): number {
  // Rounding is an addition before the shift. Signs and zeros are unpredictable, so masks stand in for branches.
  const tieBit = rounding === 'rte' ? 1 : 0;
  const positiveBias = rounding === 'rtp' ? 0x1fff : tieBit * 0xfff;
  const biasChange = (rounding === 'rtn' ? 0x1fff : tieBit * 0xfff) - positiveBias;
  for (let i = start; i < singles.length; i++) {
    const bits = singles[i];
    const magnitude = bits & 0x7fffffff;
    const unlessZero = (0 - magnitude) >> 31;
    const aboveSmallestNormal = (magnitude - 0x38800000) & unlessZero;
    if (aboveSmallestNormal >>> 0 >= 0xf000000) return i;
    const bias = positiveBias + (biasChange & (bits >> 31)) + ((bits >> 13) & tieBit);
    halves[i] = ((bits >> 16) & 0x8000) | (((aboveSmallestNormal + 0x800000 + bias) >> 13) & unlessZero);
  }
  return singles.length;
}

function narrowAll(singles: Int32Array, halves: Uint16Array, rounding: Rounding): void {
  for (let i = 0; i < singles.length; i++) {
    i = narrowRun(singles, halves, i, rounding);
    if (i < singles.length) halves[i] = narrow(singles[i], rounding);
  }
}

/** The bits of the half float that `value` rounds to, in one rounding. Every NaN becomes `0x7e00`. */
export function toHalf(value: number, rounding: Rounding = 'rte'): number {
  checkRounding(rounding);
  return narrow(roundToOddSingle(value), rounding);
}

/** The value of the half float in the low 16 bits of `bits`. It is exact. */
export function fromHalf(bits: number): number {
  const magnitude = bits & 0x7fff;
  const sign = bits & HALF_SIGN ? -1 : 1;
  if (magnitude > HALF_INFINITY) return Number.NaN;
  if (magnitude === HALF_INFINITY) return sign * Number.POSITIVE_INFINITY;
  if (magnitude < 0x400) return sign * magnitude * 2 ** -24;
  singleBits[0] = (magnitude << DROPPED_BITS) + EXPONENT_OFFSET;
  return sign * single[0];
}

/** The value of the half float nearest to `value`. */
export function nearestHalf(value: number): number {
  return fromHalf(narrow(roundToOddSingle(value), 'rte'));
}

/** `toHalves` without its checks. */
export function narrowSingles(values: Float32Array, rounding: Rounding = 'rte'): Uint16Array<ArrayBuffer> {
  const halves = new Uint16Array(values.length);
  narrowAll(new Int32Array(values.buffer, values.byteOffset, values.length), halves, rounding);
  return halves;
}

/** Doubles pass through float32 bits in blocks that stay in the cache. */
const BLOCK_LENGTH = 4096;

/** `toHalf` of every element. */
export function toHalves(values: Float32Array | Float64Array, rounding: Rounding = 'rte'): Uint16Array<ArrayBuffer> {
  checkRounding(rounding);
  if (!/^\[object Float(32|64)Array]$/.test(Object.prototype.toString.call(values))) {
    throw new TypeError('toHalves takes a Float32Array or a Float64Array');
  }
  if (values.BYTES_PER_ELEMENT === 4) return narrowSingles(values as Float32Array, rounding);
  const halves = new Uint16Array(values.length);
  const block = new Int32Array(Math.min(BLOCK_LENGTH, values.length));
  for (let start = 0; start < values.length; start += BLOCK_LENGTH) {
    const singles = block.subarray(0, values.length - start);
    for (let i = 0; i < singles.length; i++) singles[i] = roundToOddSingle(values[start + i]);
    narrowAll(singles, halves.subarray(start), rounding);
  }
  return halves;
}

let valueOfEveryHalf: Float32Array | undefined;

/** Every half's value, by its bits. The table is made on first use. */
export function valuesOfHalves(): Float32Array {
  valueOfEveryHalf ??= new Float32Array(0x10000).map((_, half) => fromHalf(half));
  return valueOfEveryHalf;
}

/** `fromHalf` of every element. */
export function fromHalves(bits: Uint16Array): Float32Array<ArrayBuffer> {
  if (Object.prototype.toString.call(bits) !== '[object Uint16Array]') {
    throw new TypeError('fromHalves takes a Uint16Array of half-float bits');
  }
  return widenHalves(bits);
}

/** `fromHalves` without its check. */
export function widenHalves(bits: Uint16Array, values = new Float32Array(bits.length)): Float32Array<ArrayBuffer> {
  const table = valuesOfHalves();
  for (let i = 0; i < bits.length; i++) values[i] = table[bits[i]];
  return values;
}
