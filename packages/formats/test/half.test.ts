import { expectSame } from '@tensel/testing/compare';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromHalf, fromHalves, toHalf, toHalves } from '../src/index.ts';

const MODES = ['rte', 'rtz', 'rtp', 'rtn'];
const everyHalf = new Uint16Array(0x10000).map((_, bits) => bits);
const LARGEST = 0x7bff;

function definedValue(bits) {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

test('every half has the value that IEEE 754 defines', () => {
  const expected = Array.from(everyHalf, definedValue);
  expectSame(Array.from(everyHalf, fromHalf), expected);
  expectSame(fromHalves(everyHalf), expected);
});

test.each(MODES)('all 65,536 halves round-trip under %s', (mode) => {
  const values = fromHalves(everyHalf);
  const expected = everyHalf.map((bits) => (Number.isNaN(values[bits]) ? 0x7e00 : bits));
  const single = Array.from(values, (value) => toHalf(value, mode));
  for (const halves of [single, toHalves(values, mode), toHalves(Float64Array.from(values), mode)]) {
    expectSame(halves, expected);
  }
});

test.each(MODES)('between every two halves, %s rounds a double once', (mode) => {
  const values = [];
  const expected = [];
  for (let low = 0; low <= LARGEST; low++) {
    const middle = (fromHalf(low) + (low === LARGEST ? 65536 : fromHalf(low + 1))) / 2;
    // A nudge that float32 cannot see: rounding twice would treat all three as the tie.
    for (const nudge of [-1, 0, 1]) {
      const nearest = nudge === 0 ? low & 1 : Number(nudge > 0);
      for (const sign of [1, -1]) {
        const outward = { rte: nearest, rtz: 0, rtp: Number(sign > 0), rtn: Number(sign < 0) }[mode];
        values.push(sign * middle * (1 + nudge * 2 ** -50));
        expected.push((sign < 0 ? 0x8000 : 0) + low + outward);
      }
    }
  }
  const single = values.map((value) => toHalf(value, mode));
  expectSame(single, expected);
  expectSame(toHalves(Float64Array.from(values), mode), expected);
});

test.each([
  [1e300, [0x7c00, 0x7bff, 0x7c00, 0x7bff]],
  [-1e300, [0xfc00, 0xfbff, 0xfbff, 0xfc00]],
  [5e-324, [0, 0, 1, 0]],
  [-5e-324, [0x8000, 0x8000, 0x8000, 0x8001]],
])('%d, far out of range, follows each mode', (value, expected) => {
  expect(MODES.map((mode) => toHalf(value, mode))).toEqual(expected);
});

test('bulk conversion of any float32 bits equals single conversion, on a window of a buffer', () => {
  const bits = fc.oneof(fc.integer(), fc.integer({ min: 0x33000000, max: 0x47900000 }));
  fc.assert(
    fc.property(fc.array(bits, { minLength: 1, maxLength: 60 }), fc.constantFrom(...MODES), (words, mode) => {
      const values = new Float32Array(Int32Array.from(words).buffer).subarray(1);
      expect(toHalves(values, mode)).toEqual(Uint16Array.from(values, (value) => toHalf(value, mode)));
    }),
  );
});

test('bad arguments are refused', () => {
  expect(() => toHalf(1, 'up')).toThrow(/Unknown rounding mode "up"/);
  expect(() => toHalves(new Float32Array(0), 'up')).toThrow(RangeError);
  expect(() => toHalves(new Int32Array(2))).toThrow(/Float32Array or a Float64Array/);
  expect(() => fromHalves([0x3c00])).toThrow(/Uint16Array/);
});
