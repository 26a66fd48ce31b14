import { execFile } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { createModel } from '@tensel/graph';
import { runReadmeExamples } from '@tensel/testing/readme';
import { expect, test } from 'vitest';
import { createCpuBackend } from '../src/index.ts';
import { averaging, powers } from './powers.ts';

const open = (count, options) => createModel(powers(count), createCpuBackend({ threads: 2, ...options }));

async function expectWorking(model) {
  expect((await model.run(averaging(8))).y.data).toEqual(averaging(8).x.data);
}

/** Runs a program in a new process, and gives what it prints. It must end by itself. */
async function printed(program) {
  const source = `import { load } from '../../tensel/src/index.ts'; import { averaging, powers } from './powers.ts'; ${program}`;
  const args = ['--conditions=@tensel/source', '--import', 'tsx', '--input-type=module', '-e', source];
  return (await promisify(execFile)(process.execPath, args, { cwd: new URL('.', import.meta.url) })).stdout.trim();
}

test('a signal stops a run on all threads, and the model goes on working', async () => {
  const model = await open(400);
  const controller = new AbortController();
  const run = model.run(averaging(1024), { signal: controller.signal });
  await setTimeout(500);
  controller.abort('enough');
  await expect(run).rejects.toBe('enough');
  await expectWorking(model);
  await model.dispose();
});

test('models that run at once get their own results', async () => {
  const models = await Promise.all([open(2), open(3), open(4, { threads: 1 })]);
  const sides = [128, 256, 64, 512, 32, 256];
  const results = await Promise.all(sides.map((side, index) => models[index % 3].run(averaging(side))));
  expect(results.map(({ y }) => [...new Set(y.data)])).toEqual(sides.map((side) => [1 / side]));
  await Promise.all(models.map((model) => model.dispose()));
});

test('a run past the memory limit is refused, and a smaller one works', async () => {
  const model = await open(2, { memoryLimit: 2 ** 20 });
  await expect(model.run(averaging(512))).rejects.toMatchObject({
    code: 'limit',
    message: expect.stringContaining('memoryLimit of 1 MiB'),
  });
  await expectWorking(model);
  await model.dispose();
});

test.each([0, 1.5, '2', NaN])('%s is no number of threads', (threads) => {
  expect(() => createCpuBackend({ threads })).toThrow(/threads is a whole number/);
});

test('a worker that dies fails the run, the next run gets a new one, and the process ends without dispose', async () => {
  const program = `
    const workers = [];
    process.on('worker', (worker) => workers.push(worker));
    const model = await load(powers(400), { backend: 'cpu', threads: 2 });
    while (workers.length === 0 || workers[0].performance.eventLoopUtilization().idle === 0) await model.run(averaging(64));
    const run = model.run(averaging(1024));
    const usage = workers[0].performance.eventLoopUtilization;
    for (let before; !before || usage(before).idle > 0; await new Promise((resolve) => setTimeout(resolve, 500))) before = usage();
    workers[0].terminate();
    const { code } = await run.catch((error) => error);
    const { y } = await model.run(averaging(64));
    // The event comes on the next tick, which so short a run need not wait for.
    await new Promise(setImmediate);
    console.log(code, y.data[0] * 64, workers.length);`;
  expect(await printed(program)).toBe('device 1 2');
});

test('without WebAssembly, auto takes the reference and says so, and cpu is refused', async () => {
  const program = `
    globalThis.WebAssembly = undefined;
    const model = await load(powers(2));
    const { code } = await load(powers(2), { backend: 'cpu' }).catch((error) => error);
    console.log(model.backend, model.notes[0].code, (await model.run(averaging(4))).y.data[0], code);`;
  expect(await printed(program)).toBe('reference no-webassembly 0.25 device');
});

test("the README's example runs", async () => {
  expect((await runReadmeExamples(new URL('../README.md', import.meta.url))).checked).toBe(1);
});
