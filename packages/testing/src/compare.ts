// The comparator of all suites. It imports no test runner, so scripts can use it too.
import { fromHalves } from '@tensel/formats';
import type { Tensor } from '@tensel/ops';

type Values = ArrayLike<number | bigint>;

/**
 * How far a value may lie from the expected one. The bounds on floats add up, and hold only between finite values:
 * NaN matches only NaN, and an infinity only itself.
 */
export interface Tolerance {
  /** A function gives each element a bound of its own. */
  absolute?: number | ((expected: number, index: number) => number);
  /** A share of the expected value. */
  relative?: number;
  /** A share of the largest finite expected value. */
  ofLargest?: number;
  /** Units in the last place of the expected value as a float32. */
  ulps?: number;
  /** The only bound on bigints and on the elements of an integer array. */
  integer?: number;
}

const MOST_SHOWN = 5;

const isTensor = (value: Values | Tensor): value is Tensor => 'dtype' in value;

const valuesOf = ({ dtype, data }: Tensor): Values => (dtype === 'float16' ? fromHalves(data as Uint16Array) : data);

const show = (value: unknown): string => (Object.is(value, -0) ? '-0' : String(value));

function holdsIntegers(values: Values): boolean {
  return ArrayBuffer.isView(values) && !(values instanceof Float32Array || values instanceof Float64Array);
}

/** The spacing of float32 values around this one. */
export function ulpOf(value: number): number {
  return 2 ** (Math.max(-126, Math.floor(Math.log2(Math.abs(value)))) - 23);
}

/** The largest magnitude among the finite values. */
export function largestOf(values: Values): number {
  let largest = 0;
  for (let index = 0; index < values.length; index++) {
    const magnitude = Math.abs(Number(values[index]));
    if (Number.isFinite(magnitude)) largest = Math.max(largest, magnitude);
  }
  return largest;
}

function matcherOf(actual: Values, expected: Values, tolerance: Tolerance | undefined): (index: number) => boolean {
  if (!tolerance) return (index) => Object.is(actual[index], expected[index]);
  const { absolute = 0, relative = 0, ofLargest = 0, ulps = 0, integer = 0 } = tolerance;
  const shared = ofLargest && ofLargest * largestOf(expected);
  const areIntegers = holdsIntegers(actual);
  return (index) => {
    const [got, wanted] = [actual[index], expected[index]];
    if (Object.is(got, wanted)) return true;
    if (typeof got === 'bigint' && typeof wanted === 'bigint') return Math.abs(Number(got - wanted)) <= integer;
    if (typeof got !== 'number' || typeof wanted !== 'number') return false;
    if (!Number.isFinite(got) || !Number.isFinite(wanted)) return false;
    if (areIntegers) return Math.abs(got - wanted) <= integer;
    const own = typeof absolute === 'function' ? absolute(wanted, index) : absolute;
    return Math.abs(got - wanted) <= own + shared + relative * Math.abs(wanted) + (ulps && ulps * ulpOf(wanted));
  };
}

function coordinatesOf(index: number, shape: readonly number[]): number[] {
  const coordinates: number[] = [];
  let rest = index;
  for (const size of shape.toReversed()) {
    coordinates.unshift(rest % size);
    rest = Math.floor(rest / size);
  }
  return coordinates;
}

function differenceOfValues(
  actual: Values,
  expected: Values,
  tolerance: Tolerance | undefined,
  shape: readonly number[] = [expected.length],
): string | undefined {
  if (actual.length !== expected.length) return `${actual.length} values, not ${expected.length}`;
  const matches = matcherOf(actual, expected, tolerance);
  const shown: string[] = [];
  let count = 0;
  for (let index = 0; index < expected.length; index++) {
    if (matches(index)) continue;
    count++;
    if (count > MOST_SHOWN) continue;
    shown.push(`[${coordinatesOf(index, shape).join(', ')}] is ${show(actual[index])}, not ${show(expected[index])}`);
  }
  return count > 0 ? `${count} of ${expected.length} values differ: ${shown.join('; ')}` : undefined;
}

/**
 * How two lists or two tensors differ, if they do. Tensors must have the same dtype and shape.
 * Without a tolerance every value must be the same, down to the sign of a zero.
 */
export function differenceOf(
  actual: Values | Tensor | undefined,
  expected: Values | Tensor,
  tolerance?: Tolerance,
): string | undefined {
  if (!actual) return 'there is no result';
  if (!isTensor(actual) && !isTensor(expected)) return differenceOfValues(actual, expected, tolerance);
  if (!isTensor(actual) || !isTensor(expected)) return 'a tensor is compared with a list';
  const [got, wanted] = [actual, expected].map(({ dtype, shape }) => `${dtype} [${shape.join(', ')}]`);
  if (got !== wanted) return `${got}, not ${wanted}`;
  if (!(actual.data instanceof expected.data.constructor)) return `${got} is held in ${actual.data.constructor.name}`;
  return differenceOfValues(valuesOf(actual), valuesOf(expected), tolerance, expected.shape);
}

/** Throws what `differenceOf` finds, after the label. */
export function expectClose(
  actual: Values | Tensor | undefined,
  expected: Values | Tensor,
  tolerance: Tolerance | undefined,
  label?: string,
): void {
  const difference = differenceOf(actual, expected, tolerance);
  if (difference) throw new Error(label ? `${label}: ${difference}` : difference);
}

/** Every value must be the same, down to the sign of a zero. Any NaN matches any other. */
export function expectSame(actual: Values | Tensor | undefined, expected: Values | Tensor, label?: string): void {
  expectClose(actual, expected, undefined, label);
}

/** An absolute bound near 0 that becomes a relative one for large values. */
export function near(bound: number): Tolerance {
  return { absolute: bound, relative: bound };
}
