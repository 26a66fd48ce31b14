import { hasTestData } from '@tensel/testing/data';
import { load } from '@tensel/testing/engine';
import { mnnBenchmarkModel, mnnBenchmarkNames } from '@tensel/testing/mnn-benchmarks';
import { describe, expect, test } from 'vitest';

// One each from Caffe, TensorFlow and TFLite. The benchmark runs them all.
const SMALL = ['squeezenetv1.1', 'MobileNetV2_224', 'mobilenetV3'];

describe.runIf(hasTestData)("MNN's benchmark networks", () => {
  test('there are eight', () => expect(mnnBenchmarkNames()).toHaveLength(8));

  test.each(SMALL)('%s runs with seeded weights', async (name) => {
    const { bytes, inputs } = mnnBenchmarkModel(name);
    const model = await load(bytes, { backend: 'cpu' });
    const [{ data }] = Object.values(await model.run(inputs));
    await model.dispose();
    expect(data.every(Number.isFinite)).toBe(true);
    expect(new Set(data).size).toBeGreaterThan(data.length / 4);
  });
});
