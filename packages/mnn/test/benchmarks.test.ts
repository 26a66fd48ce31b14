import { backends } from '@tensel/testing/backends';
import { differenceOf, expectClose } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { load } from '@tensel/testing/engine';
import { mnnBenchmarkModel, mnnBenchmarkNames } from '@tensel/testing/mnn-benchmarks';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { describe, expect, test } from 'vitest';

// One each from Caffe, TensorFlow and TFLite, at sizes that `reference` gets through. The benchmark runs them all.
// Probabilities are compared relatively, so that the small ones count too.
const SMALL = [
  { name: 'squeezenetv1.1', shape: [1, 3, 67, 67], gain: 1, tolerance: { relative: 2e-4 } },
  { name: 'MobileNetV2_224', shape: [1, 3, 64, 64], gain: 1, tolerance: { relative: 2e-4 } },
  // Its hard swishes and gates shrink the signal, until with plain weights only the biases reach the output.
  { name: 'mobilenetV3', shape: [1, 64, 64, 3], gain: 2, tolerance: { ofLargest: 1e-4 } },
];

describe.runIf(hasTestData)("MNN's benchmark networks", () => {
  test('there are eight', () => expect(mnnBenchmarkNames()).toHaveLength(8));

  test.each(SMALL)(
    '$name, with seeded weights, agrees with the reference',
    async ({ name, shape, gain, tolerance }) => {
      const { bytes, inputs } = mnnBenchmarkModel(name, { gain });
      const [input] = Object.keys(inputs);
      const outputOf = async (backend, seed) => {
        await using model = await load(bytes, { backend });
        return Object.values(await model.run({ [input]: seededTensor(seededRandom(seed), shape) }))[0];
      };
      const expected = await outputOf('reference', 1);
      expect(expected.data.every(Number.isFinite)).toBe(true);
      expect(new Set(expected.data).size).toBeGreaterThan(expected.data.length / 2);
      for (const backend of backends.filter((each) => each !== 'reference')) {
        expectClose(await outputOf(backend, 1), expected, tolerance, backend);
        // A fault in an early layer shows only if the output depends on the input.
        expect(differenceOf(await outputOf(backend, 2), expected, { ofLargest: 0.02 })).toMatch(/values differ/);
      }
    },
  );
});
