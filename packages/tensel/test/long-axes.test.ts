// Signals of millions of samples: the results are right, and no plan holds a table that follows their length.
import { createCpuBackend } from '@tensel/backend-cpu';
import { createGraph, createModel } from '@tensel/graph';
import { byteLengthOf, readsOf } from '@tensel/ir/internal';
import { expectClose } from '@tensel/testing/compare';
import { describe, expect, test } from 'vitest';

/** Just past the longest table that a plan may hold. */
const LENGTH = 2 ** 22 + 12_345;
const MOST_CONSTANT_BYTES = 1.5 * 2 ** 20;
const MOST_STEPS = 500;

const sampleAt = (index) => (index * 7) % 1013;

// Plain loops, here and in `expectValues`: over millions of samples, `map` and `findIndex` take longer than the models.
function floats(shape, valueAt = sampleAt) {
  const data = new Float32Array(shape.reduce((a, b) => a * b, 1));
  for (let index = 0; index < data.length; index++) data[index] = valueAt(index);
  return { dtype: 'float32', shape, data };
}

async function run(x, build) {
  const graph = createGraph();
  const y = build(graph, graph.input('x', 'float32'));
  const backend = await createCpuBackend({ threads: 1 });
  const compile = backend.compile.bind(backend);
  const steps = [];
  backend.compile = (plan, ...rest) => {
    steps.push(...plan.steps);
    return compile(plan, ...rest);
  };
  await using model = await createModel(graph.build({ y }), backend);
  const result = (await model.run({ x })).y;
  const storages = [...new Set(steps.flatMap(readsOf).map(({ storage }) => storage))];
  const constantBytes = storages.reduce((sum, storage) => sum + (storage.constant ? byteLengthOf(storage) : 0), 0);
  expect(constantBytes).toBeLessThan(MOST_CONSTANT_BYTES);
  expect(steps.length).toBeGreaterThan(0);
  expect(steps.length).toBeLessThan(MOST_STEPS);
  return result;
}

function expectValues({ data }, length, valueAt, tolerance = 0) {
  expect(data.length).toBe(length);
  for (let index = 0; index < length; index++) {
    const expected = valueAt(index);
    if (!(Math.abs(Number(data[index]) - expected) <= tolerance))
      expect.fail(`${data[index]} for ${expected} at ${index}`);
  }
}

const modulo = (index, period) => ((index % period) + period) % period;
const SOURCES = {
  edge: (index, size) => Math.min(Math.max(index, 0), size - 1),
  wrap: modulo,
  reflect: (index, size) => (size === 1 ? 0 : size - 1 - Math.abs(modulo(index, 2 * size - 2) - (size - 1))),
  symmetric: (index, size) => size - 0.5 - Math.abs(modulo(index, 2 * size) - (size - 0.5)),
};

describe.each(Object.keys(SOURCES))('%s padding', (mode) => {
  test.each([
    [600_000, 256, 255],
    [200_000, 500_001, 0],
    [1, 300_000, 300_001],
    [2, 300_001, 7],
    [5, 300_002, 300_003],
  ])('of %i samples by %i and %i', async (size, before, after) => {
    const padded = await run(floats([2, size]), (graph, x) => graph.apply('pad', [x, [0, before, 0, after]], { mode }));
    const total = before + size + after;
    const sourceOf = SOURCES[mode];
    expectValues(padded, 2 * total, (index) =>
      sampleAt(Math.floor(index / total) * size + sourceOf((index % total) - before, size)),
    );
  });
});

describe('a resize', () => {
  const resize = (x, sizes, attributes) =>
    run(x, (graph, ref) => graph.apply('resize', [ref, undefined, sizes], attributes));

  test('interpolates at any ratio', async () => {
    const inSize = 1_000_003;
    const result = await resize(floats([inSize]), [LENGTH], { filter: 'linear' });
    const valueAt = (index) => {
      const position = Math.min(Math.max(((index + 0.5) * inSize) / LENGTH - 0.5, 0), inSize - 1);
      const low = Math.floor(position);
      return sampleAt(low) + (position - low) * (sampleAt(low + 1) - sampleAt(low));
    };
    expectValues(result, LENGTH, valueAt, 2e-4);
  });

  test('finds the nearest sample where float32 cannot tell neighbours apart', async () => {
    const [inSize, outSize] = [3 * LENGTH + 1, 3 * LENGTH + 2];
    const attributes = { filter: 'nearest', coordinates: 'asymmetric', rounding: 'floor' };
    const result = await resize(floats([inSize]), [outSize], attributes);
    expectValues(result, outSize, (index) => sampleAt(Math.max(0, index - 1)));
  });

  test('averages a hundred thousand samples for each result without drifting', async () => {
    const x = floats([2, LENGTH], (index) => (index < LENGTH ? 0.1 : 1000.1));
    const result = await resize(x, [2, 80], { filter: 'linear', antialias: true });
    expectValues(result, 160, (index) => (index < 80 ? 0.1 : 1000.1), 2e-3);
  });

  test('extrapolates outside its region, in each row', async () => {
    const result = await run(
      floats([2, 3], (index) => index),
      (graph, x) => {
        const region = graph.constant(floats([2], (index) => [-0.5, 1.5][index]));
        const attributes = { filter: 'linear', coordinates: 'tf-crop-and-resize', axes: [1], extrapolation: -9 };
        return graph.apply('resize', [x, undefined, [2 ** 21 + 1], region], attributes);
      },
    );
    const valueAt = (index) => {
      const position = (index % (2 ** 21 + 1)) / 2 ** 19 - 1;
      return position < 0 || position > 2 ? -9 : position + 3 * Math.floor(index / (2 ** 21 + 1));
    };
    expectValues(result, 2 ** 22 + 2, valueAt, 1e-6);
  });
});

test("an average pool's windows at the ends count fewer taps", async () => {
  const attributes = { sizes: [3], padding: [1, 1] };
  const result = await run(floats([1, 1, LENGTH]), (graph, x) => graph.apply('averagePool', [x], attributes));
  const valueAt = (index) => {
    if (index === 0) return (sampleAt(0) + sampleAt(1)) / 2;
    if (index === LENGTH - 1) return (sampleAt(index - 1) + sampleAt(index)) / 2;
    return (sampleAt(index - 1) + sampleAt(index) + sampleAt(index + 1)) / 3;
  };
  expectValues(result, LENGTH, valueAt, 1e-4);
});

test('positions and ranges count to the end', async () => {
  const x = floats([LENGTH]);
  expectValues(await run(x, (graph, ref) => graph.apply('positions', [ref], { axis: 0 })), LENGTH, (index) => index);
  const range = (dtype, start, step) =>
    run(x, (graph, ref) => {
      const size = graph.apply('size', [ref], { dtype });
      return graph.apply('range', [start, graph.apply('add', [graph.apply('mul', [size, step]), start]), step]);
    });
  expectValues(await range('int64', 2 ** 40, -3), LENGTH, (index) => 2 ** 40 - 3 * index);
  expectValues(await range('int32', -5, 2), LENGTH, (index) => 2 * index - 5);
  expectValues(await range('float32', 1, 0.5), LENGTH, (index) => 1 + index / 2);
});

test.each([
  ['zeros', [0, sampleAt(LENGTH - 1), sampleAt((LENGTH - 1) / 2), 0]],
  ['border', [sampleAt(0), sampleAt(LENGTH - 1), sampleAt((LENGTH - 1) / 2), sampleAt(LENGTH - 1)]],
  ['reflection', [(LENGTH - 1) / 4, LENGTH - 1, (LENGTH - 1) / 2, (LENGTH - 1) / 2].map(sampleAt)],
])('a grid samples with %s padding', async (padding, expected) => {
  const { data } = await run(floats([1, 1, LENGTH]), (graph, x) => {
    const grid = graph.constant(floats([1, 4, 1], (index) => [-1.5, 1, 0, 2][index]));
    return graph.apply('gridSample', [x, grid], { padding, alignCorners: true });
  });
  expectClose(data, expected, { absolute: 0 });
});

test('one part of millions is taken without listing the others', async () => {
  const part = await run(floats([LENGTH]), (graph, x) => graph.apply('part', [x, [-2], undefined], { axis: 0 }));
  expectValues(part, 1, () => sampleAt(LENGTH - 2));
});

test('a signal in the place of a shape is refused', () =>
  expect(run(floats([LENGTH]), (graph, x) => graph.apply('reshape', [x, x]))).rejects.toMatchObject({ code: 'limit' }));
