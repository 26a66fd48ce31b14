import { fromHalf } from '@tensel/formats';
import { flooredMod, fmod, remainder, remquo } from '@tensel/math';
import { expectClose, expectSame } from '@tensel/testing/compare';
import { runGraph } from '@tensel/testing/run-graph';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { elementwise } from '../src/index.ts';
import { tensor, valuesOf } from './tensors.ts';

const apply = (name, dtype, ...lists) => valuesOf(elementwise(name, ...lists.map((list) => tensor(dtype, list))));

describe('the modulo rows mean what @tensel/math means', () => {
  const meanings = { fmod, floorMod: flooredMod, remainder, remquoQuotient: (...args) => remquo(...args).quotient };
  const anyValue = { float16: fc.nat(0xffff).map(fromHalf), float32: fc.float(), float64: fc.double() };

  test.each(Object.keys(anyValue))('in %s, directly and on each exact backend', async (dtype) => {
    const tenths = fc.integer({ min: -50, max: 50 }).map((count) => count / 10);
    const operands = [1, 2].map((seed) =>
      tensor(dtype, fc.sample(fc.oneof(anyValue[dtype], tenths), { numRuns: 3001, seed })),
    );
    const [x, y] = operands.map(valuesOf);
    const names = Object.keys(meanings);
    const build = (graph, refs) => names.map((name) => graph.apply(name, refs));
    const direct = names.map((name) => elementwise(name, ...operands));
    for (const results of [
      direct,
      await runGraph('reference', operands, build),
      await runGraph('cpu', operands, build),
    ]) {
      for (const [index, name] of names.entries()) {
        const expected = x.map((dividend, i) => meanings[name](dividend, y[i], dtype));
        expectSame(valuesOf(results[index]), expected, name);
      }
    }
  });

  test('divisorSignedMod is fmod moved to the side of the divisor', () => {
    expect(apply('divisorSignedMod', 'float64', [-7.5, 7.5, 1e17], [2, -2, 3])).toEqual([0.5, -0.5, fmod(1e17, 3)]);
  });
});

describe('integer rows are exact and wrap', () => {
  const floored = (a, b) => a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n);
  const meanings = {
    add: (a, b) => a + b,
    sub: (a, b) => a - b,
    mul: (a, b) => a * b,
    div: (a, b) => (b === 0n ? 0n : a / b),
    floorDiv: (a, b) => (b === 0n ? 0n : floored(a, b)),
    fmod: (a, b) => (b === 0n ? a : a % b),
    floorMod: (a, b) => (b === 0n ? a : a - floored(a, b) * b),
    squaredDifference: (a, b) => (a - b) ** 2n,
    min: (a, b) => (a < b ? a : b),
    max: (a, b) => (a > b ? a : b),
    less: (a, b) => BigInt(a < b),
    equal: (a, b) => BigInt(a === b),
    bitwiseAnd: (a, b) => a & b,
    bitwiseOr: (a, b) => a | b,
    bitwiseXor: (a, b) => a ^ b,
  };

  test.each(['int8', 'uint8', 'int16', 'uint16', 'int32', 'uint32', 'int64', 'uint64'])('%s', (dtype) => {
    const bits = Number(dtype.match(/\d+/));
    const wrap = (value) => (dtype.startsWith('u') ? BigInt.asUintN(bits, value) : BigInt.asIntN(bits, value));
    const half = 1n << BigInt(bits - 1);
    const edges = [0n, 1n, -1n, 2n, 7n, -7n, half, half - 1n, half / 3n, 0x9e3779b97f4a7c15n].map(wrap);
    const pairs = edges.flatMap((a) => edges.map((b) => [a, b]));
    const run = (name, list) => {
      const operands = [0, 1].map((side) => list.map((pair) => (bits === 64 ? pair[side] : Number(pair[side]))));
      return apply(name, dtype, ...operands).map(BigInt);
    };
    for (const [name, meaning] of Object.entries(meanings)) {
      expect(run(name, pairs), name).toEqual(pairs.map(([a, b]) => wrap(meaning(a, b))));
    }
    const shifts = edges.flatMap((a) => [0, 3, bits - 1].map((count) => [a, BigInt(count)]));
    expect(run('shiftLeft', shifts)).toEqual(shifts.map(([a, count]) => wrap(a << count)));
    expect(run('shiftRight', shifts)).toEqual(shifts.map(([a, count]) => a >> count));
  });
});

describe('float rows follow their formulas', () => {
  const inputs = [-30, -4, -1.5, -0.75, -0.01, 0.01, 0.5, 0.9, 2.5, 7, 30].map(Math.fround);
  const logistic = (x) => 1 / (1 + Math.exp(-x));
  const softplus = (x) => Math.log1p(Math.exp(x));
  const clip = (x, low, high) => Math.min(high, Math.max(low, x));
  const likeMath =
    'abs sign floor ceil trunc sqrt exp expm1 log log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh';

  test.each([
    ...likeMath.split(' ').map((name) => [name, Math[name], []]),
    ['reciprocal', (x) => 1 / x, []],
    ['rsqrt', (x) => x ** -0.5, []],
    ['sigmoid', logistic, []],
    ['silu', (x) => x * logistic(x), []],
    ['softplus', softplus, []],
    ['softsign', (x) => x / (1 + Math.abs(x)), []],
    ['mish', (x) => x * Math.tanh(softplus(x)), []],
    ['hardSwish', (x) => (x * clip(x + 3, 0, 6)) / 6, []],
    ['geluTanh', (x) => (x / 2) * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))), []],
    ['hardSigmoid', (x) => clip(x / 4 + 0.5, 0, 1), [0.25, 0.5]],
    ['elu', (x) => (x < 0 ? 2 * Math.expm1(x) : x), [2]],
    ['selu', (x) => 3 * (x < 0 ? 2 * Math.expm1(x) : x), [2, 3]],
    ['thresholdedRelu', (x) => (x > 0.5 ? x : 0), [0.5]],
    ['affine', (x) => 2 * x + 3, [2, 3]],
    ['scaledTanh', (x) => 2 * Math.tanh(x / 4), [2, 0.25]],
    ['clip', (x) => clip(x, -1, 2), [-1, 2]],
    ['mulSilu', (x) => x * 2 * logistic(2), [2]],
    ['atan2', (x) => Math.atan2(x, -2), [-2]],
    ['pow', (x) => x ** 1.5, [1.5]],
  ])('%s', (name, formula, parameters) => {
    for (const [dtype, tolerance] of Object.entries({ float32: 1e-6, float64: 1e-13 })) {
      const absolute = (expected) => tolerance * Math.max(Math.abs(expected), 0.01);
      const results = apply(name, dtype, inputs, ...parameters.map((value) => [value]));
      expectClose(
        results,
        inputs.map((x) => formula(x)),
        { absolute },
        dtype,
      );
    }
  });

  test('erf and gelu have their tabulated values', () => {
    const tolerance = { absolute: 1e-14 };
    const erf = [0.5204998778130465, -0.8427007929497149, 0.9999779095030014, 1, NaN];
    expectClose(apply('erf', 'float64', [0.5, -1, 3, Infinity, NaN]), erf, tolerance);
    expectClose(apply('gelu', 'float64', [1, -2]), [0.8413447460685429, -0.04550026389635842], tolerance);
  });
});

test.each([
  [
    'min',
    [
      [NaN, 1],
      [1, NaN],
    ],
    [NaN, NaN],
  ],
  [
    'max',
    [
      [NaN, 1],
      [1, NaN],
    ],
    [NaN, NaN],
  ],
  [
    'smaller',
    [
      [NaN, 1, 0],
      [1, NaN, -0],
    ],
    [NaN, 1, 0],
  ],
  [
    'larger',
    [
      [NaN, 1, -0],
      [1, NaN, 0],
    ],
    [NaN, 1, -0],
  ],
  ['relu', [[NaN, -1, 2]], [NaN, 0, 2]],
  ['positivePart', [[NaN, -0, 2]], [0, 0, 2]],
  [
    'prelu',
    [
      [Infinity, -2, -0],
      [0, 0.5, NaN],
    ],
    [Infinity, -1, -0],
  ],
  [
    'floorDiv',
    [
      [1, -1, 1],
      [0.1, 4, 0],
    ],
    [9, -1, Infinity],
  ],
  [
    'pow',
    [
      [1, -1, -8, 0],
      [NaN, Infinity, 0.5, -1],
    ],
    [1, 1, NaN, Infinity],
  ],
  ['roundEven', [[0.5, 1.5, -0.5, -2.5, Infinity]], [0, 2, -0, -2, Infinity]],
  ['roundAway', [[0.5, 0.49999997, -2.5, 8388609]], [1, 0, -3, 8388609]],
  ['sigmoid', [[-1000, 1000]], [0, 1]],
  ['softplus', [[-1000, 1000]], [0, 1000]],
  ['isNaN', [[NaN, Infinity, 0]], [1, 0, 0]],
  ['isInf', [[NaN, -Infinity, 3e38]], [0, 1, 0]],
  [
    'and',
    [
      [2, 0, NaN],
      [3, 3, 1],
    ],
    [1, 0, 1],
  ],
  [
    'or',
    [
      [2, 0, -0],
      [0, 3, 0],
    ],
    [1, 1, 0],
  ],
  [
    'xor',
    [
      [2, 0, 0],
      [3, 3, 0],
    ],
    [0, 1, 0],
  ],
  ['not', [[2, -0]], [0, 1]],
])('%s at its edges', (name, operands, expected) => {
  expect(apply(name, 'float32', ...operands)).toEqual(expected);
});
