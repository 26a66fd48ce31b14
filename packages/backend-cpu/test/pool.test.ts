import { Worker } from 'node:worker_threads';
import { expect, test } from 'vitest';
import { Pool } from '../src/runtime/pool.ts';
import { DONE, SLEEPERS, TICKET } from '../src/runtime/protocol.ts';

/** Runs a job of two tasks, of which `takeOver` gets the second, as a worker would. Gives the pool's words. */
async function runShared(takeOver) {
  const pool = new Pool();
  const job = [0, 6, 0, 8, 0, 10, 0, 0, 0, 0];
  const address = pool.heap.allocate(4 * job.length);
  pool.heap.write('i32', address, job);
  const words = new Int32Array(pool.heap.memory.buffer);
  const kernel = () => {
    Atomics.add(words, TICKET, 1);
    takeOver(words);
  };
  await pool.run({ library: { functions: [kernel] }, job: address / 4, first: 0, end: 2, threads: 1 });
  return words;
}

test('a caller that waits long for a worker goes to sleep, and leaves no count behind', async () => {
  const endTaskOnceCallerSleeps = `
    const words = require('node:worker_threads').workerData;
    while (Atomics.load(words, ${SLEEPERS}) === 0);
    Atomics.add(words, ${DONE}, 1);
    Atomics.notify(words, ${DONE});`;
  const words = await runShared((workerData) => new Worker(endTaskOnceCallerSleeps, { eval: true, workerData }));
  expect([words[DONE], words[SLEEPERS]]).toEqual([2, 0]);
});

test("a sleeping caller's timers still run", async () => {
  const words = await runShared((shared) => setTimeout(() => Atomics.add(shared, DONE, 1), 50));
  expect([words[DONE], words[SLEEPERS]]).toEqual([2, 0]);
});
