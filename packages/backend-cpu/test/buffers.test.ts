import { createGraph, createModel } from '@tensel/graph';
import { BackendBuffer } from '@tensel/ir/internal';
import { afterEach, expect, test, vi } from 'vitest';
import { blank } from './compare.ts';
import { ownPool } from './own-pool.ts';
import { averaging, powers } from './powers.ts';

const { pool, heap, createBackend } = ownPool();
const open = (graph, options) => createModel(graph, createBackend({ threads: 2, ...options }));

afterEach(() => {
  vi.restoreAllMocks();
  expect(heap.bytesInUse).toBe(0);
});

/** The lengths of the float arrays that are copied into the heap from now on. */
function watchCopies() {
  const { mock } = vi.spyOn(heap, 'write');
  return () => mock.calls.filter(([format]) => format === 'f32').map(([, , data]) => data.length);
}

test('a kept output stays in the heap, serves another model with no copy, and outlives both', async () => {
  const [first, second] = await Promise.all([open(powers(1)), open(powers(2))]);
  const { y: kept } = await first.run(averaging(64), { keep: ['y'] });
  await first.dispose();
  expect(heap.bytesInUse).toBeGreaterThan(4 * 64 * 64);
  const copies = watchCopies();
  expect((await second.run({ x: kept })).y.data).toEqual(averaging(64).x.data);
  expect(copies()).toEqual([]);
  await second.dispose();
  expect((await kept.read()).data).toEqual(averaging(64).x.data);
  kept.dispose();
});

test('an input is copied once, before `run` returns', async () => {
  const model = await open(powers(1));
  const { x } = averaging(64);
  const copies = watchCopies();
  const run = model.run({ x });
  expect(copies()).toEqual([64 * 64]);
  x.data.fill(NaN);
  expect((await run).y.data).toEqual(averaging(64).x.data);
  expect(copies()).toEqual([64 * 64]);
  await model.dispose();
});

test('a long queue of runs does not fill the heap with its inputs', async () => {
  const graph = createGraph();
  const model = await open(graph.build({ y: graph.apply('relu', [graph.input('x', 'float32')]) }));
  const data = new Float32Array(2 ** 22);
  const runs = Array.from({ length: 8 }, async (_, index) => {
    const { y } = await model.run({ x: { shape: [data.length], data: data.fill(index) } });
    return y.data.at(-1);
  });
  expect(heap.bytesInUse).toBeLessThan(6 * data.byteLength);
  expect(await Promise.all(runs)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  await model.dispose();
});

class ForeignBuffer extends BackendBuffer {
  isFreed = false;
  constructor(read) {
    super('f32', 4);
    this.read = read;
  }
  free() {
    this.isFreed = true;
  }
}

test("another backend's buffer is read, and the wait for it heeds the signal", async () => {
  const [x, y] = [blank([1, 1, 2, 2]), blank([2, 2])];
  const step = { kind: 'matmul', inputs: [x, x], output: y, origins: [{ name: 'square', operator: 'MatMul' }] };
  const backend = createBackend();
  const program = await backend.compile({ inputs: [x.storage], outputs: [y.storage], steps: [step] }, () => {});
  const ready = new ForeignBuffer(async () => Float32Array.of(1, 2, 3, 4));
  expect(await program.run([ready], {})).toEqual([Float32Array.of(7, 10, 15, 22)]);

  const reads = [];
  const slow = new ForeignBuffer(() => new Promise((resolve) => reads.push(resolve)));
  const controller = new AbortController();
  const run = program.run([slow], { signal: controller.signal });
  await vi.waitFor(() => expect(reads).toHaveLength(1));
  controller.abort('enough');
  await expect(run).rejects.toBe('enough');
  slow.release();
  expect(slow.isFreed).toBe(false);
  reads[0](new Float32Array(4));
  await vi.waitFor(() => expect(slow.isFreed).toBe(true));
  program.dispose();
  await backend.dispose();
});

test('a run that fails, is refused or is aborted leaves nothing in the heap', async () => {
  const graph = createGraph();
  const [x, indices] = [graph.input('x', 'float32'), graph.input('indices', 'int32')];
  const model = await open(graph.build({ y: graph.apply('gather', [x, indices], { axis: 0 }) }), {
    memoryLimit: 2 ** 20,
  });
  const run = (side, index, options) =>
    model.run({ ...averaging(side), indices: { shape: [1], data: Int32Array.of(index) } }, { keep: ['y'], ...options });
  (await run(64, 0)).y.dispose();
  const before = heap.bytesInUse;
  await expect(run(64, 64)).rejects.toThrow(/64/);
  await expect(run(512, 0)).rejects.toMatchObject({ code: 'limit' });
  await expect(run(64, 0, { signal: AbortSignal.abort('early') })).rejects.toBe('early');
  await expect(model.run({ ...averaging(64), indices: null })).rejects.toMatchObject({ code: 'invalid-input' });
  expect(heap.bytesInUse).toBe(before);
  await model.dispose();
});

test('an abort among the tasks leaves nothing in the heap', async () => {
  const model = await open(powers(400));
  const launches = vi.spyOn(pool, 'run');
  const controller = new AbortController();
  const run = model.run(averaging(1024), { keep: ['y'], signal: controller.signal });
  await vi.waitFor(() => expect(launches).toHaveBeenCalled(), { timeout: 60_000 });
  controller.abort('enough');
  await expect(run).rejects.toBe('enough');
  await model.dispose();
});
