import { flopsOf } from '@tensel/ir/internal';
import { readOnnx } from '@tensel/onnx';
import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { oneNode, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { plansOf } from '@tensel/testing/plans';
import { describe, expect, test } from 'vitest';

import { expectSameAsOnnxRuntime, scalar, seeded, weight } from './helpers.ts';

const { floats } = seeded(19);

const dft = (x, attributes = {}, length = undefined) =>
  oneNode('DFT', [x, length && scalar('int64', length)], attributes, { outputs: [x.dtype] });

/** One bin of `[signals, samples, parts]` by the definition, in float64. */
function binOf({ shape: [, samples, parts], data }, signal, bin, length, sign) {
  const sum = [0, 0];
  for (let sample = 0; sample < Math.min(samples, length); sample++) {
    const angle = (sign * 2 * Math.PI * ((sample * bin) % length)) / length;
    const start = (signal * samples + sample) * parts;
    const [real, imaginary] = [data[start], parts === 2 ? data[start + 1] : 0];
    sum[0] += real * Math.cos(angle) - imaginary * Math.sin(angle);
    sum[1] += real * Math.sin(angle) + imaginary * Math.cos(angle);
  }
  return sum.map((part) => (sign > 0 ? part / length : part));
}

/** Compares bins from all over the spectrum, to a share of their usual size. */
async function expectSpectrum(backend, x, { inverse = 0, onesided = 0, length = x.shape[1], share = 2e-6 } = {}) {
  const { y0 } = await runTensel(dft(x, { inverse, onesided }, length), backend);
  const [signals, bins] = [x.shape[0], onesided ? (length >> 1) + 1 : length];
  expect(y0.shape).toEqual([signals, bins, 2]);
  const usualSize = Math.sqrt(Math.min(length, x.shape[1]) * x.shape[2]) / (inverse ? length : 1);
  for (let trial = 0; trial <= 24; trial++) {
    const [signal, bin] = [trial % signals, Math.round((trial / 24) ** 2 * (bins - 1))];
    binOf(x, signal, bin, length, inverse ? 1 : -1).forEach((part, index) => {
      const error = Math.abs(y0.data[2 * (signal * bins + bin) + index] - part);
      expect(error / usualSize, `bin ${bin}`).toBeLessThan(share);
    });
  }
}

describe.each(backends)('a long DFT on %s', (backend) => {
  test.each([
    ['a power of two', [1, 16384, 1], { onesided: 1 }],
    ['mixed factors', [3, 480, 2], {}],
    ['a prime radix', [2, 4 * 251, 2], { inverse: 1 }],
    ['a prime length', [2, 1031, 2], {}],
    ['a large prime among its factors', [1, 6 * 257, 2], { inverse: 1 }],
    ['zeros added', [2, 700, 1], { length: 1200, onesided: 1 }],
    ['samples cut off', [2, 900, 2], { length: 768 }],
  ])('of %s', (_name, shape, options) => expectSpectrum(backend, floats(shape), options));

  test('keeps the precision of float64', () =>
    expectSpectrum(backend, tensor('float64', [1, 733, 2], [...floats([1466]).data]), { share: 1e-13 }));

  test.each([1024, 1125])('gives back a real signal of %i samples from half its spectrum', async (length) => {
    const x = floats([2, length, 1]);
    const { y0: spectrum } = await runTensel(dft(x, { onesided: 1 }), backend);
    const { y0 } = await runTensel(dft(spectrum, { inverse: 1, onesided: 1 }, length), backend);
    expectClose(y0, x, { ofLargest: 1e-6 });
  });

  test('of no signals is empty', async () => {
    expect((await runTensel(dft(floats([0, 1031, 2])), backend)).y0.shape).toEqual([0, 1031, 2]);
  });
});

test("a long DFT along an outer axis, and an STFT of long frames, equal ONNX Runtime's", async () => {
  await expectSameAsOnnxRuntime(dft(floats([2, 512, 3, 2]), { axis: 1 }), { ofLargest: 1e-5 });
  const operands = [floats([2, 1600, 1]), scalar('int64', 256), weight(floats([1024]))];
  await expectSameAsOnnxRuntime(oneNode('STFT', operands), { ofLargest: 1e-5 });
});

test.each([2 ** 14, 10007])('the work for %i points grows as n log n', async (length) => {
  const { bytes, inputs } = dft(floats([1, length, 2]));
  const steps = (await plansOf(await readOnnx(bytes), inputs)).flatMap((plan) => plan.steps);
  expect(steps.reduce((sum, step) => sum + flopsOf(step), 0)).toBeLessThan(300 * length * Math.log2(length));
});
