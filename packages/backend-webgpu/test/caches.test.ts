import {
  broadcastTo,
  createReferenceBackend,
  isBuffer,
  permute,
  readContents,
  release,
  sliceAxis,
} from '@tensel/ir/internal';
import { call, convert, operand } from '@tensel/ops/internal';
import { hasGpu } from '@tensel/testing/gpu';
import { describe, expect, it } from 'vitest';
import { createWebGpuBackend } from '../src/index.ts';
import { copy, expectAsReference, source, target, valuesOf, whole } from './steps.ts';

const append = (tokens, places, output) => ({ kind: 'append', inputs: [tokens, places], output }) as const;
const integers = (fill) => source([fill.length], { format: 'i32', fill });

describe.runIf(hasGpu)('append', () => {
  it.each(['f32', 'f16', 'u8', 'i16', 'i64'])(
    'writes %s tokens of any strides, and leaves out those outside',
    (format) => {
      const fill = format === 'i64' ? () => BigInt(whole(99)()) : whole(99);
      const tokens = permute(source([5, 3, 3, 2], { format, fill, offset: 1 }), [0, 3, 2, 1]);
      const places = integers([2, -2, 6, 2 ** 31 - 1, -(2 ** 31)]);
      return expectAsReference(append(tokens, places, source([5, 2, 7, 3], { format, fill })), { tolerance: 0 });
    },
  );

  it('narrows tokens into what an earlier step has filled, with one place for all', () => {
    const cache = target([2, 2, 5, 3], 'f16');
    const steps = [
      copy(source(cache.shape), cache),
      append(source([2, 2, 2, 3]), broadcastTo(integers([1]), [2]), cache),
    ];
    return expectAsReference(steps, { tolerance: 0 });
  });
});

describe.runIf(hasGpu)('an input that is an output too', () => {
  const cache = source([1, 2, 6, 4]);
  const token = source([1, 2, 1, 4]);
  const place = source([1], { format: 'i64', fill: [0n] });

  /** Appends a token at the square of `place`, and copies the cache. `format` is what the token passes through. */
  function planThrough(format) {
    const [passing, start, seen] = [target(token.shape, format), target([1], 'i32'), target(cache.shape)];
    const square = call('mul', operand(0, 'i64'), operand(0, 'i64'));
    const converted = (input, output) => ({
      ...copy(input, output),
      expression: convert(operand(0, input.storage.type), output.storage.type),
    });
    const narrow = target(token.shape);
    const steps = [
      { kind: 'map', inputs: [place], output: start, expression: convert(call('min', square, 100n), 'i32') },
      converted(token, passing),
      converted(passing, narrow),
      append(narrow, start, cache),
      copy(cache, seen),
    ].map((step, index) => ({ ...step, origins: [{ name: `${index}`, operator: step.kind }] }));
    return {
      inputs: [cache, token, place].map(({ storage }) => storage),
      outputs: [cache.storage, seen.storage],
      steps,
    };
  }

  async function withPrograms(plan, work) {
    const backend = await createWebGpuBackend();
    const [program, reference] = await Promise.all(
      [backend, createReferenceBackend()].map((each) => each.compile(plan, () => {})),
    );
    const expected = valuesOf(cache).slice();
    const run = async (given, at, keep) => {
      const added = valuesOf(source(token.shape));
      const [updated, seen] = await program.run([given, added, BigInt64Array.of(at)], { keep: [keep] });
      await reference.run([expected, added, BigInt64Array.of(at)], {});
      expect([await readContents(updated), seen]).toEqual([expected, expected]);
      return updated;
    };
    await work(run);
    program.dispose();
    await backend.dispose();
  }

  it.each([
    ['on the GPU', 'f32'],
    ['around a segment on the CPU', 'f64'],
  ])('is copied from an array, and then updated in place, %s', (_name, format) =>
    withPrograms(planThrough(format), async (run) => {
      const given = valuesOf(cache).slice();
      const kept = await run(given, 0n, true);
      expect([isBuffer(kept), given]).toEqual([true, valuesOf(cache)]);
      for (const at of [1n, 2n, 1n]) {
        expect(await run(kept, at, true)).toBe(kept);
        release(kept);
      }
      const array = await run(kept, 0n, false);
      expect([isBuffer(array), kept.isShared]).toEqual([false, false]);
      release(kept);
      expect(await run(array, 2n, false)).not.toBe(array);
    }),
  );

  it('stays whole when a place overflows and the run is repeated on the CPU', () =>
    withPrograms(planThrough('f32'), async (run) => {
      const kept = await run(valuesOf(cache), 1n, true);
      // In 32 bits its square is 0.
      release(await run(kept, 65536n, true));
      release(kept);
    }));

  it("leaves the caller's array unchanged when the append itself runs on the CPU", async () => {
    const wide = source(cache.shape, { format: 'f64' });
    const added = sliceAxis(source(cache.shape, { format: 'f64', constant: true }), 2, 0, 1);
    const start = source([1], { format: 'i32', fill: [3], constant: true });
    const steps = [{ ...append(added, start, wide), origins: [{ name: 'append', operator: 'append' }] }];
    const backend = await createWebGpuBackend();
    const program = await backend.compile({ inputs: [wide.storage], outputs: [wide.storage], steps }, () => {});
    const given = valuesOf(wide).slice();
    const expected = given.slice();
    for (const head of [0, 24]) expected.set(valuesOf(added).subarray(head, head + 4), head + 12);
    expect([await program.run([given], {}), given]).toEqual([[expected], valuesOf(wide)]);
    program.dispose();
    await backend.dispose();
  });
});
