import { expect, test } from 'vitest';
import { elementwise } from '../src/index.ts';
import { convert, evaluate, operand } from '../src/internal.ts';

const EDGES = [0n, 1n, 2n ** 24n + 1n, 2n ** 31n - 1n, 2n ** 31n, 2n ** 32n - 1n, 2n ** 32n, 2n ** 63n - 1n];
const values = [...EDGES, ...EDGES.map((value) => -value - 1n)];
const long = (shape) => ({ dtype: 'int64', shape, data: BigInt64Array.from(values) }) as const;

test.each([
  ['add', (a, b) => BigInt.asIntN(64, a + b)],
  ['sub', (a, b) => BigInt.asIntN(64, a - b)],
  ['less', (a, b) => Number(a < b)],
  ['lessEqual', (a, b) => Number(a <= b)],
])('%s of int64 carries from word to word', (name, meaning) => {
  const { data } = elementwise(name, long([values.length, 1]), long([values.length]));
  expect([...data]).toEqual(values.flatMap((a) => values.map((b) => meaning(a, b))));
});

test.each([
  ['i32', 'i64', Int32Array.of(-(2 ** 31), -1, 7), BigInt64Array.of(-(2n ** 31n), -1n, 7n)],
  ['i64', 'f32', BigInt64Array.of(-3n, 2n ** 24n + 1n), Float32Array.of(-3, 2 ** 24)],
  ['i64', 'f32', BigInt64Array.of(-3n, 2n ** 31n, -(2n ** 40n)), Float32Array.of(-3, 2 ** 31, -(2 ** 40))],
])('%s converts to %s', (from, to, given, expected) => {
  const result = new expected.constructor(expected.length);
  const [input, output] = [given, result].map((data) => ({ data, strides: [1], offset: 0 }));
  evaluate(convert(operand(0, from), to), [given.length], [input], output);
  expect(result).toEqual(expected);
});
