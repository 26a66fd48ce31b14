import { copyStep } from '@tensel/ir/internal';
import { expect, test } from 'vitest';
import { targets } from './all-targets.ts';
import { between, blank, expectAsReference, filled, holding, onCpu, oneOf, random } from './compare.ts';
import { many } from './random-steps.ts';

const SPECIAL = [0, -0, Number.NaN, Infinity, -Infinity, 1e-40, -1e-40];
const DRAWS = {
  f32: () => (random() < 0.2 ? oneOf(...SPECIAL) : between(-50, 50) / 7),
  f64: () => (random() < 0.2 ? oneOf(...SPECIAL) : 1 + between(-50, 50) * 2 ** -40),
  i32: () => oneOf(-(2 ** 31), 2 ** 31 - 1, between(-999, 999)),
  u32: () => oneOf(0, 2 ** 32 - 1, 2 ** 31 + between(-999, 999)),
  i64: () => oneOf(-(2n ** 63n), 2n ** 63n - 1n, 2n ** 40n + BigInt(between(-9, 9)), BigInt(between(-9, 9))),
  u64: () => oneOf(2n ** 64n - 1n, 2n ** 63n + BigInt(between(-9, 9)), BigInt(between(0, 9))),
};
const NARROW = { i8: Int8Array, u8: Uint8Array, i16: Int16Array, f16: Uint16Array };

function topK(input, k, largest = oneOf(true, false)) {
  return { kind: 'topK', largest, inputs: [input], output: blank([input.shape[0], k], 'i32') };
}

function narrow(format, shape) {
  const data = NARROW[format].from({ length: shape[0] * shape[1] }, () => between(0, 2 ** 16 - 1));
  return { ...blank(shape), storage: holding(format, data) };
}

test('top-k of every format, with ties, NaN and both zeros', () => {
  const steps = [...Object.keys(DRAWS), ...Object.keys(NARROW)].flatMap((type) =>
    [1, 5, 16, 33, 700].map((size) => {
      const shape = [between(1, 3), size];
      const input =
        type in NARROW ? narrow(type, shape) : filled(shape, { type, values: many(shape[0] * size, DRAWS[type]) });
      return topK(input, oneOf(1, size, between(1, size), between(1, Math.min(size, 20))));
    }),
  );
  return expectAsReference(steps, null);
});

test('top-k of rows that take several tasks', () => {
  const rising = filled([1, 30_000], { values: Array.from({ length: 30_000 }, (_, index) => index >> 1) });
  return expectAsReference(
    [topK(rising, 30_000, true), topK(filled([2, 90_001]), 9001), topK(filled([900, 70]), 9)],
    null,
  );
});

function scatter(type, operation, size, count, inner) {
  const indices = filled([count], { type: 'i32', values: many(count, () => between(-size, size - 1)) });
  const wholeNumbers = (shape) => filled(shape, { type, values: many(shape[0] * shape[1], () => oneOf(1, -1, 2)) });
  const output = blank([size, inner], type);
  return [
    copyStep(wholeNumbers([size, inner]), output),
    { kind: 'scatter', operation, inputs: [indices, wholeNumbers([count, inner])], output },
  ];
}

test('scatters with repeated indices', () => {
  const steps = ['replace', 'sum', 'product', 'max', 'min'].flatMap((operation) =>
    ['f32', 'i32', 'i64', 'f64'].flatMap((type) => scatter(type, operation, between(1, 6), 9, oneOf(1, 3, 16, 21, 37))),
  );
  return expectAsReference(steps, null);
});

test('scatters that take several tasks', () =>
  expectAsReference([...scatter('f32', 'replace', 50, 200_000, 1), ...scatter('f32', 'sum', 3, 2000, 531)], null));

test.each(targets)("a scatter's index out of range fails the run and is named, on $label", async (target) => {
  for (const size of [5, 0]) {
    const inputs = [filled([1], { type: 'i32', values: [7] }), filled([1, 4000])];
    const step = { kind: 'scatter', operation: 'replace', inputs, output: blank([size, 4000]) };
    await expect(onCpu([step], 1, target)).rejects.toMatchObject({
      code: 'invalid-input',
      message: `node "step" (Test): index 7 is out of range for an axis of size ${size}`,
    });
  }
});
