import { encodeTexels } from '@tensel/formats';
import { expectClose } from '@tensel/testing/compare';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createImage, createSampler, mapPoint, pictureToTensor, readImage, tensorToPicture } from '../src/index.ts';
import { noisePicture, paint } from './pictures.ts';

const FILTERS = ['nearest', 'linear', 'antialias'];
const values = (picture, options) => [...pictureToTensor(picture, options).data];
const expectLevels = (actual, expected, absolute = 1e-3) => expectClose(actual, expected, { absolute });
const pair = { data: Uint8ClampedArray.of(10, 20, 30, 255, 40, 50, 60, 0), width: 2, height: 1 };

test.each([
  [{}, [1, 3, 1, 2], [10, 40, 20, 50, 30, 60]],
  [{ layout: 'nhwc', channels: 'bgr' }, [1, 1, 2, 3], [30, 20, 10, 60, 50, 40]],
  [{ channels: 'bgr', mean: [30, 20, 10], scale: [1, 2, 3] }, [1, 3, 1, 2], [0, 30, 0, 60, 0, 90]],
  [{ channels: 'bgra', layout: 'nhwc', scale: 2 }, [1, 1, 2, 4], [60, 40, 20, 510, 120, 100, 80, 0]],
  [{ channels: 'gray' }, [1, 1, 1, 2], [18.15, 48.15]],
  [{ background: [1, 2, 3], layout: 'nhwc' }, [1, 1, 2, 3], [10, 20, 30, 1, 2, 3]],
  [
    { channels: 'rgba', size: [3, 1], fit: 'letterbox', pad: [7, 8, 9] },
    [1, 4, 1, 3],
    [10, 40, 7, 20, 50, 8, 30, 60, 9, 255, 0, 0],
  ],
])('%j', (options, shape, expected) => {
  const tensor = pictureToTensor(pair, options);
  expect(tensor.shape).toEqual(shape);
  expectLevels(tensor.data, expected);
});

describe('every way to hold a picture gives the same tensor', () => {
  const color = (x, y) => [(x * 37) % 256, (y * 91) % 256, (x * y * 13) % 256];
  const rgba = paint(9, 7, (x, y) => [...color(x, y), 255]);
  const asImage = (order, type, levels, factor) => {
    const format = { order, type };
    const data = encodeTexels(
      format,
      Array.from(levels.data, (level) => level * factor),
    );
    return createImage({ kind: '2d', ...format, size: [9, 7], rowPitch: data.length / 7, data });
  };
  const wider = paint(12, 7, (x, y) => [...color(x, y), 255]);
  const grey = paint(9, 7, (x, y) => [color(x, y)[2]]);
  const greyAsRgba = paint(9, 7, (x, y) => [...Array(3).fill(color(x, y)[2]), 255]);

  test.each([
    ['RGB', paint(9, 7, color), rgba],
    ['a window on a buffer', { ...rgba, data: Buffer.concat([Buffer.of(1), rgba.data]).subarray(1) }, rgba],
    ['BGRA', asImage('bgra', 'unorm-int8', rgba, 1 / 255), rgba],
    ['ARGB integers', asImage('argb', 'unsigned-int8', rgba, 1), rgba],
    ['padded rows', asImage('rgba', 'unorm-int8', wider, 1 / 255), rgba],
    ['16 bits', asImage('rgba', 'unorm-int16', wider, 1 / 255), rgba],
    ['floats', asImage('bgra', 'float', rgba, 1 / 255), rgba],
    ['grey', grey, greyAsRgba],
    ['grey and alpha', paint(9, 7, (x, y) => [color(x, y)[2], 255]), greyAsRgba],
    ['grey floats', asImage('r', 'float', greyAsRgba, 1 / 255), greyAsRgba],
  ])('%s', (_, picture, plain) => {
    for (const filter of FILTERS) {
      for (const crop of [undefined, { x: 1, y: 1, width: 9, height: 5, angle: 0.4 }]) {
        const options = { size: [4, 3], channels: 'rgba', background: 9, filter, crop };
        expectLevels(values(picture, options), values(plain, options));
      }
    }
  });
});

const between = (min, max) => fc.integer({ min: 8 * min, max: 8 * max }).map((n) => n / 8);
const anyCrop = fc.record({ x: between(-20, 20), y: between(-20, 20), width: between(1, 30), height: between(1, 30) });
const anyAngle = fc.oneof(fc.constant(0), between(-3, 3));
const anySize = fc.tuple(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 12 }));
const anyOptions = fc.record({
  crop: fc.tuple(anyCrop, anyAngle).map(([crop, angle]) => ({ ...crop, angle })),
  size: anySize,
  filter: fc.constantFrom(...FILTERS),
  outside: fc.constantFrom('edge', 'pad'),
  fit: fc.constantFrom('stretch', 'letterbox'),
});

test('a turned crop reads what the OpenCL sampler reads where toPicture points', () => {
  const picture = paint(13, 11, (x, y) => [(x * y * 53) % 256]);
  const image = createImage({ kind: '2d', order: 'r', type: 'unorm-int8', size: [13, 11], data: picture.data });
  fc.assert(
    fc.property(
      anyOptions.filter(({ crop }) => crop.angle !== 0),
      ({ crop, size, outside }) => {
        const { data, toPicture } = pictureToTensor(picture, { crop, size, outside, channels: 'gray' });
        const sampler = createSampler({ filter: 'linear', addressing: outside === 'pad' ? 'clamp' : 'clamp-to-edge' });
        const centreOf = (i) => [(i % size[0]) + 0.5, Math.floor(i / size[0]) + 0.5];
        expectLevels(
          data,
          data.map((_, i) => 255 * readImage(image, sampler, mapPoint(toPicture, centreOf(i)))[0]),
        );
      },
    ),
  );
});

test('with any geometry, a flat picture stays flat and every element is written', () => {
  const flat = paint(13, 11, () => [200, 100, 50]);
  fc.assert(
    fc.property(anyOptions, (options) => {
      const into = new Float32Array(options.size[0] * options.size[1] * 3).fill(NaN);
      pictureToTensor(flat, { ...options, pad: [200, 100, 50], mean: [200, 100, 50] }, into);
      expectLevels(into, new Float32Array(into.length));
    }),
    { numRuns: 500 },
  );
});

test('a background is laid under the pixels before they are filtered', () => {
  const alphaAt = (x, y) => (x > 6 ? 255 : (x * 51 + y * 102) % 256);
  const glass = paint(13, 11, (x, y) => [0, 0, 0, alphaAt(x, y)]);
  const flattened = paint(13, 11, (x, y) => [255 - alphaAt(x, y)]);
  fc.assert(
    fc.property(anyOptions, (options) =>
      expectLevels(values(glass, { ...options, background: 255 }), values(flattened, options)),
    ),
    { numRuns: 500 },
  );
});

test('a quarter turn is exact', () => {
  const picture = paint(3, 2, (x, y) => [1 + x + 3 * y]);
  const corners = [
    [3, 0],
    [3, 2],
    [0, 2],
    [0, 0],
  ];
  for (const crop of [{ corners }, { x: 0.5, y: -0.5, width: 2, height: 3, angle: Math.PI / 2 }]) {
    for (const filter of FILTERS) expectLevels(values(picture, { crop, filter, channels: 'gray' }), [3, 6, 2, 5, 1, 4]);
  }
});

test('antialiasing averages fine stripes, turned or not, at any shrink', () => {
  const stripes = paint(40, 600, (_, y) => [(y % 2) * 200]);
  for (const angle of [0, 0.01]) {
    for (const height of [2, 30]) {
      const options = { crop: { x: 10, y: 0, width: 20, height: 600, angle }, size: [2, height], filter: 'antialias' };
      expectLevels(values(stripes, options), Array(6 * height).fill(100), 4);
    }
  }
});

test.each([
  ['center', { x: 0, y: 16, width: 64, height: 32 }],
  ['top-left', { x: 0, y: 0, width: 64, height: 32 }],
])('a letterbox at the %s maps back to the crop', (align, content) => {
  const options = { crop: { x: 10, y: 4, width: 20, height: 10 }, size: [64, 64], fit: 'letterbox', align };
  const tensor = pictureToTensor(noisePicture(40, 20), options);
  expect(tensor.content).toEqual(content);
  expect(mapPoint(tensor.toPicture, [0, content.y])).toEqual([10, 4]);
  expect(mapPoint(tensor.toPicture, [64, content.y + 32])).toEqual([30, 14]);
  expect(values(noisePicture(40, 20), { ...options, fit: content })).toEqual([...tensor.data]);
});

test('tensorToPicture undoes each encoding', () => {
  const picture = paint(5, 3, (x, y) => [x * 50, y * 90, 7, 255]);
  for (const channels of ['rgb', 'bgr', 'rgba', 'bgra']) {
    for (const layout of ['nchw', 'nhwc']) {
      const encoding = { channels, layout, mean: [120, 110, 100, 90].slice(0, channels.length), scale: 1 / 58 };
      const { data, ...size } = tensorToPicture(pictureToTensor(picture, encoding), encoding);
      expect({ data: new Uint8Array(data), ...size }).toEqual(picture);
    }
  }
  const clamped = tensorToPicture({ data: Float32Array.of(-5, 99.6, 300), shape: [1, 1, 3] });
  expect([...clamped.data]).toEqual([0, 0, 0, 255, 100, 100, 100, 255, 255, 255, 255, 255]);
});

test.each([
  [/A picture is an image/, () => values(null)],
  [/7 bytes are not 2x1 pixels/, () => values({ ...pair, data: new Uint8Array(7) })],
  [/Uint8Array or Uint8ClampedArray/, () => values({ ...pair, data: new Int8Array(8) })],
  [/width and height/, () => values({ ...pair, width: 0 })],
  [/must be a 2d image/, () => values(createImage({ kind: '1d', order: 'r', type: 'float', size: [1] }))],
  [/size must be 2 positive/, () => values(pair, { size: [1.5, 2] })],
  [/the limit is/, () => values(pair, { size: [1e5, 1e5] })],
  [/mean must be 3 finite/, () => values(pair, { mean: [1, 2] })],
  [/Unknown filter "cubic"/, () => values(pair, { filter: 'cubic' })],
  [/is empty/, () => values(pair, { crop: { x: 0, y: 0, width: 0, height: 1 } })],
  [/A crop is/, () => values(pair, { crop: null })],
  [/past the limit/, () => values(pair, { crop: { x: 0, y: 0, width: 1e18, height: 1 }, size: [2, 2] })],
  [
    /limit for antialiasing/,
    () => values(pair, { crop: { x: 0, y: 0, width: 1e6, height: 1e6 }, size: [2, 2], filter: 'antialias' }),
  ],
  [
    /convex/,
    () =>
      values(pair, {
        crop: {
          corners: [
            [0, 0],
            [2, 1],
            [2, 0],
            [0, 1],
          ],
        },
      }),
  ],
  [/fit must be whole pixels inside/, () => values(pair, { fit: { x: 1, y: 0, width: 2, height: 1 } })],
  [/Float32Array of 6 elements/, () => pictureToTensor(pair, {}, new Float32Array(5))],
  [/fromHalves first/, () => tensorToPicture({ data: new Uint16Array(3), shape: [3, 1, 1] })],
  [/does not hold rgb/, () => tensorToPicture({ data: new Float32Array(2), shape: [2, 1, 1] })],
  [/needs 3 values, not 2/, () => tensorToPicture({ data: new Float32Array(2), shape: [3, 1, 1] })],
])('refused: %s', (message, call) => {
  expect(call).toThrow(message);
});
