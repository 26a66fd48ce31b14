// What the garbage collector can take, and when. Each scenario needs a process with no other models, and `--expose-gc`.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { createGraph, createModel } from '@tensel/graph';
import { createCpuBackend } from '../src/index.ts';
import { sharedThreadPool } from '../src/runtime/shared.ts';

const SIDE = 256;
const ones = () => ({ x: { shape: [SIDE, SIDE], data: new Float32Array(SIDE * SIDE).fill(1) } });

const workers = { started: 0, running: 0 };
process.on('worker', (worker) => {
  workers.started++;
  workers.running++;
  worker.on('exit', () => workers.running--);
});

/** Collects until the condition holds. Finalizers and the end of a worker come in later tasks. */
async function eventually(condition) {
  for (let attempt = 0; attempt < 300 && !condition(); attempt++) {
    await setTimeout(10);
    globalThis.gc();
  }
  assert.ok(condition(), `it never came true: ${condition}`);
}

const isGone = (reference) => () => reference.deref() === undefined;
const bytesInUse = () => sharedThreadPool().heap.bytesInUse;

/** A model that has run on two threads. Its weights and bias are views of one buffer, as a reader leaves them. */
async function openAndRun() {
  const file = new Float32Array(SIDE * SIDE + SIDE).fill(1 / SIDE);
  const graph = createGraph();
  const weights = graph.constant({ dtype: 'float32', shape: [SIDE, SIDE], data: file.subarray(SIDE) });
  const bias = graph.constant({ dtype: 'float32', shape: [SIDE], data: file.subarray(0, SIDE) });
  const y = graph.apply('add', [graph.apply('matmul', [graph.input('x', 'float32'), weights]), bias]);
  const model = await createModel(graph.build({ y }), createCpuBackend({ threads: 2 }));
  const before = workers.started;
  for (let run = 0; run < 2; run++) assert.equal((await model.run(ones())).y.data[0], 1 + 1 / SIDE);
  await eventually(() => workers.started > before);
  return { model, file: new WeakRef(file.buffer), memory: new WeakRef(sharedThreadPool().heap.memory) };
}

async function disposed() {
  const { model, file, memory } = await openAndRun();
  await eventually(isGone(file));
  assert.equal((await model.run(ones())).y.data.at(-1), 1 + 1 / SIDE);
  const stream = model.stream({ pairs: { x: 'y' } });
  await model.dispose();
  assert.equal(bytesInUse(), 0);
  await eventually(() => workers.running === 0);
  await eventually(isGone(memory));
  assert.equal(model.backend, 'cpu');
  await stream.dispose();
}

async function dropped() {
  const { heap } = sharedThreadPool();
  await openAndRun().then(() => assert.ok(heap.bytesInUse > 4 * SIDE * SIDE));
  await eventually(() => heap.bytesInUse === 0 && workers.running === 0);
}

async function kept() {
  const held = await openAndRun().then(async ({ model, memory }) => ({
    kept: (await model.run(ones(), { keep: ['y'] })).y,
    memory,
  }));
  await eventually(() => workers.running === 0);
  assert.ok(bytesInUse() < 5 * SIDE * SIDE);
  await openAndRun().then(async ({ model, memory }) => {
    assert.equal(memory.deref() === held.memory.deref(), true);
    assert.equal((await model.run({ x: held.kept })).y.data[0], 1 + 2 / SIDE);
  });
  held.kept = undefined;
  await eventually(isGone(held.memory));
  await eventually(() => workers.running === 0);
}

async function stream() {
  const held = await openAndRun().then(({ model }) => ({ stream: model.stream({ pairs: { x: 'y' } }), model }));
  const { heap } = sharedThreadPool();
  const withoutState = heap.bytesInUse;
  await (() => held.model.stream({ pairs: { x: 'y' } }).run(ones()))();
  assert.ok(heap.bytesInUse > withoutState);
  held.model = undefined;
  await eventually(() => heap.bytesInUse === withoutState);
  await held.stream.run(ones());
  held.stream = undefined;
  await eventually(() => heap.bytesInUse === 0 && workers.running === 0);
}

await { disposed, dropped, kept, stream }[process.argv[2]]();
console.log('reclaimed');
