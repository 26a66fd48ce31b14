import { expectSame } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { fromHex, kebabCase, readVectors } from '@tensel/testing/vectors';
import { describe, expect, test } from 'vitest';
import { decodeTexels, encodeTexels, fromHalves, saturate, toHalf, toHalves } from '../src/index.ts';

const WRITTEN = { f: 'float32', i: 'int32', ui: 'uint32' };
const C_TYPES = {
  float: 'float32',
  double: 'float64',
  char: 'int8',
  uchar: 'uint8',
  short: 'int16',
  ushort: 'uint16',
  int: 'int32',
  uint: 'uint32',
  long: 'int64',
  ulong: 'uint64',
};

/** Codes of any width as the little-endian memory that holds them. */
function memoryOf(hex, count) {
  return new Uint8Array(fromHex(hex, `uint${(4 * hex.length) / count}`).buffer);
}

describe.runIf(hasTestData)('reference vectors', () => {
  function checkAll(section, check) {
    const vectors = readVectors('formats');
    const checked = vectors[section].reduce((count, item) => count + check(item), 0);
    expect(checked).toBe(vectors.counts[section]);
  }

  test('writing a channel', () => {
    checkAll('writeChannel', ({ type, write, input, expect: stored }) => {
      const format = { order: 'r', type: kebabCase(type) };
      const values = Array.from(fromHex(input, WRITTEN[write]));
      const written = encodeTexels(
        format,
        values.flatMap((value) => [value, 0, 0, 0]),
      );
      // Floats are compared by value, since any NaN will do.
      const seen = (bytes) => (type.endsWith('FLOAT') ? decodeTexels(format, bytes) : bytes);
      expectSame(seen(written), seen(memoryOf(stored, values.length)), type);
      return values.length;
    });
  });

  test('writing texels in each order', () => {
    checkAll('writePixel', ({ order, type, write, pixels, input, data }) => {
      const written = encodeTexels({ order: kebabCase(order), type: kebabCase(type) }, fromHex(input, WRITTEN[write]));
      expect(Buffer.from(written).toString('hex'), `${order} ${type}`).toBe(data);
      return pixels;
    });
  });

  test('reading normalised channels', () => {
    checkAll('readNormalized', ({ type, stored, expect: hex }) => {
      const expected = fromHex(hex, 'float32');
      const texels = decodeTexels({ order: 'r', type: kebabCase(type) }, memoryOf(stored, expected.length));
      const reds = texels.filter((_, i) => i % 4 === 0);
      expectSame(reds, expected, type);
      return expected.length;
    });
  });

  test('storing halves, singly and in bulk', () => {
    checkAll('vstoreHalf', ({ from, input, modes }) => {
      const values = fromHex(input, C_TYPES[from]);
      for (const [mode, { expect: hex }] of Object.entries(modes)) {
        for (const halves of [toHalves(values, mode), Uint16Array.from(values, (value) => toHalf(value, mode))]) {
          expectSame(fromHalves(halves), fromHalves(fromHex(hex, 'float16')), `${from} ${mode}`);
        }
      }
      return values.length * Object.keys(modes).length;
    });
  });

  test('saturating conversions', () => {
    checkAll('convertSat', ({ from, input, results }) => {
      const values = Array.from(fromHex(input, C_TYPES[from]));
      for (const { to, mode, expect: hex } of results) {
        const converted = values.map((value) => saturate(value, C_TYPES[to], mode ?? undefined));
        expectSame(converted, fromHex(hex, C_TYPES[to]), `${from} to ${to} ${mode}`);
      }
      return values.length * results.length;
    });
  });
});
