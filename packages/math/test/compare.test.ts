import { toHalves } from '@tensel/formats';
import { expect, test } from 'vitest';
import { compare, compareLanes } from '../src/index.ts';

// The operands and results of the 18 float comparison cases in piglit's OpenCL suite.
test.each([
  [2.5, '==', 2.5, 1],
  [2.75, '==', 7.125, 0],
  [2.25, '==', -2.25, 0],
  [2.5, '!=', 2.5, 0],
  [2.75, '!=', 7.125, 1],
  [12.75, '!=', -12.75, 1],
  [5.625, '>', 5.625, 0],
  [9.25, '>', 7.5, 1],
  [-3.5, '>', 4.5, 0],
  [5.626, '>=', 5.625, 1],
  [9.25, '>=', 7.5, 1],
  [-3.5, '>=', 4.5, 0],
  [5.625, '<', 5.625, 0],
  [9.25, '<', 7.5, 0],
  [-3.5, '<', 4.5, 1],
  [5.625, '<=', 5.625, 1],
  [9.25, '<=', 7.5, 0],
  [-3.5, '<=', 4.5, 1],
])('%d %s %d is %d', (a, comparison, b, expected) => {
  expect(compare(a, comparison, b, 'float32')).toBe(expected);
  expect([...compareLanes(Float32Array.of(a), comparison, b)]).toEqual([0 - expected]);
});

test.each(['==', '!=', '<', '<=', '>', '>='])('%s treats NaN and −0 as IEEE 754 does', (comparison) => {
  const withNaN = comparison === '!=' ? -1 : 0;
  const withZeros = ['==', '<=', '>='].includes(comparison) ? -1 : 0;
  for (const lanes of [(values) => new Float32Array(values), (values) => toHalves(new Float64Array(values))]) {
    const results = compareLanes(lanes([NaN, 1, NaN, -0]), comparison, lanes([1, NaN, NaN, 0]));
    expect([...results]).toEqual([withNaN, withNaN, withNaN, withZeros]);
  }
});

test('operands are first rounded to the precision', () => {
  const precisions = ['float16', 'float32', 'float64'];
  expect(precisions.map((precision) => compare(5.626, '==', 5.625, precision))).toEqual([1, 0, 0]);
  expect(precisions.map((precision) => compare(1 + 1e-10, '>', 1, precision))).toEqual([0, 0, 1]);
});

test('an unknown comparison is refused', () => {
  expect(() => compare(1, '<>', 2)).toThrow(/Unknown comparison "<>"/);
});
