import { sliceAxis } from '@tensel/ir/internal';
import { near } from '@tensel/testing/compare';
import { describe, expect, test } from 'vitest';
import { createCpuBackend } from '../src/index.ts';
import { printKernels } from '../src/print-kernels.ts';
import { HeapBuffer } from '../src/runtime/heap-buffer.ts';
import { sharedThreadPool } from '../src/runtime/shared.ts';
import { targets } from './all-targets.ts';
import { between, blank, expectAsReference, filled, onCpu, oneOf, planOf } from './compare.ts';
import { interpreterTarget } from './interpreter.ts';
import { append, attention, integers, tabulated } from './random-attention.ts';
import { many } from './random-steps.ts';

test('attention', () => expectAsReference(many(100, () => attention()).flat()));

test('attention over a long cache', () =>
  expectAsReference(many(30, () => attention({ queries: oneOf(1, 2), capacity: between(500, 800) })).flat()));

test('appending', () => expectAsReference(many(60, append).flat(), null));

describe.each([
  [8, { halves: false }],
  [16, { halves: true }],
])('with %i lanes', (lanes, options) => {
  const target = interpreterTarget(lanes, options);
  const small = () => attention({ queries: oneOf(1, 1, 2, 5, 35), capacity: oneOf(3, 20, 70), size: oneOf(3, 18) });
  test('attention', () => expectAsReference(many(12, small).flat(), near(2e-5), target));
  const long = () => attention({ queries: 1, capacity: 600, size: 18 });
  test('attention over a long cache', () => expectAsReference(many(4, long).flat(), near(2e-5), target));
  test('appending', () => expectAsReference(many(20, append).flat(), null, target));
});

/** The last `queries` of `count` tokens, causally, with two heads for each of the keys'. */
function causal(query, key, value, count) {
  const inputs = [query, key, value, integers([count]), integers([count - query.shape[2]])];
  const output = blank(query.shape);
  return { kind: 'attention', inputs, output, scale: 0.25, softcap: 0, reach: [Infinity, 0], whenBlind: 'zero' };
}

test.each([1, 21])('keys and values out of reach do not touch the results of %i queries', (queries) => {
  const broken = (place) =>
    tabulated([1, 1, 80, 8], 'f32', (...at) => (at[2] === place ? NaN : Math.sin(at[2] + at[3])));
  const steps = [60, 66, 79].map((place) => causal(filled([1, 2, queries, 8]), broken(place), broken(place), 80));
  return expectAsReference(steps.map((step) => ({ ...step, reach: [5, 0] })));
});

test.each([1, 300])('the bits of %i queries depend on neither the threads nor the capacity', async (queries) => {
  const [query, key, value] = [filled([1, 4, queries, 32]), filled([1, 2, 4000, 32]), filled([1, 2, 4000, 32])];
  const count = queries === 1 ? 3000 : 400;
  const stepFor = (capacity) => causal(query, sliceAxis(key, 2, 0, capacity), sliceAxis(value, 2, 0, capacity), count);
  await expectAsReference([stepFor(count)]);
  for (const target of targets) {
    const [alone] = await onCpu([stepFor(count)], 1, target);
    for (const threads of [1, 3]) {
      const [result] = await onCpu([stepFor(4000)], threads, target);
      expect(Buffer.from(result.buffer).equals(Buffer.from(alone.buffer))).toBe(true);
    }
  }
});

test('lengths share their kernels', async () => {
  const steps = [1, 2, 3, 8, 9, 64, 200].map((length) => {
    const cache = blank([1, 2, 3 * length, 16]);
    return causal(blank([1, 4, length, 16]), cache, cache, length);
  });
  expect((await printKernels(planOf(steps))).match(/^kernel /gm)).toHaveLength(3);
});

test("an input that is an output is updated where it lies, if it is the heap's", async () => {
  const { heap } = sharedThreadPool();
  const [cache, token, place] = [blank([1, 1, 3, 2]), blank([1, 1, 1, 2]), blank([1], 'i32')];
  const step = { kind: 'append', inputs: [token, place], output: cache, origins: [] };
  const backend = createCpuBackend();
  const plan = { inputs: [token.storage, cache.storage, place.storage], outputs: [cache.storage], steps: [step] };
  const program = await backend.compile(plan, () => {});
  const run = async (past, at, keep) =>
    (await program.run([Float32Array.of(8, 9), past, Int32Array.of(at)], { keep }))[0];

  const array = Float32Array.of(1, 2, 3, 4, 5, 6);
  expect(await run(array, 1)).toEqual(Float32Array.of(1, 2, 8, 9, 5, 6));
  expect(array).toEqual(Float32Array.of(1, 2, 3, 4, 5, 6));

  const buffer = HeapBuffer.from(heap, 'f32', array);
  expect(await run(buffer, 2, [true])).toBe(buffer);
  buffer.release();
  expect(await run(buffer, 0)).toEqual(Float32Array.of(8, 9, 3, 4, 8, 9));
  buffer.release();
  program.dispose();
  await backend.dispose();
  expect(() => buffer.retain()).toThrow('freed');
});
