import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { load } from '@tensel/testing/engine';
import { readZooCase, zooCaseNames } from '@tensel/testing/zoo';
import { describe, expect, test } from 'vitest';

// The reference backend takes many seconds over each of the others.
const SMALL = ['ultraface-rfb-320', 'ultraface-rfb-320-onnx', 'zq-landmark-106', 'silero-vad', 'face-blendshapes'];

describe.runIf(hasTestData).each(backends)('the zoo on %s', (backend) => {
  const names = hasTestData ? zooCaseNames() : [];
  test.each(names.filter((name) => backend !== 'reference' || SMALL.includes(name)))('%s', async (name) => {
    const { path, inputs, outputs, tolerance, meanTolerance = tolerance } = readZooCase(name);
    const model = await load(path, { backend });
    const results = await model.run(inputs);
    await model.dispose();
    expect(Object.keys(results).sort()).toEqual(outputs.map((output) => output.name).sort());
    for (const { name: output, dtype, shape, data, maxAbs } of outputs) {
      const result = results[output];
      expect({ dtype: result.dtype, shape: result.shape }).toEqual({ dtype, shape });
      expectClose(Float32Array.from(result.data, Number), data, { absolute: tolerance * maxAbs }, output);
      const errors = data.map((value, index) => Math.abs(value - Number(result.data[index])) / maxAbs);
      expect(errors.reduce((a, b) => a + b) / errors.length).toBeLessThanOrEqual(meanTolerance);
    }
  });
});
