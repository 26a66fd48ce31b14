import { createImage, readTexel } from '@tensel/sampler';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { binaryImage, copyImage, packImage, preluImage, unpackImage } from '../src/index.ts';
import { expectRefusal, tensor, valuesOf } from './tensors.ts';

const counting = (dtype, shape) =>
  tensor(
    dtype,
    Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => i + 1),
    shape,
  );
const channels = (dtype, values) => packImage(tensor(dtype, values, [1, values.length, 1, 1]));

test('element (n, c, h, w) is component c % 4 of texel (⌊c / 4⌋·W + w, n·H + h)', () => {
  const image = packImage(counting('float32', [2, 5, 2, 3]));
  expect(image.size).toEqual([6, 4]);
  expect(readTexel(image, [2, 1])).toEqual([6, 12, 18, 24]);
  expect(readTexel(image, [4, 2])).toEqual([56, 0, 0, 0]);
  expect(valuesOf(unpackImage(image, { layout: 'nhwc' })).slice(0, 6)).toEqual([1, 7, 13, 19, 25, 2]);
});

test('packing round-trips', () => {
  const shapes = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 4, maxLength: 4 });
  fc.assert(
    fc.property(
      fc.constantFrom('float32', 'float16', 'int32'),
      shapes,
      fc.constantFrom('nchw', 'nhwc'),
      (dtype, shape, layout) => {
        const original = counting(dtype, shape);
        expect(unpackImage(packImage(original, { layout }))).toEqual(original);
      },
    ),
    { numRuns: 50 },
  );
});

test('packing to another type converts', () => {
  const values = tensor('float32', [-1.9, 1e10, 2049], [1, 3, 1, 1]);
  expect(valuesOf(unpackImage(packImage(values, { type: 'signed-int32' })))).toEqual([-1, 2 ** 31 - 1, 2049]);
  expect(valuesOf(unpackImage(packImage(values, { type: 'half-float' })))).toEqual([-1.900390625, Infinity, 2048]);
});

test.each([
  ['int32', 'int32', 'signed-int32', [3, -3]],
  ['float16', 'float16', 'half-float', [3.5, -3.5]],
  ['float16', 'float32', 'float', [3.5, -3.5]],
  ['int32', 'float32', 'float', [3.5, -3.5]],
])('%s divided by a scalar %s gives %s', (first, second, type, expected) => {
  const image = binaryImage('REALDIV', channels(first, [7, -7]), channels(second, [2]));
  expect([image.type, readTexel(image, [0, 0])]).toEqual([type, [...expected, 0, 0]]);
});

test('a scalar on either side leaves the layout to the full operand', () => {
  const full = packImage(counting('float32', [1, 1, 2, 3]), { layout: 'nhwc' });
  const difference = binaryImage('SUB', channels('float32', [4]), full, { relu: true });
  expect(unpackImage(difference)).toEqual(tensor('float32', [3, 2, 1, 0, 0, 0], [1, 1, 2, 3]));
});

test('preluImage takes a slope for each channel, whatever the layouts', () => {
  const x = packImage(tensor('float32', [-1, -1, 5, -2], [1, 1, 2, 2]), { layout: 'nhwc' });
  expect(valuesOf(unpackImage(preluImage(x, channels('float32', [2, 3]))))).toEqual([-2, -3, 5, -6]);
});

test('a copy shares no memory with its source', () => {
  const source = channels('int32', [2 ** 31 - 1, 2]);
  const copy = copyImage(source);
  source.data.fill(0);
  expect(valuesOf(unpackImage(copy))).toEqual([2 ** 31 - 1, 2]);
});

test('a copy into a larger image converts, and stops at the source on each axis', () => {
  const source = createImage({
    kind: '2d',
    order: 'r',
    type: 'float',
    size: [1, 2],
    rowPitch: 8,
    data: Float32Array.of(1, 7, 0.2),
  });
  const data = new Uint8Array(9).fill(9);
  copyImage(source, createImage({ kind: '2d', order: 'r', type: 'unorm-int8', size: [2, 3], rowPitch: 3, data }));
  expect([...data]).toEqual([255, 9, 9, 51, 9, 9, 9, 9, 9]);
});

const pair = channels('float32', [1, 2]);

test.each([
  [/four axes/, () => packImage(counting('float32', [2, 2]))],
  [/not float64/, () => packImage(counting('float64', [1, 1, 1, 1]))],
  [/not unorm-int8/, () => packImage(counting('float32', [1, 1, 1, 1]), { type: 'unorm-int8' })],
  [/a layout is nchw or nhwc/, () => unpackImage(pair, { layout: 'nc4hw4' })],
  [/packs into 2x1 texels, not 1x1/, () => unpackImage({ ...pair, shape: [1, 5, 1, 1] })],
  [/needs 16 bytes/, () => unpackImage({ ...pair, data: new Float32Array(3) })],
  [/expected a 2d image/, () => binaryImage('ADD', pair, 2)],
  [/expected a 2d image/, () => binaryImage('ADD', undefined, pair)],
  [/one shape, or a scalar/, () => binaryImage('ADD', pair, channels('float32', [1, 2, 3]))],
  [/does not fit/, () => copyImage(channels('float32', [1, 2, 3, 4, 5]), pair)],
])('refused: %s', (message, call) => {
  expectRefusal(call, message);
});
