import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { conformanceTolerance } from '@tensel/testing/conformance';
import { runOnnxRuntime, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';

/** Makers of seeded tensors, with a stream of numbers of their own. */
export function seeded(seed) {
  const random = seededRandom(seed);
  const floats = (shape, deviation = 1, mean = 0) => seededTensor(random, shape, deviation, mean);
  const integers = (dtype, shape, low, high) => {
    const values = Array.from(floats(shape).data, () => low + Math.floor(random() * (high - low + 1)));
    return tensor(dtype, shape, values);
  };
  return { random, floats, integers };
}

export const vector = (...values) => tensor('float32', [values.length], values);
export const weight = (value) => ({ weight: value });
export const scalar = (dtype, value) => weight(tensor(dtype, [], [value]));
export const list = (dtype, values) => weight(tensor(dtype, [values.length], values));

export async function expectOutputsOn(backend, model, expected, tolerance, options) {
  const actual = await runTensel(model, backend, options);
  for (const name of Object.keys(expected)) {
    const allowed = tolerance ?? conformanceTolerance(expected[name].dtype);
    expectClose(actual[name], expected[name], allowed, `${name} on ${backend}`);
  }
}

export async function expectOutputs(...comparison) {
  for (const backend of backends) await expectOutputsOn(backend, ...comparison);
}

export async function expectSameAsOnnxRuntime(model, tolerance) {
  const [expected] = await runOnnxRuntime(model.bytes, model.inputs);
  await expectOutputs(model, expected, tolerance);
}
