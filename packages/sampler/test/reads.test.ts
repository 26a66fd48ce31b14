import { createTexelCodec, encodeTexels } from '@tensel/formats';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createImage, createSampler, mapPoint, readImage, readTexel, resample, writeTexel } from '../src/index.ts';

const floats = (kind, size, values, rest) =>
  createImage({ kind, order: 'r', type: 'float', size, data: Float32Array.from(values), ...rest });
const line = floats('1d', [4], [10, 20, 30, 40]);
const red = (image, sampler, ...point) => readImage(image, createSampler(sampler), point)[0];

test.each([
  ['clamp-to-edge', 'nearest', [10, 10, 20, 40, 40]],
  ['clamp', 'nearest', [0, 10, 20, 0, 0]],
  ['repeat', 'nearest', [40, 10, 20, 10, 20]],
  ['mirrored-repeat', 'nearest', [20, 10, 20, 40, 40]],
  ['clamp-to-edge', 'linear', [10, 10, 20, 40, 40]],
  ['clamp', 'linear', [0, 5, 20, 20, 0]],
  ['repeat', 'linear', [35, 25, 20, 25, 15]],
  ['mirrored-repeat', 'linear', [15, 10, 20, 40, 35]],
])('%s, %s', (addressing, filter, expected) => {
  const sampler = { normalized: true, addressing, filter };
  expect([-0.25, 0, 0.375, 1, 1.25].map((s) => red(line, sampler, s))).toEqual(expected);
});

test('a layer rounds ties to even, is clamped, is never normalised, and steps by the slice pitch', () => {
  const array = floats('1d-array', [1], [0, -1, 1, -1, 2, -1, 3], { layers: 4, slicePitch: 8 });
  const layers = [-9, 0.5, 1.5, 2.5, 9].map((layer) => red(array, { normalized: true }, 0.5, layer));
  expect(layers).toEqual([0, 0, 2, 2, 3]);
  expect(readTexel(array, [0, 7])[0]).toBe(3);
});

test('the linear filter blends along depth, and with the border of an image of height 1', () => {
  expect(red(floats('3d', [1, 1, 2], [8, 16]), { filter: 'linear' }, 0.5, 0.5, 0.75)).toBe(10);
  expect(red(floats('2d', [1, 1], [8]), { filter: 'linear' }, 0.5, 0.75)).toBe(6);
});

test.each(Object.entries({ a: 0, r: 1, rg: 1, rgba: 0, bgra: 0, argb: 0 }))(
  'the border of %s has alpha %d',
  (order, alpha) => {
    const image = createImage({ kind: '2d', order, type: 'unsigned-int8', size: [1, 1] });
    expect(readTexel(image, [-1, 0], createSampler())).toEqual([0, 0, 0, alpha]);
  },
);

test.each(['nearest', 'linear'])('huge coordinates saturate under the %s filter', (filter) => {
  for (const huge of [2 ** 32, 3e38, 1e300]) {
    for (const normalized of [false, true]) {
      const edge = { addressing: 'clamp-to-edge', filter, normalized };
      expect([red(line, edge, -huge), red(line, edge, huge), red(line, { filter, normalized }, huge)]).toEqual([
        10, 40, 0,
      ]);
    }
    expect(red(line, { addressing: 'mirrored-repeat', filter, normalized: true }, huge)).toBe(10);
  }
});

test('integers are filtered only on request', () => {
  const data = Int32Array.of(1, -1, 2 ** 31 - 1, 0, 4, -4, 2 ** 31 - 1, 1);
  const image = createImage({ kind: '1d', order: 'rgba', type: 'signed-int32', size: [2], data });
  const read = (integerFilter) => readImage(image, createSampler({ filter: 'linear', integerFilter }), [1]);
  expect(read('truncate')).toEqual([2, -2, 2 ** 31 - 1, 0]);
  expect(read('round')).toEqual([3, -3, 2 ** 31 - 1, 1]);
  expect(() => read(undefined)).toThrow(/undefined on signed-int32 images/);
});

test('an image survives being posted', () => {
  expect(readTexel(structuredClone(line), [2])).toEqual([30, 0, 0, 1]);
});

const DIMENSIONS = { '1d': 1, '1d-array': 1, '2d': 2, '2d-array': 2, '3d': 3 };
const anyImage = fc
  .record({
    kind: fc.constantFrom(...Object.keys(DIMENSIONS)),
    order: fc.constantFrom('a', 'r', 'rg', 'rgba', 'bgra', 'argb'),
    type: fc.constantFrom('unorm-int8', 'snorm-int16', 'signed-int8', 'unsigned-int32', 'half-float', 'float'),
    sides: fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 3, maxLength: 3 }),
    padding: fc.nat(3),
  })
  .map(({ kind, order, type, sides, padding }) => {
    const size = sides.slice(0, DIMENSIONS[kind]);
    const rowPitch = (size[0] + padding) * createTexelCodec({ order, type }).bytes;
    const slicePitch = rowPitch * ((size[1] ?? 1) + padding);
    const range = type.includes('norm') ? 1 : 100;
    const data = encodeTexels(
      { order, type },
      new Float32Array(800).map((_, i) => range * Math.sin(i * i)),
    );
    return createImage({
      kind,
      order,
      type,
      size,
      layers: kind.endsWith('array') ? sides[2] : 0,
      rowPitch,
      slicePitch,
      data,
    });
  });
const anySampler = fc
  .record({
    normalized: fc.boolean(),
    addressing: fc.constantFrom('clamp', 'clamp-to-edge', 'repeat', 'mirrored-repeat'),
    filter: fc.constantFrom('nearest', 'linear'),
    integerFilter: fc.constantFrom('truncate', 'round'),
  })
  .filter(({ normalized, addressing }) => normalized || !addressing.includes('repeat'))
  .map(createSampler);
const numbers = (length) =>
  fc.array(
    fc.integer({ min: -100, max: 200 }).map((n) => n / 80),
    { minLength: length, maxLength: length },
  );
const extentOf = ({ size, layers }) => (layers > 0 ? [...size, layers] : size);

describe('bulk reads equal single reads', () => {
  test('through a grid', () => {
    fc.assert(
      fc.property(anyImage, anySampler, numbers(18), (image, sampler, coordinates) => {
        const count = extentOf(image).length;
        const grid = coordinates.slice(0, 6 * count);
        const singles = [0, 1, 2, 3, 4, 5].flatMap((i) =>
          readImage(image, sampler, grid.slice(i * count, (i + 1) * count)),
        );
        expect([...resample(image, sampler, { size: [3, 2], grid }).data]).toEqual(singles);
      }),
      { numRuns: 400 },
    );
  });

  test.each(['affine', 'perspective'])('through the %s map', (kind) => {
    const planes = anyImage.filter(({ size }) => size.length > 1);
    fc.assert(
      fc.property(planes, anySampler, numbers(7), (image, sampler, [z, ...affine]) => {
        const matrix = [...affine, ...(kind === 'affine' ? [0, 0, 1] : [0.1, -0.2, 1.5])];
        const singles = [0, 1, 2, 3, 4, 5].flatMap((i) => {
          const point = [...mapPoint(matrix, [(i % 3) + 0.5, Math.floor(i / 3) + 0.5]), z];
          return readImage(image, sampler, point.slice(0, extentOf(image).length));
        });
        const options = { size: [3, 2], z, [kind]: kind === 'affine' ? affine : matrix };
        expect([...resample(image, sampler, options).data]).toEqual(singles);
      }),
      { numRuns: 200 },
    );
  });
});

test('a write changes its own texel and no other byte', () => {
  fc.assert(
    fc.property(anyImage, (image) => {
      const last = extentOf(image).map((side) => side - 1);
      const texel = encodeTexels(image, [1, 0, 1, 1]);
      const steps =
        image.kind === '1d-array' ? [texel.length, image.slicePitch] : [texel.length, image.rowPitch, image.slicePitch];
      const expected = image.data.slice();
      expected.set(
        texel,
        last.reduce((offset, index, axis) => offset + index * steps[axis], 0),
      );
      writeTexel(image, last, [1, 0, 1, 1]);
      expect(Buffer.from(image.data).equals(expected)).toBe(true);
    }),
  );
});

describe('refusals say why', () => {
  const plane = { kind: '2d', order: 'rgba', type: 'unorm-int8', size: [2, 2] };
  const square = createImage(plane);
  const warp = (options, image = square) => resample(image, createSampler(), { size: [1, 1], ...options });

  test.each([
    [/repeat is undefined without normalized/, () => createSampler({ addressing: 'repeat' })],
    [/Texel 4 along x is outside 0 to 3/, () => red(line, { addressing: 'none' }, 4)],
    [/Texel -1 along x/, () => red(line, { addressing: 'none', filter: 'linear' }, 0.25)],
    [/Texel 2 along y/, () => readTexel(square, [0, 2])],
    [/\[NaN\] is undefined/, () => red(line, {}, NaN)],
    [/\[Infinity\] is undefined/, () => red(line, {}, Infinity)],
    [/infinite or NaN/, () => red(floats('1d', [2], [1, Infinity]), { filter: 'linear' }, 1)],
    [/Integer coordinates are undefined/, () => readTexel(line, [0], createSampler({ normalized: true }))],
    [/Integer coordinates are undefined/, () => readTexel(line, [0], createSampler({ filter: 'linear' }))],
    [/1d-buffer image through a sampler/, () => red(floats('1d-buffer', [1], [1]), {}, 0)],
    [/Writing at \[2,0\] is undefined/, () => writeTexel(square, [2, 0], [0, 0, 0, 0])],
    [/four numbers/, () => writeTexel(square, [0, 0], [0, 0, 0, undefined])],
    [/whole numbers/, () => readTexel(line, [0.5])],
    [/list of 2 coordinates/, () => red(square, {}, 1)],
    [/Expected an image/, () => readTexel(plane, [0, 0])],
    [/Unknown addressing mode "wrap"/, () => createSampler({ addressing: 'wrap' })],
    [/Unknown image kind "cube"/, () => createImage({ ...plane, kind: 'cube' })],
    [/2 positive whole numbers/, () => createImage({ ...plane, size: [2, 0] })],
    [/number of layers/, () => createImage({ ...plane, kind: '2d-array' })],
    [/rowPitch must be .* at least 8 bytes/, () => createImage({ ...plane, rowPitch: 7 })],
    [/needs 16 bytes, but has 15/, () => createImage({ ...plane, data: new Uint8Array(15) })],
    [/typed array/, () => createImage({ ...plane, data: [1] })],
    [/the limit is/, () => createImage({ ...plane, size: [1e6, 1e6] })],
    [/exactly one of/, () => warp({})],
    [/affine must be 6 finite numbers/, () => warp({ affine: [1, 0, 0] })],
    [/needs 1x1x2 coordinates/, () => warp({ grid: [1] })],
    [/use a grid/, () => warp({ affine: [1, 0, 0, 0, 1, 0] }, line)],
    [/the limit is/, () => warp({ affine: [1, 0, 0, 0, 1, 0], size: [1e5, 1e5] })],
  ])('%s', (message, call) => {
    expect(call).toThrow(message);
  });
});
