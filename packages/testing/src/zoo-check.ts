import { type BackendName, load } from 'tensel';
import { expect } from 'vitest';
import { expectClose } from './compare.ts';
import type { ZooCase } from './zoo.ts';

export async function expectZooCase(zooCase: ZooCase, backend: BackendName): Promise<void> {
  const { path, inputs, outputs, tolerance, meanTolerance = tolerance } = zooCase;
  await using model = await load(path, { backend });
  const results = await model.run(inputs);
  expect(Object.keys(results).sort()).toEqual(outputs.map((output) => output.name).sort());
  for (const { name, dtype, shape, data, maxAbs, stride = 1, head } of outputs) {
    const result = results[name];
    expect({ dtype: result.dtype, shape: result.shape }).toEqual({ dtype, shape });
    const all = Float32Array.from(result.data as Float32Array, Number).filter((_, index) => index % stride === 0);
    const [actual, expected] = [all, data].map((values) => values.subarray(0, head));
    expectClose(actual, expected, { absolute: tolerance * maxAbs }, name);
    const errors = expected.map((value, index) => Math.abs(value - actual[index]) / maxAbs);
    expect(errors.reduce((a, b) => a + b) / errors.length).toBeLessThanOrEqual(meanTolerance);
  }
}
