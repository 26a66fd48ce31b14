import { backends } from '@tensel/testing/backends';
import { expectClose, near } from '@tensel/testing/compare';
import { load } from '@tensel/testing/engine';
import { describe, expect, test } from 'vitest';
import { ADD, Net, netOf } from './cases/case.ts';
import { lenientCases, rareCases, stackUnequalParts } from './cases/lenient.ts';
import { failure, run } from './helpers.ts';

describe.each(backends)('on %s', (backend) => {
  test.each(Object.entries({ ...lenientCases, ...rareCases }))('%s', async (_name, [build, ...expected]) => {
    const results = Object.values(await run(build, { backend }));
    expect(results.map(({ shape }) => shape)).toEqual(expected.map(([shape]) => shape));
    for (const [index, result] of results.entries()) {
      expectClose(result, { ...result, data: result.data.map((_, place) => expected[index][1][place]) }, near(1e-6));
    }
  });

  test('ROIPooling gives the largest value in every bin', async () => {
    const [height, width, bins] = [9, 13, 3];
    const corners = [
      [0, 0, 12, 8],
      [2, 1, 10, 6],
      [5, 5, 5, 5],
      [-3, -2, 5, 3],
      [7, 3, 18, 11],
    ];
    const build = (net) => {
      const regions = net.floats(
        corners.flatMap((box) => [0, ...box]),
        [corners.length, 5],
      );
      const RoiParameters = { pooledHeight: bins, pooledWidth: bins, spatialScale: 1 };
      net.op('ROIPooling', [net.packed(1, 2, height, width), regions], { RoiParameters });
    };
    const { data } = netOf(build).inputs.x0;
    const spans = (first, last, size) =>
      [0, 1, 2].map((bin) =>
        [...Array(size).keys()].filter(
          (at) =>
            (at - first + 1) * bins > bin * (last - first + 1) && (at - first) * bins < (bin + 1) * (last - first + 1),
        ),
      );
    const largest = (plane, rows, columns) => {
      const values = rows.flatMap((row) => columns.map((column) => data[(plane * height + row) * width + column]));
      return values.length > 0 ? Math.max(...values) : 0;
    };
    const expected = corners.flatMap(([x1, y1, x2, y2]) =>
      [0, 1].flatMap((plane) =>
        spans(y1, y2, height).flatMap((rows) => spans(x1, x2, width).map((columns) => largest(plane, rows, columns))),
      ),
    );
    expect([...Object.values(await run(build, { backend }))[0].data]).toEqual(expected);
  });

  test('an input may have another rank than the file declares', async () => {
    const net = new Net();
    const x = net.input('x', [1, 2]);
    net.op('Shape', [x], undefined, { outputs: ['shape'] });
    net.op('Identity', [net.binary(ADD, x, net.floats([10], []))], undefined, { outputs: ['y'] });
    await using model = await load(net.file(), { backend, threads: 1 });
    for (const shape of [[2], [1, 2], [2, 1, 1]]) {
      const results = await model.run({ x: { shape, data: Float32Array.of(1, 2) } });
      expect([[...results.shape.data], results.y.shape, [...results.y.data]]).toEqual([shape, shape, [11, 12]]);
    }
  });
});

test('an image for a pool must keep its four axes', async () => {
  const attempt = run((net) => {
    net.op('Pooling', [net.packed(1, 1, 2, 2)], { Pool: { kernelX: 1, kernelY: 1, strideX: 1, strideY: 1 } });
    net.inputs.x0.shape = [1, 2, 2];
  });
  await expect(attempt).rejects.toMatchObject(failure('invalid-input', /input "x0": .* takes \[1, 1, 2, 2\]/));
});

test.each([
  ['too few updates', (net) => net.op('ScatterNd', [net.ints([0, 1], [2, 1]), net.x([1]), net.integers([2])])],
  ['parts whose counts differ', (net) => net.op('Pack', [net.x([2]), net.x([1])], { PackParam: {} })],
  ['a stack of parts that differ in size', stackUnequalParts],
  ['a matrix that is not square', (net) => net.op('Det', [net.x([2, 3])])],
])('a run fails for %s', (_name, build) =>
  expect(run(build)).rejects.toMatchObject(failure('invalid-input', /^node .* shape/)),
);

test('ROIPooling refuses a vast number of bins at once', async () => {
  const RoiParameters = { pooledHeight: 1, pooledWidth: 5e7, spatialScale: 1 };
  const attempt = run((net) =>
    net.op('ROIPooling', [net.packed(1, 1, 2, 2), net.floats([0, 0, 0, 1, 1], [1, 5])], { RoiParameters }),
  );
  await expect(attempt).rejects.toMatchObject(failure('limit', /50000000 bins/));
});
