import { expect, test } from 'vitest';
import { decodeTexels, encodeTexels, roundToInteger, saturate } from '../src/index.ts';

test.each([
  ['a', [4], [0, 0, 0, 4]],
  ['r', [1], [1, 0, 0, 1]],
  ['rg', [1, 2], [1, 2, 0, 1]],
  ['rgba', [1, 2, 3, 4], [1, 2, 3, 4]],
  ['bgra', [3, 2, 1, 4], [1, 2, 3, 4]],
  ['argb', [4, 1, 2, 3], [1, 2, 3, 4]],
])('order %s stores and reads its channels', (order, stored, read) => {
  const format = { order, type: 'unsigned-int8' };
  expect([...encodeTexels(format, [1, 2, 3, 4])]).toEqual(stored);
  expect([...decodeTexels(format, Uint8Array.from(stored))]).toEqual(read);
});

test.each([
  ['snorm-int8', Int8Array, [0.5, -2, NaN, 2], [64, -128, 0, 127]],
  ['snorm-int16', Int16Array, [0.5, -1, NaN, Infinity], [16384, -32767, 0, 32767]],
  ['unorm-int8', Uint8Array, [0.5, -1, NaN, 2], [128, 0, 0, 255]],
  ['unorm-int16', Uint16Array, [0.5, -1, NaN, 2], [32768, 0, 0, 65535]],
  ['signed-int8', Int8Array, [-1.9, -200, NaN, 200], [-1, -128, 0, 127]],
  ['signed-int16', Int16Array, [-1.9, -1e6, NaN, 1e6], [-1, -32768, 0, 32767]],
  ['signed-int32', Int32Array, [16777217, -1e10, NaN, 1e10], [16777217, -(2 ** 31), 0, 2 ** 31 - 1]],
  ['unsigned-int8', Uint8Array, [1.9, -1, NaN, 256], [1, 0, 0, 255]],
  ['unsigned-int16', Uint16Array, [1.9, -1, NaN, 1e6], [1, 0, 0, 65535]],
  ['unsigned-int32', Uint32Array, [4e9 + 1, -1, NaN, 1e10], [4e9 + 1, 0, 0, 2 ** 32 - 1]],
  ['half-float', Uint16Array, [1, -0, 2 ** -24, 1e6], [0x3c00, 0x8000, 1, 0x7c00]],
  ['float', Float32Array, [0.1, -0, NaN, 1e300], [Math.fround(0.1), -0, NaN, Infinity]],
])('%s rounds and saturates', (type, Codes, values, codes) => {
  expect([...new Codes(encodeTexels({ order: 'rgba', type }, values).buffer)]).toEqual(codes);
});

test.each(['unorm-int16', 'snorm-int16', 'signed-int16', 'unsigned-int16'])('every %s code round-trips', (type) => {
  // The most negative snorm code reads as −1, like the one after it.
  const codes = new Uint16Array(0x10000).map((_, code) => (code === 0x8000 && type === 'snorm-int16' ? 0 : code));
  const format = { order: 'rgba', type };
  expect(Buffer.from(encodeTexels(format, decodeTexels(format, codes))).equals(Buffer.from(codes.buffer))).toBe(true);
});

test('snorm reads stop at −1', () => {
  const texel = decodeTexels({ order: 'rgba', type: 'snorm-int8' }, Int8Array.of(-128, -127, 0, 127));
  expect([...texel]).toEqual([-1, -1, 0, 1]);
});

test('rounding to an integer', () => {
  const values = [-2.5, -0.5, 0.49999999999999994, 0.5, 1.5, 2 ** 52 + 1];
  expect(values.map((value) => roundToInteger(value))).toEqual([-2, -0, 0, 0, 2, 2 ** 52 + 1]);
  expect(['rte', 'rtz', 'rtp', 'rtn'].map((mode) => saturate(-1.5, 'int8', mode))).toEqual([-2, -1, -1, -2]);
});

test('64-bit conversions are exact', () => {
  expect(saturate(2 ** 63, 'int64')).toBe(2n ** 63n - 1n);
  expect(saturate(2 ** 63, 'uint64')).toBe(2n ** 63n);
  expect(saturate(2n ** 62n + 1n, 'int64')).toBe(2n ** 62n + 1n);
  expect(saturate(-(2n ** 40n), 'int32')).toBe(-(2 ** 31));
  expect(saturate(NaN, 'int64')).toBe(0n);
});

test.each([
  [() => saturate(1, 'int7'), /Unknown integer type "int7"/],
  [() => encodeTexels({ order: 'rgb', type: 'float' }, []), /Unknown channel order "rgb"/],
  [() => encodeTexels({ order: 'r', type: 'double' }, []), /Unknown channel type "double"/],
  [() => encodeTexels({ order: 'r', type: 'float' }, [1]), /four values each/],
  [() => decodeTexels({ order: 'rg', type: 'float' }, new Uint8Array(12)), /whole number of 8-byte texels/],
  [() => decodeTexels({ order: 'r', type: 'float' }, [1]), /typed array/],
])('bad input is refused: %#', (call, message) => {
  expect(call).toThrow(message);
});
