import { hasTestData } from '@tensel/testing/data';
import { load } from '@tensel/testing/engine';
import { mnnBenchmarkModel, mnnBenchmarkNames } from '@tensel/testing/mnn-benchmarks';
import { describe, expect, test } from 'vitest';

// Seeding these takes seconds, and the benchmark runs them.
const LARGE = ['inception-v3', 'resnet-v2-50', 'nasnet'];

describe.runIf(hasTestData)("MNN's benchmark networks", () => {
  const names = hasTestData ? mnnBenchmarkNames() : [];
  test.each(names.filter((name) => !LARGE.includes(name)))('%s runs with seeded weights', async (name) => {
    const { bytes, inputs } = mnnBenchmarkModel(name);
    const model = await load(bytes, { backend: 'cpu' });
    const [{ data }] = Object.values(await model.run(inputs));
    await model.dispose();
    expect(data.every(Number.isFinite)).toBe(true);
    expect(new Set(data).size).toBeGreaterThan(data.length / 4);
  });
});
