import { readFileSync } from 'node:fs';
import { createModel } from '@tensel/graph';
import { call, operand } from '@tensel/ops/internal';
import { near } from '@tensel/testing/compare';
import { describe, expect, test } from 'vitest';
import { createBackendOn } from '../../backend-cpu/src/backend.ts';
import { Heap } from '../../backend-cpu/src/runtime/heap.ts';
import { ThreadPool } from '../../backend-cpu/src/runtime/thread-pool.ts';
import { blank, expectAsReference, filled, onCpu } from '../../backend-cpu/test/compare.ts';
import { averaging, powers } from '../../backend-cpu/test/powers.ts';
import { conv, same } from '../../backend-cpu/test/random-steps.ts';
import { createX64Backend } from '../src/index.ts';
import { createX64Target } from '../src/internal.ts';
import { GuardedHeap } from './guarded-heap.ts';
import { listing } from './kernels.ts';
import { isLinuxOnX64 } from './levels.ts';

/** Of the pages that can run, cannot be written, and belong to no file. */
function codeBytes() {
  const ranges = [...readFileSync('/proc/self/maps', 'utf8').matchAll(/^(\w+)-(\w+) r-xp 0+ 00:00 0 *$/gm)];
  return ranges.reduce((sum, [, start, end]) => sum + Number(BigInt(`0x${end}`) - BigInt(`0x${start}`)), 0);
}

describe.runIf(isLinuxOnX64)('machine code', () => {
  test('lies in pages that are not writable, and 1,000 models leave none behind', async () => {
    const graph = powers(1);
    await createX64Backend().dispose();
    const before = codeBytes();
    for (let cycle = 0; cycle < 1000; cycle++) {
      await using model = await createModel(graph, createX64Backend());
      await model.run(averaging(2));
      if (cycle === 0) expect(codeBytes()).toBeGreaterThan(before);
    }
    expect(codeBytes()).toBeLessThanOrEqual(before);
  });

  test('runs on workers too', async () => {
    const x64 = createX64Target();
    let callerCalls = 0;
    const counted =
      (kernel) =>
      (...args) => {
        callerCalls++;
        kernel(...args);
      };
    const createModule = () => {
      const { add, compile } = x64.createModule();
      return {
        add,
        compile: (heap) => compile(heap).then((all) => ({ ...all, functions: all.functions.map(counted) })),
      };
    };
    const backend = createBackendOn({ ...x64, createModule }, { threads: 2 }, new ThreadPool(new Heap()));
    await using model = await createModel(powers(8), backend);
    const counts = new Set();
    while (counts.size < 2) {
      callerCalls = 0;
      const { y } = await model.run(averaging(256));
      expect(new Set(y.data)).toEqual(new Set([1 / 256]));
      counts.add(callerCalls);
    }
    expect(model.notes).toEqual([]);
  });

  test('shares a plan, and its workers, with WebAssembly for the steps that it cannot compile', async () => {
    const [native, others] = [[], []];
    const x64 = createX64Target();
    const target = { ...listing(x64, native), fallback: listing(x64.fallback, others) };
    const plain = conv([1, 40, 40], 1, 24, 3, same(5, [40, 40]));
    const epilogue = { expression: call('atan', operand(0, 'f32')), operands: [] };
    const wide = filled([50], { type: 'i64' });
    const steps = [
      { ...plain, epilogue, output: blank(plain.output.shape) },
      plain,
      { kind: 'map', inputs: [wide], output: blank([50], 'i64'), expression: call('neg', operand(0, 'i64')) },
    ];
    await expectAsReference(steps, near(1e-4), target);
    expect(others.map(({ name }) => name)).toEqual(expect.arrayContaining(['gemm', 'map']));
    expect(native.map(({ name }) => name)).not.toContain('map');
    expect(native.length).toBeGreaterThan(0);
    expect(await onCpu(steps, 2, target)).toEqual(await onCpu(steps, 1, target));
  });

  test.each([
    [{ offset: 3 }, 'byte 44 of a block of 32'],
    [{ strides: [-1] }, 'byte -28 of a block of 32'],
  ])('is not given a view that leaves its storage: %j', async (change, message) => {
    const step = {
      kind: 'map',
      inputs: [{ ...filled([8]), ...change }],
      output: blank([8]),
      expression: operand(0, 'f32'),
    };
    await expect(onCpu([step], 1, createX64Target())).rejects.toThrow(message);
  });

  test('reads the first element for a resampling index that is out of range', async () => {
    const indices = filled([3, 1], { type: 'i32', values: [2, -(2 ** 28), 2 ** 28] });
    const inputs = [filled([1, 3, 1], { values: [5, 6, 7] }), indices, filled([3, 1], { values: [1, 1, 1] })];
    const [results] = await onCpu([{ kind: 'resample', inputs, output: blank([1, 3, 1]) }], 1, createX64Target());
    expect([...results]).toEqual([7, 5, 5]);
  });

  test.each([-1, 10])("the tests' heap notices a write at byte %i of a block of 10", (place) => {
    const heap = new GuardedHeap();
    const address = heap.allocate(10);
    heap.array('u8', address + place, 1).fill(0);
    expect(() => heap.free(address, 10)).toThrow('has written beside a block');
  });
});
