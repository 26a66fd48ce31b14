import { backends } from '@tensel/testing/backends';
import { expectClose, near } from '@tensel/testing/compare';
import { load } from 'tensel';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CACHES, decoder, HEAD_SIZE, KEY_HEADS } from '../../tensel/test/transformers.ts';
import { Handler } from '../src/handler.ts';
import { env, Tensor } from '../src/index.ts';
import { chooseBackend } from '../src/providers.ts';
import { floats, open, twoOutputs } from './sessions.ts';

const isOnGpu = backends.includes('webgpu');
const options = isOnGpu
  ? {
      executionProviders: ['webgpu'],
      preferredOutputLocation: Object.fromEntries(CACHES.map((name) => [`present.${name}`, 'gpu-buffer'])),
    }
  : { intraOpNumThreads: 1 };

const row = (...values) => new Tensor('int64', values, [1, values.length]);

/** Gives a function that runs the token at a place, after the outputs of the run before. */
async function stepper() {
  const backend = await chooseBackend(options);
  const handler = new Handler(await load(decoder()[0], backend), options, backend.device);
  onTestFinished(() => handler.dispose());
  const empty = new Tensor('float32', [], [1, KEY_HEADS, 0, HEAD_SIZE]);
  return (place, before) => {
    const pasts = CACHES.map((name) => [`past_key_values.${name}`, before?.[`present.${name}`] ?? empty]);
    const inputs = {
      input_ids: row(place + 1),
      position_ids: row(place),
      attention_mask: row(...Array(place + 1).fill(1)),
    };
    return handler.run(
      { ...inputs, ...Object.fromEntries(pasts) },
      new Map(handler.outputNames.map((name) => [name, null])),
    );
  };
}

async function plainCopy(outputs) {
  const copies = Object.entries(outputs).map(async ([name, tensor]) => [
    name,
    new Tensor('float32', (await tensor.getData()).slice(), tensor.dims),
  ]);
  return Object.fromEntries(await Promise.all(copies));
}

test('a cache goes from run to run unread, and gives what plain arrays give', async () => {
  const step = await stepper();
  let [kept, plain] = [];
  for (let place = 0; place < 4; place++) plain = await plainCopy(await step(place, plain));
  const read = vi.spyOn(Object.getPrototypeOf((await step(0))['present.0.key'].kept), 'read');
  onTestFinished(() => read.mockRestore());
  for (let place = 0; place < 4; place++) {
    const before = kept;
    kept = await step(place, before);
    if (before) expect(before['present.0.key'].kept).toBeDefined();
  }
  expect(read).not.toHaveBeenCalled();
  const cache = kept['present.1.value'];
  expect([cache.location, cache.dims, cache.size]).toEqual([
    isOnGpu ? 'gpu-buffer' : 'cpu',
    [1, KEY_HEADS, 4, HEAD_SIZE],
    4 * KEY_HEADS * HEAD_SIZE,
  ]);
  expectClose(kept.logits.data, plain.logits.data, near(1e-5));
  expectClose(isOnGpu ? await cache.getData() : cache.data, plain['present.1.value'].data, near(1e-5));
  cache.dispose();
  expect(cache.location).toBe('none');
  expect(() => cache.data).toThrow('disposed');
});

test("what a caller writes into a cache's data reaches the next run", async () => {
  const step = await stepper();
  const first = await step(0);
  const unchanged = await step(1, first);
  (await first['present.0.value'].getData()).fill(3);
  const [changed, expected] = [await step(1, first), await step(1, await plainCopy(first))];
  expectClose(changed.logits.data, expected.logits.data, near(1e-5));
  expect(changed.logits.data).not.toEqual(unchanged.logits.data);
});

describe.runIf(isOnGpu)('GPU buffers', () => {
  test('leave and enter a session, beside outputs on the host', async () => {
    const session = await open(twoOutputs(), {
      executionProviders: ['webgpu'],
      preferredOutputLocation: { negated: 'gpu-buffer' },
    });
    const { negated, squared } = await session.run({ x: floats(2, 3) });
    expect([negated.location, squared.location, squared.data]).toEqual(['gpu-buffer', 'cpu', Float32Array.of(4, 9)]);
    const x = Tensor.fromGpuBuffer(negated.gpuBuffer, { dataType: 'float32', dims: [2] });
    expect(await (await session.run({ x })).negated.getData()).toEqual(Float32Array.of(2, 3));
  });

  test("take a result, if they are made on the environment's device", async () => {
    const session = await open(twoOutputs(), { executionProviders: ['webgpu'] });
    const [copySource, copyTarget] = [4, 8];
    const buffer = (await env.webgpu.device).createBuffer({ size: 16, usage: copySource | copyTarget });
    const squared = Tensor.fromGpuBuffer(buffer, { dataType: 'float32', dims: [2] });
    await session.run({ x: floats(2, 3) }, { squared });
    expect((await session.run({ x: squared })).negated.data).toEqual(Float32Array.of(-4, -9));
  });
});
