// The lane-wise forms. The kind of array gives the precision, and a plain number as `y` stands in every lane.
import { fromHalves, toHalves } from '@tensel/formats';
import { type Comparison, testOf } from './compare.ts';
import { flooredMod, fmod, fract, remainder, remquo } from './modulo.ts';
import { type Precision, roundTo } from './precision.ts';

/** Lanes of any length. A `Uint16Array` holds the bits of half floats. */
export type Lanes = Uint16Array | Float32Array | Float64Array;

/** A new array of the same kind. */
export type LanesLike<Given extends Lanes> = Given extends Uint16Array
  ? Uint16Array
  : Given extends Float32Array
    ? Float32Array
    : Float64Array;

const PRECISIONS: Record<string, Precision | undefined> = {
  Uint16Array: 'float16',
  Float32Array: 'float32',
  Float64Array: 'float64',
};

function precisionOf(lanes: Lanes): Precision {
  const precision = PRECISIONS[lanes?.[Symbol.toStringTag]];
  if (precision) return precision;
  throw new TypeError('Lanes are a Float32Array, a Float64Array, or a Uint16Array of half-float bits');
}

function valuesOf(lanes: Lanes): Float32Array | Float64Array {
  return precisionOf(lanes) === 'float16' ? fromHalves(lanes as Uint16Array) : (lanes as Float32Array | Float64Array);
}

function lanesLike<Given extends Lanes>(given: Given, values: Float64Array): LanesLike<Given> {
  const precision = precisionOf(given);
  if (precision === 'float16') return toHalves(values) as LanesLike<Given>;
  return (precision === 'float32' ? new Float32Array(values) : values) as LanesLike<Given>;
}

type PairFunction = (x: number, y: number, precision: Precision, lane: number) => number;

function mapPairs(x: Lanes, y: Lanes | number, apply: PairFunction): Float64Array {
  const precision = precisionOf(x);
  if (typeof y !== 'number') {
    if (precisionOf(y) !== precision) throw new TypeError(`Lanes of ${precision} and ${precisionOf(y)} do not mix`);
    if (y.length !== x.length) throw new RangeError(`The operands have ${x.length} and ${y.length} lanes`);
  }
  const first = valuesOf(x);
  const second = typeof y === 'number' ? new Float64Array(x.length).fill(roundTo(y, precision)) : valuesOf(y);
  const results = new Float64Array(x.length);
  for (let lane = 0; lane < results.length; lane++) results[lane] = apply(first[lane], second[lane], precision, lane);
  return results;
}

export function remquoLanes<Given extends Lanes>(
  x: Given,
  y: LanesLike<Given> | number,
): { remainder: LanesLike<Given>; quotient: Int32Array } {
  const quotient = new Int32Array(x?.length);
  const remainders = mapPairs(x, y, (dividend, divisor, precision, lane) => {
    const result = remquo(dividend, divisor, precision);
    quotient[lane] = result.quotient;
    return result.remainder;
  });
  return { remainder: lanesLike(x, remainders), quotient };
}

export function remainderLanes<Given extends Lanes>(x: Given, y: LanesLike<Given> | number): LanesLike<Given> {
  return lanesLike(x, mapPairs(x, y, remainder));
}

export function fmodLanes<Given extends Lanes>(x: Given, y: LanesLike<Given> | number): LanesLike<Given> {
  return lanesLike(x, mapPairs(x, y, fmod));
}

export function flooredModLanes<Given extends Lanes>(x: Given, y: LanesLike<Given> | number): LanesLike<Given> {
  return lanesLike(x, mapPairs(x, y, flooredMod));
}

export function fractLanes<Given extends Lanes>(x: Given): { fraction: LanesLike<Given>; floor: LanesLike<Given> } {
  const precision = precisionOf(x);
  const values = Float64Array.from(valuesOf(x));
  const fractions = values.map((value) => fract(value, precision).fraction);
  return { fraction: lanesLike(x, fractions), floor: lanesLike(x, values.map(Math.floor)) };
}

/** OpenCL's comparison of two vectors: −1 (every bit set) in the lanes where it holds, else 0. */
export function compareLanes<Given extends Lanes>(
  a: Given,
  comparison: Comparison,
  b: LanesLike<Given> | number,
): Int32Array {
  const test = testOf(comparison);
  return new Int32Array(mapPairs(a, b, (first, second) => (test(first, second) ? -1 : 0)));
}
