// The expected values are what TensorFlow Lite 2.19's own kernels give for the same files and inputs.
import { readFileSync } from 'node:fs';
import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { load } from '@tensel/testing/engine';
import { describe, expect, test } from 'vitest';
import { operatorNames } from '../src/internal.ts';
import { cases } from './cases/all.ts';
import { netOf } from './cases/net.ts';
import { statefulCases } from './cases/sequences.ts';
import { run } from './helpers.ts';

/** For each case and each of its runs, the outputs by name. */
const expected = JSON.parse(readFileSync(new URL('cases/tensorflow-outputs.json', import.meta.url), 'utf8'));

function expectOutputs(results, outputs, ports) {
  expect(Object.keys(results)).toEqual(Object.keys(outputs));
  for (const { name, quantization } of ports) {
    const [dtype, shape, values] = outputs[name];
    expect([name, results[name].dtype, results[name].shape]).toEqual([name, dtype, shape]);
    const tolerance = dtype === 'float32' ? { absolute: 1e-5, relative: 1e-5 } : { absolute: quantization ? 1 : 0 };
    expectClose(Float32Array.from(results[name].data, Number), Float32Array.from(values), tolerance, name);
  }
}

describe.each(backends)('on %s', (backend) => {
  test.each(Object.keys(cases))('%s', async (name) => {
    const net = netOf(cases[name]);
    await using model = await load(net.bytes(), { backend, threads: 1 });
    if (name in statefulCases) {
      await using stream = model.stream();
      for (const outputs of expected[name]) expectOutputs(await stream.run(net.feeds), outputs, model.outputs);
    }
    expectOutputs(await model.run(net.feeds), expected[name][0], model.outputs);
  });
});

// TensorFlow has no plain kernel for the first, and draws other numbers for the second.
test.each([
  ['SAME', 1, [1, 2, 3, 1], [11, 12, 13, 12, 14, 16]],
  ['VALID', 2, [1, 2, 4, 1], [11, 12, 13, 14, 12, 14, 16, 18]],
])('Convolution2DTransposeBias with %s padding', async (_, padding, shape, values) => {
  const { y } = await run((net) => {
    const inputs = [net.x([1, 2, 1, 1], {}, [1, 2]), net.floats([1, 2, 3, 4], [1, 1, 4, 1]), net.floats([10])];
    net.op('Convolution2DTransposeBias', inputs, new Uint8Array(Int32Array.of(padding, 3, 1).buffer), { name: 'y' });
  });
  expect([y.shape, [...y.data]]).toEqual([shape, values]);
});

test.each([
  ['RANDOM_UNIFORM', 0.5, 1 / 3],
  ['RANDOM_STANDARD_NORMAL', 0, 1],
])('%s', async (type, mean, meanSquare) => {
  const { y } = await run((net) => net.op(type, [net.integers([100, 200])], {}, { name: 'y' }));
  const moments = [1, 2].map((power) => [...y.data].reduce((sum, value) => sum + value ** power, 0) / 20_000);
  expectClose(Float32Array.from(moments), Float32Array.of(mean, meanSquare), { absolute: 0.07 });
});

test('every operator has a test', () => {
  const tested = Object.values(cases).flatMap((build) => netOf(build).ops.map(({ type }) => type));
  const others = operatorNames.filter((name) => !tested.includes(name));
  expect(others).toEqual(['Convolution2DTransposeBias', 'RANDOM_STANDARD_NORMAL', 'RANDOM_UNIFORM']);
});
