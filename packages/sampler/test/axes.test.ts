import { expectClose } from '@tensel/testing/compare';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addressIndex, BORDER, resizeTable } from '../src/internal.ts';

function resize(input, axis) {
  const { taps, indices, weights } = resizeTable({ inSize: input.length, ...axis });
  const output = new Float64Array(axis.outSize);
  for (const [tap, index] of indices.entries()) output[Math.floor(tap / taps)] += weights[tap] * input[index];
  return output;
}

test.each([
  ['clamp-to-edge', [0, 0, 0, 0, 1, 2, 2, 2, 2]],
  ['clamp', [BORDER, BORDER, BORDER, 0, 1, 2, BORDER, BORDER, BORDER]],
  ['repeat', [0, 1, 2, 0, 1, 2, 0, 1, 2]],
  ['mirrored-repeat', [2, 1, 0, 0, 1, 2, 2, 1, 0]],
  ['reflect', [1, 2, 1, 0, 1, 2, 1, 0, 1]],
])('addressing an axis of three with %s', (addressing, expected) => {
  expect(expected.map((_, i) => addressIndex(i - 3, 3, addressing))).toEqual(expected);
});

test.each([
  [{ filter: 'linear', outSize: 2 }, [15, 35]],
  [{ filter: 'linear', outSize: 8 }, [10, 12.5, 17.5, 22.5, 27.5, 32.5, 37.5, 40]],
  [{ filter: 'linear', outSize: 3, coordinates: 'align-corners' }, [10, 25, 40]],
  [{ filter: 'linear', outSize: 2, coordinates: 'asymmetric' }, [10, 30]],
  [{ filter: 'linear', outSize: 1, coordinates: 'pytorch-half-pixel' }, [10]],
  [{ filter: 'linear', outSize: 2, antialias: true }, [16.25, 33.75]],
  [{ filter: 'linear', outSize: 3, coordinates: 'tf-crop-and-resize', roi: [0.5, 1.5] }, [25, 40, 0]],
  [{ filter: 'linear', outSize: 2, scale: 1e-30 }, [40, 40]],
  [{ filter: 'nearest', outSize: 2 }, [10, 30]],
  [{ filter: 'nearest', outSize: 2, rounding: 'round-prefer-ceil' }, [20, 40]],
  [{ filter: 'cubic', outSize: 2 }, [14.0625, 35.9375]],
])('%j', (axis, expected) => {
  expectClose(resize([10, 20, 30, 40], axis), expected, { absolute: 1e-5 });
});

test('every table reads inside the axis, with weights that sum to 1', () => {
  const axes = fc.record({
    inSize: fc.integer({ min: 1, max: 40 }),
    outSize: fc.integer({ min: 1, max: 40 }),
    filter: fc.constantFrom('nearest', 'linear', 'cubic'),
    coordinates: fc.constantFrom('half-pixel', 'pytorch-half-pixel', 'align-corners', 'asymmetric'),
    dialect: fc.constantFrom('onnx', 'mnn'),
    antialias: fc.boolean(),
    excludeOutside: fc.boolean(),
  });
  fc.assert(
    fc.property(axes, (axis) => {
      expectClose(resize(Array(axis.inSize).fill(1), axis), Array(axis.outSize).fill(1), { absolute: 1e-5 });
    }),
    { numRuns: 500 },
  );
});

test('impossible axes are refused', () => {
  expect(() => resizeTable({ inSize: 0, outSize: 2, filter: 'linear' })).toThrow(/Cannot resize/);
  expect(() => resizeTable({ inSize: 2, outSize: 2, filter: 'linear', scale: -1 })).toThrow(/must be positive/);
  expect(() => resizeTable({ inSize: 2, outSize: 2, filter: 'linear', scale: 1e-12, antialias: true })).toThrow(
    /limit/,
  );
});
