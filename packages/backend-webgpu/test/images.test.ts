import * as onCpu from '@tensel/ops';
import { createImage, createSampler, readImage as readOnCpu } from '@tensel/sampler';
import { backends } from '@tensel/testing/backends';
import { expectClose, expectSame } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { hasGpu } from '@tensel/testing/gpu';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { fromHex, kebabCase, readVectors } from '@tensel/testing/vectors';
import { describe, expect, it } from 'vitest';
import { binaryImage, copyImage, downloadImage, preluImage, readImage, remquo, uploadImage } from '../src/index.ts';
import { expectNear } from './steps.ts';

const random = seededRandom(5);
const isFullRun = backends.includes('webgpu');

function packed(shape: number[], type = 'float', layout = 'nchw') {
  return onCpu.packImage(seededTensor(random, shape, 4), { type, layout });
}

/** Also the components past the last channel must agree. */
async function expectSameImage(actual, expected, tolerance = 1e-5) {
  const image = await downloadImage(await actual);
  expect([image.type, image.size, image.shape, image.layout]).toEqual([
    expected.type,
    expected.size,
    expected.shape,
    expected.layout,
  ]);
  expectNear(image.data, expected.data, tolerance);
}

describe.runIf(hasGpu)('the sampler', () => {
  const modes = ['clamp-to-edge', 'clamp', 'repeat', 'mirrored-repeat'];
  const kinds = [
    ['1d', [5], 0],
    ['1d-array', [5], 3],
    ['2d', [5, 3], 0],
    ['2d-array', [4, 1], 2],
    ['3d', [3, 4, 2], 0],
  ];

  it.each(kinds)('agrees with @tensel/sampler on %s images', async (kind, size, layers) => {
    const data = Uint8Array.from({ length: 200 }, () => 256 * random());
    const image = createImage({ kind, order: 'rg', type: 'unorm-int8', size, layers, data });
    const onGpu = await uploadImage(image);
    const count = size.length + Math.sign(layers);
    // Eighths land on junctions and between layers.
    const points = Array.from({ length: 200 }, () =>
      Array.from({ length: count }, () => Math.floor(40 * random()) / 8 - 2),
    );
    for (const addressing of modes) {
      for (const filter of ['nearest', 'linear']) {
        const sampler = createSampler({ normalized: addressing !== 'clamp', addressing, filter });
        const expected = points.flatMap((point) => readOnCpu(image, sampler, point));
        expectClose(
          await readImage(onGpu, sampler, points.flat()),
          expected,
          { absolute: 1e-6 },
          `${addressing} ${filter}`,
        );
      }
    }
  });

  it.each([
    ['truncate', 'signed-int32', Int32Array.of(-7, 4, -2, 2 ** 31 - 1, 2 ** 31 - 1)],
    ['round', 'signed-int16', Int16Array.of(-7, 4, -1, 0, 9)],
    ['round', 'unsigned-int32', Uint32Array.of(2 ** 32 - 1, 2 ** 32 - 6, 2 ** 32 - 3, 2 ** 32 - 3, 2 ** 32 - 9)],
  ])('filters integers by %s: %s', async (integerFilter, type, data) => {
    const image = createImage({ kind: '1d', order: 'r', type, size: [5], data });
    const sampler = createSampler({ addressing: 'clamp-to-edge', filter: 'linear', integerFilter });
    const points = [0, 0.75, 1, 1.25, 2, 2.25, 2.5, 3.5, 4, 4.25, 6];
    const values = await readImage(await uploadImage(image), sampler, points);
    expect([...values]).toEqual(points.flatMap((point) => readOnCpu(image, sampler, [point])));
  });

  it('refuses what is undefined', async () => {
    const image = await uploadImage(createImage({ kind: '2d', order: 'r', type: 'signed-int8', size: [2, 2] }));
    const refusal = (text) => ({ code: 'invalid-input', message: expect.stringContaining(text) });
    expect(await readImage(image, { addressing: 'none' }, [1, 1])).toEqual(Int32Array.of(0, 0, 0, 1));
    await expect(readImage(image, { addressing: 'none' }, [2, 0])).rejects.toMatchObject(refusal('outside'));
    await expect(readImage(image, { filter: 'linear' }, [0, 0])).rejects.toMatchObject(refusal('integerFilter'));
    await expect(readImage(image, { addressing: 'repeat' }, [0, 0])).rejects.toMatchObject(refusal('normalized'));
    await expect(readImage(image, {}, [0, Number.NaN])).rejects.toMatchObject(refusal('NaN'));
    await expect(readImage(image, {}, [0, 0, 0])).rejects.toMatchObject(refusal('2 coordinates'));
    image.texture.destroy();
    await expect(readImage(image, {}, [0, 0])).rejects.toMatchObject(refusal('cannot be read'));
    const wide = createImage({ kind: '1d', order: 'r', type: 'unorm-int8', size: [2 ** 17] });
    await expect(uploadImage(wide)).rejects.toMatchObject({ code: 'limit' });
  });

  it.runIf(hasTestData && isFullRun)('gives every reference read', async () => {
    for (const { kind, order, type, data, read, groups, ...layout } of readVectors('sampler').images) {
      const names = { kind: kebabCase(kind), order: kebabCase(order), type: kebabCase(type) };
      const image = await uploadImage(createImage({ ...layout, ...names, data: Buffer.from(data, 'hex') }));
      for (const { sampler, coordType, coords, expect: hex } of groups.filter((group) => group.sampler)) {
        const values = await readImage(
          image,
          { ...sampler, addressing: kebabCase(sampler.addressing) },
          fromHex(coords, `${coordType}32`),
        );
        const expected = fromHex(hex, { f: 'float32', i: 'int32', ui: 'uint32' }[read]);
        const tolerance = sampler.filter === 'linear' ? { ofLargest: 1e-5 } : undefined;
        expectClose(values, expected, tolerance, `${kind} ${order} ${type} ${JSON.stringify(sampler)}`);
      }
    }
  });
});

describe.runIf(hasGpu)('image operators against @tensel/ops', () => {
  const shape = [2, 6, 3, 5];
  const both = async (name, ...args) => {
    const uploaded = await Promise.all(args.map((argument) => (argument.data ? uploadImage(argument) : argument)));
    const [actual, expected] =
      name === 'binaryImage' ? [binaryImage, onCpu.binaryImage] : [preluImage, onCpu.preluImage];
    return [actual(...uploaded), expected(...args)];
  };
  const shared =
    'ADD SUB MUL REALDIV MINIMUM MAXIMUM GREATER LESS_EQUAL EQUAL FLOORDIV FLOORMOD MOD POW SquaredDifference';
  const cases = [
    ...`${shared} ATAN2 MUL_SILU`.split(' ').map((operation) => [operation, 'float']),
    ...`${shared} BITWISE_XOR LEFTSHIFT LOGICALOR`.split(' ').map((operation) => [operation, 'signed-int32']),
    ['ADD', 'half-float'],
    ['LESS', 'half-float'],
  ];

  it.each(cases)('%s on %s', async (operation, type) =>
    expectSameImage(...(await both('binaryImage', operation, packed(shape, type), packed(shape, type))), 2e-4),
  );

  it.each([
    ['a scalar first, with ReLU', packed([1, 1, 1, 1]), packed(shape), { relu: true }],
    ['integers beside halves', packed(shape, 'signed-int32'), packed([1, 1, 1, 1], 'half-float'), {}],
    ['two layouts, into integers', packed([2, 3, 5, 6], 'float', 'nhwc'), packed(shape), { type: 'signed-int32' }],
  ])('binaryImage with %s', async (_name, a, b, options) =>
    expectSameImage(...(await both('binaryImage', 'SUB', a, b, options))),
  );

  it.each([[[1, 6, 1, 1]], [[1, 1, 1, 1]], [[2, 1, 1, 5]]])('preluImage with a slope of %j', async (slope) =>
    expectSameImage(...(await both('preluImage', packed(shape), packed(slope)))),
  );

  it('copies, alone or into a larger image of another type', async () => {
    const source = packed(shape);
    await expectSameImage(copyImage(await uploadImage(source)), source, 0);
    for (const type of ['half-float', 'signed-int32']) {
      const larger = packed([2, 6, 4, 7], type);
      await expectSameImage(
        copyImage(await uploadImage(source), await uploadImage(larger)),
        onCpu.copyImage(source, larger),
      );
    }
  });

  it('refuses images that do not fit', async () => {
    const [a, b] = await Promise.all([packed(shape), packed([1, 6, 3, 4])].map((image) => uploadImage(image)));
    const attempts = [
      () => binaryImage('ADD', a, b),
      () => binaryImage('PLUS', a, a),
      () => binaryImage('BITWISE_OR', a, a),
      () => binaryImage('ADD', a, { ...b, shape }),
      () => preluImage(a, b),
      () => copyImage(a, b),
      () => copyImage(a, a),
    ];
    for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject({ code: 'invalid-input' });
  });

  it('remquo rounds its quotient to even', async () => {
    const result = await remquo(Float32Array.of(5, 7, -7.5, 1), Float32Array.of(2, 2, 2, 0));
    expect(result).toEqual({
      remainder: Float32Array.of(1, -1, 0.5, Number.NaN),
      quotient: Int32Array.of(2, 4, -4, 0),
    });
  });

  it.runIf(hasTestData)('remquo gives the bits of every reference vector', async () => {
    const rows = Object.values(readVectors('remquo').float).flat();
    const [x, y, expected] = [0, 1, 2].map((column) => fromHex(rows.map((row) => row[column]).join(''), 'float32'));
    const { remainder, quotient } = await remquo(x, y);
    expectSame(remainder, expected);
    expect([...quotient]).toEqual(rows.map((row) => row[3]));
  });
});
