import { fromHalf, fromHalves, toHalves } from '@tensel/formats';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  flooredMod,
  flooredModLanes,
  fmod,
  fmodLanes,
  fract,
  remainder,
  remainderLanes,
  remquo,
  remquoLanes,
} from '../src/index.ts';

/** A finite double as a whole number of its smallest step, 2^−1074. */
function steps(value) {
  const [bits] = new BigUint64Array(Float64Array.of(Math.abs(value)).buffer);
  const exponent = bits >> 52n;
  const magnitude = exponent === 0n ? bits : (BigInt.asUintN(52, bits) | (1n << 52n)) << (exponent - 1n);
  return value < 0 ? -magnitude : magnitude;
}

function exactRemquo(x, y) {
  const [dividend, divisor] = [steps(Math.abs(x)), steps(Math.abs(y))];
  const twiceRest = 2n * (dividend % divisor);
  let k = dividend / divisor;
  if (twiceRest > divisor || (twiceRest === divisor && k % 2n === 1n)) k++;
  const quotient = Number(x < 0 === y < 0 ? k % 128n : -(k % 128n));
  return { remainder: (x < 0 ? -1n : 1n) * (dividend - k * divisor), quotient };
}

const anyValue = {
  float16: fc.nat(0xffff).map(fromHalf),
  float32: fc.float(),
  float64: fc.double(),
};

test.each(Object.keys(anyValue))('remquo and fmod in %s agree with BigInt arithmetic', (precision) => {
  // Small multiples of a quarter give ties and exact multiples, which random bits almost never do.
  const quarters = fc.integer({ min: -2000, max: 2000 }).map((count) => count / 4);
  const finite = fc.oneof(anyValue[precision].filter(Number.isFinite), quarters);
  const divisors = fc.oneof(finite, fc.constantFrom(0.5, -1, 1.5)).filter((y) => y !== 0);
  fc.assert(
    fc.property(finite, divisors, (x, y) => {
      const result = remquo(x, y, precision);
      expect({ ...result, remainder: steps(result.remainder) }).toEqual(exactRemquo(x, y));
      expect(remainder(x, y, precision)).toBe(result.remainder);
      expect(steps(fmod(x, y, precision))).toBe(steps(x) % steps(y));
    }),
    { numRuns: 2000 },
  );
});

test.each([
  [Infinity, 1, NaN, 0],
  [1, 0, NaN, 0],
  [NaN, 1, NaN, 0],
  [1, NaN, NaN, 0],
  [-3, Infinity, -3, 0],
  [-0, 1, -0, 0],
  [-6, 3, -0, -2],
  [5, 2, 1, 2],
  [7, -2, -1, -4],
  [127.5, 1, -0.5, 0],
])('remquo(%d, %d) is %d and %d in each precision', (x, y, rest, quotient) => {
  for (const precision of Object.keys(anyValue)) expect(remquo(x, y, precision)).toEqual({ remainder: rest, quotient });
});

test('the floored modulo has the sign of the divisor, and rounds its quotient', () => {
  expect([flooredMod(-7, 3), flooredMod(7, -3), flooredMod(1, 0)]).toEqual([2, -2, NaN]);
  // 1 / 0.1f is just under 10, and rounds to 10.
  expect(flooredMod(1, 0.1, 'float32')).toBe(0);
  expect(flooredMod(60000, 0.25, 'float16')).toBe(0);
});

test('fract stays below 1', () => {
  expect(fract(-(2 ** -24), 'float16')).toEqual({ fraction: 1 - 2 ** -11, floor: -1 });
  expect(fract(-1e-30, 'float32').fraction).toBe(1 - 2 ** -24);
  expect(fract(-1e-300).fraction).toBe(1 - 2 ** -53);
  expect(fract(-Infinity)).toEqual({ fraction: -0, floor: -Infinity });
});

test.each([
  [remainderLanes, remainder],
  [fmodLanes, fmod],
  [flooredModLanes, flooredMod],
])('lanes of any length equal the scalar form: %#', (lanewise, scalar) => {
  fc.assert(
    fc.property(fc.array(fc.tuple(anyValue.float16, anyValue.float16), { maxLength: 17 }), (pairs) => {
      const [x, y] = [0, 1].map((side) => Float64Array.from(pairs, (pair) => pair[side]));
      const expected = (precision) => pairs.map(([a, b]) => scalar(a, b, precision));
      expect([...lanewise(x, y)]).toEqual(expected('float64'));
      expect([...lanewise(new Float32Array(x), new Float32Array(y))]).toEqual(expected('float32'));
      expect([...fromHalves(lanewise(toHalves(x), toHalves(y)))]).toEqual(expected('float16'));
    }),
  );
});

test.each([
  [() => remquo(1, 2, 'half'), /Unknown precision "half"/],
  [() => remquoLanes([1], [2]), /Lanes are a Float32Array/],
  [() => remquoLanes(undefined, 2), /Lanes are a Float32Array/],
  [() => remquoLanes(new Float32Array(2), new Float64Array(2)), /float32 and float64 do not mix/],
  [() => remquoLanes(new Float32Array(2), new Float32Array(3)), /2 and 3 lanes/],
])('bad input is refused: %#', (call, message) => {
  expect(call).toThrow(message);
});
