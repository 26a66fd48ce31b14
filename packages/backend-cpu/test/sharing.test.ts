// What whole models see of one another and of the event loop. These tests go by the order of events, not by time.
import { setImmediate } from 'node:timers/promises';
import { createGraph, createModel } from '@tensel/graph';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { afterEach, expect, test, vi } from 'vitest';
import { ownPool } from './own-pool.ts';
import { averaging, powers } from './powers.ts';

const { pool, createBackend } = ownPool();
const open = (graph, threads) => createModel(graph, createBackend({ threads }));

afterEach(() => vi.restoreAllMocks());

test.each([1, 2])('a small model runs many times during one run of a large one, on %i threads', async (threads) => {
  const [large, small] = await Promise.all([open(powers(400), threads), open(powers(2), threads)]);
  const launches = vi.spyOn(pool, 'run');
  const controller = new AbortController();
  const run = large.run(averaging(1024), { signal: controller.signal });
  while (launches.mock.calls.length === 0) await setImmediate();
  for (const side of [8, 128, 8, 128, 256]) {
    expect((await small.run(averaging(side))).y.data).toEqual(averaging(side).x.data);
  }
  controller.abort('still running');
  await expect(run).rejects.toBe('still running');
  await Promise.all([large.dispose(), small.dispose()]);
});

test('results are the same, bit for bit, alone, interleaved and profiled', async () => {
  const inputs = [1, 2, 3].map((seed) => ({ x: seededTensor(seededRandom(seed), [256, 256], 1 / 16) }));
  const models = await Promise.all([1, 2, 3].map((threads) => open(powers(12), threads)));
  const alone = [];
  for (const given of inputs) alone.push((await models[0].run(given)).y.data);
  for (const onProfile of [undefined, undefined, () => {}]) {
    const together = await Promise.all(models.map((model, index) => model.run(inputs[index], { onProfile })));
    together.forEach(({ y }, index) => {
      expect(y.data.findIndex((value, place) => value !== alone[index][place])).toBe(-1);
    });
  }
  await Promise.all(models.map((model) => model.dispose()));
});

test('each step of a profile is timed by readings of its own', async () => {
  const graph = createGraph();
  const x = graph.input('x', 'float32');
  const single = graph.apply('matmul', [graph.apply('matmul', [x, x]), x]);
  const double = graph.apply('cast', [single], { to: 'float64' });
  const model = await open(graph.build({ y: graph.apply('matmul', [double, double]) }), 2);
  await model.run(averaging(128));
  // No pause falls due, and each reading of the other clock is one later than the last.
  let readings = 0;
  vi.spyOn(Date, 'now').mockReturnValue(0);
  vi.spyOn(performance, 'now').mockImplementation(() => readings++);
  let profile = [];
  await model.run(averaging(128), { onProfile: (entries) => (profile = entries) });
  expect(profile.map(({ kind, milliseconds }) => `${kind} ${milliseconds}`)).toEqual([
    'matmul 1',
    'matmul 1',
    'map 1',
    // In plain JavaScript, two rows at a time.
    'matmul 64',
  ]);
  await model.dispose();
});
