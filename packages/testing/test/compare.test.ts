import { toHalves } from '@tensel/formats';
import { expect, test } from 'vitest';
import { differenceOf, expectClose, expectSame, near } from '../src/compare.ts';

const LOOSE = { absolute: 1e300, relative: 1, ofLargest: 1, ulps: 1e9 };
const agrees = (...operands) => differenceOf(...operands) === undefined;

test('NaN and the infinities match only themselves, whatever the tolerance', () => {
  const values = [Number.NaN, Infinity, -Infinity, 3];
  for (const actual of values) {
    for (const expected of values) {
      for (const tolerance of [undefined, LOOSE, { absolute: () => Infinity }]) {
        expect(agrees([actual], [expected], tolerance), `${actual} for ${expected}`).toBe(Object.is(actual, expected));
      }
    }
  }
});

test('the sign of a zero counts only without a tolerance', () => {
  expect(differenceOf([-0], [0])).toBe('1 of 1 values differ: [0] is -0, not 0');
  expect(agrees([-0], [0], { absolute: 0 })).toBe(true);
});

test.each([
  [{ absolute: 0.5 }, 0.5],
  [{ absolute: (expected, index) => index - expected }, 9],
  [{ relative: 0.25 }, 2],
  [{ ofLargest: 0.25 }, 4],
  [{ ulps: 3 }, 3 * 2 ** -20],
  [near(0.5), 4.5],
])('%o allows -8 to be off by %d', (tolerance, bound) => {
  for (const sign of [1, -1]) {
    const offBy = (error) => agrees([16, -8 + sign * error, Infinity], [16, -8, Infinity], tolerance);
    expect([offBy(bound), offBy(1.01 * bound)]).toEqual([true, false]);
  }
});

test('integers are exact unless they have a bound of their own', () => {
  expect(agrees(Int8Array.of(-1), Int8Array.of(-2), LOOSE)).toBe(false);
  expect(agrees(Int8Array.of(-1), Uint8Array.of(255), LOOSE)).toBe(false);
  expect(agrees([2n ** 62n], [2n ** 62n + 1n], LOOSE)).toBe(false);
  expect(agrees([1n], [1], LOOSE)).toBe(false);
  expect(agrees(Uint8Array.of(7, 9), [8, 8], { integer: 1 })).toBe(true);
  expect(agrees(Uint8Array.of(7, 10), [8, 8], { integer: 1 })).toBe(false);
});

test('halves are compared by value', () => {
  const halves = (...values) => ({ dtype: 'float16', shape: [2], data: toHalves(Float32Array.from(values)) });
  expect(agrees(halves(1.001, -0), halves(1, 0), near(1e-3))).toBe(true);
  expect(differenceOf(halves(1.5, 0), halves(1, 0), near(1e-3))).toContain('[0] is 1.5, not 1');
});

test('lengths, shapes, dtypes and arrays must match', () => {
  const bytes = { dtype: 'uint8', shape: [1, 2], data: Uint8Array.of(0, 1) };
  expect(differenceOf([1, 2], [1])).toBe('2 values, not 1');
  expect(differenceOf({ ...bytes, shape: [2] }, bytes)).toBe('uint8 [2], not uint8 [1, 2]');
  expect(differenceOf({ ...bytes, dtype: 'bool' }, bytes)).toBe('bool [1, 2], not uint8 [1, 2]');
  expect(differenceOf({ ...bytes, data: Int32Array.of(0, 1) }, bytes)).toBe('uint8 [1, 2] is held in Int32Array');
  expect(differenceOf(bytes.data, bytes)).toBe('a tensor is compared with a list');
  expect(differenceOf(undefined, bytes)).toBe('there is no result');
});

test('a failure has its label, a count and the first places', () => {
  const zeros = { dtype: 'float32', shape: [3, 3], data: new Float32Array(9) };
  const actual = { ...zeros, data: Float32Array.of(0, 0, 1, 2, 3, 4, 5, 6, 0) };
  expect(() => expectClose(actual, zeros, near(0.1), 'y')).toThrow(
    /^y: 6 of 9 values differ: \[0, 2\] is 1, not 0; \[1, 0\] is 2, .* \[2, 0\] is 5, not 0$/,
  );
  expect(() => expectSame([1], [1.0000001])).toThrow('[0] is 1, not 1.0000001');
  expectSame(zeros, zeros);
});
