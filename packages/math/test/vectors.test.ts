import { fromHalves } from '@tensel/formats';
import { expectSame } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { fromHex, readVectors } from '@tensel/testing/vectors';
import { describe, expect, test } from 'vitest';
import { compare, compareLanes, fract, fractLanes, remquo, remquoLanes } from '../src/index.ts';

const PRECISIONS = { half: 'float16', float: 'float32', double: 'float64' };
const valuesOf = (lanes) => (lanes instanceof Uint16Array ? fromHalves(lanes) : lanes);

describe.runIf(hasTestData)('reference vectors', () => {
  test.each(Object.entries(PRECISIONS))('remquo in %s, singly and at each width', (name, precision) => {
    const vectors = readVectors('remquo');
    const cases = Object.values(vectors[name]).flat();
    expect(cases).toHaveLength(vectors.counts[name]);
    const [x, y, remainders] = [0, 1, 2].map((column) => fromHex(cases.map((row) => row[column]).join(''), precision));
    const expected = Array.from(valuesOf(remainders), (remainder, i) => ({ remainder, quotient: cases[i][3] }));

    const divisors = valuesOf(y);
    expect(Array.from(valuesOf(x), (dividend, i) => remquo(dividend, divisors[i], precision))).toEqual(expected);
    for (const width of [2, 3, 4, 8, 16]) {
      const results = [];
      for (let start = 0; start < cases.length; start += width) {
        const lanes = remquoLanes(x.subarray(start, start + width), y.subarray(start, start + width));
        results.push(
          ...Array.from(valuesOf(lanes.remainder), (remainder, i) => ({ remainder, quotient: lanes.quotient[i] })),
        );
      }
      expect(results).toEqual(expected);
    }
  });

  test('fract', () => {
    const vectors = readVectors('formats');
    let checked = 0;
    for (const { type, ...columns } of vectors.fract) {
      const precision = PRECISIONS[type];
      const [input, floors, fractions] = ['input', 'floor', 'expect'].map((key) => fromHex(columns[key], precision));
      const expected = Array.from(fractions, (fraction, i) => ({ fraction, floor: floors[i] }));
      expect(Array.from(input, (value) => fract(value, precision))).toEqual(expected);
      const lanes = fractLanes(input);
      expectSame(lanes.fraction, fractions);
      expectSame(lanes.floor, floors);
      checked += input.length;
    }
    expect(checked).toBe(vectors.counts.fract);
  });

  test.each(Object.entries({ eq: '==', neq: '!=', gt: '>', gte: '>=', lt: '<', lte: '<=' }))('%s', (name, sign) => {
    const { relational } = readVectors('binary');
    const [a, b] = [fromHex(relational.a, 'float32'), fromHex(relational.b, 'float32')];
    expect(Array.from(a, (value, i) => compare(value, sign, b[i], 'float32'))).toEqual(relational[name].scalar);
    expect([...compareLanes(a, sign, b)]).toEqual(relational[name].vector);
  });
});
