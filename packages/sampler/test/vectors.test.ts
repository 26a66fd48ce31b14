import { expectSame } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { fromHex, kebabCase, readVectors } from '@tensel/testing/vectors';
import { expect, test } from 'vitest';
import { createImage, createSampler, readImage, readTexel, resample } from '../src/index.ts';

const READ = { f: 'float32', i: 'int32', ui: 'uint32' };

function imageOf({ kind, order, type, size, layers, rowPitch, slicePitch, data }) {
  const names = { kind: kebabCase(kind), order: kebabCase(order), type: kebabCase(type) };
  return createImage({ ...names, size, layers, rowPitch, slicePitch, data: Buffer.from(data, 'hex') });
}

// The vectors allow a tolerance, but their values are the specification's in float32, and so are the sampler's.
test.runIf(hasTestData)('every reference read has the expected bits, singly and in bulk', () => {
  const vectors = readVectors('sampler');
  let checked = 0;
  for (const description of vectors.images) {
    const image = imageOf(description);
    const count = image.size.length + Math.sign(image.layers);
    for (const { sampler: given, coordType, coords, expect: hex } of description.groups) {
      const label = `${image.kind} ${image.order} ${image.type}, ${JSON.stringify(given)}, ${coordType} coordinates`;
      const sampler = given ? createSampler({ ...given, addressing: kebabCase(given.addressing) }) : undefined;
      const grid = fromHex(coords, `${coordType}32`);
      const expected = fromHex(hex, READ[description.read]);
      const points = Array.from({ length: grid.length / count }, (_, i) => grid.subarray(i * count, (i + 1) * count));
      const read = (point) =>
        coordType === 'int' ? readTexel(image, point, sampler) : readImage(image, sampler, point);
      expectSame(points.flatMap(read), expected, label);
      if (sampler) {
        const bulk = resample(image, sampler, { size: [points.length, 1], grid });
        expectSame(bulk.data, expected, label);
      }
      checked += points.length;
    }
  }
  expect(checked).toBe(vectors.counts.cases);
});
