// Each run is held to the unfused graph on `reference`, whose cache is a plain array that is joined anew for each token.
import { createModel } from '@tensel/graph';
import { findFusions } from '@tensel/graph/internal';
import { backends } from '@tensel/testing/backends';
import { expectClose, expectSame, near } from '@tensel/testing/compare';
import { describe, expect, test, vi } from 'vitest';
import { createBackend } from '../src/backends.ts';
import { createGraph, load } from '../src/index.ts';
import { failure } from './models.ts';
import { watchReads } from './reads.ts';
import { CACHES, decoder, HEAD_SIZE, KEY_HEADS, WORDS } from './transformers.ts';

const PRESENTS = CACHES.map((name) => `present.${name}`);
const integers = (rows) => ({ shape: [rows.length, rows[0].length], data: BigInt64Array.from(rows.flat(), BigInt) });
const upTo = (count, valueAt) => Array.from({ length: count }, (_, index) => valueAt(index));
const asPast = (outputs) =>
  Object.fromEntries(CACHES.map((name) => [`past_key_values.${name}`, outputs[`present.${name}`]]));

/** The inputs but the cache for `count` tokens after `past`. Each sequence starts with so much padding. */
function tokens(past, count, paddings = [0], seed = 0) {
  return {
    input_ids: integers(
      paddings.map((_, row) => upTo(count, (index) => ((past + index) ** 2 + 3 * row + seed) % WORDS)),
    ),
    attention_mask: integers(paddings.map((padding) => upTo(past + count, (index) => Number(index >= padding)))),
    position_ids: integers(paddings.map((padding) => upTo(count, (index) => Math.max(0, past + index - padding)))),
  };
}

function emptyCache(batch, dtype = 'float32') {
  const empty = {
    shape: [batch, KEY_HEADS, 0, HEAD_SIZE],
    data: dtype === 'float32' ? new Float32Array() : new Uint16Array(),
  };
  return Object.fromEntries(PRESENTS.map((name) => [name, empty]));
}

/** A prompt, then tokens one by one. */
const script = (prompt, steps, paddings) => [
  tokens(0, prompt, paddings),
  ...upTo(steps, (step) => tokens(prompt + step, 1, paddings)),
];

async function expectedOf(runs, dtype) {
  await using model = await load(decoder({ dtype })[1], { backend: 'reference' });
  const outputs = [emptyCache(runs[0].input_ids.shape[0], dtype)];
  for (const inputs of runs) outputs.push(await model.run({ ...inputs, ...asPast(outputs.at(-1)) }));
  return outputs.slice(1);
}

test('all that a decoder spells out is found, in a branch too', async () => {
  const counts = {};
  for (const { pattern, reason } of await findFusions(decoder({ merged: true })[0]))
    counts[reason ?? pattern] = (counts[reason ?? pattern] ?? 0) + 1;
  expect(counts).toEqual({ 'RMS norm': 4, RoPE: 8, attention: 4, 'cache in place': 4 });
});

describe.each(backends)('a decoder on %s', (backend) => {
  /** A model, and the plans that it has compiled. */
  async function recording(graph) {
    const target = await createBackend(graph, { backend, threads: 1 });
    const compile = vi.spyOn(target, 'compile');
    return { model: await createModel(graph, target), plans: compile.mock.calls };
  }
  const open = (options) => recording(decoder(options)[0]);
  const TOLERANCE = near(1e-4);

  test('a token of a stream plans nothing until its cache has to grow, and never reads that', async () => {
    const runs = script(122, 10, [0, 3]);
    const expected = await expectedOf(runs);
    const { model, plans } = await open();
    await using stream = model.stream();
    const reads = watchReads();
    const planCounts = [];
    for (const [index, inputs] of runs.entries()) {
      const outputs = await stream.run(inputs);
      expect(Object.keys(outputs)).toEqual(['logits']);
      expectClose(outputs.logits, expected[index].logits, TOLERANCE, `run ${index}`);
      planCounts.push(plans.length);
    }
    // One plan copies all caches, and one runs the layers on the larger ones. `reference` has its caches on the host.
    const grown = backend === 'reference' ? 3 : 4;
    expect(planCounts).toEqual([1, 2, 2, 2, 2, 2, 2, grown, grown, grown, grown]);
    if (backend !== 'reference') expect(reads.filter(({ format }) => format === 'f32')).toEqual([]);
    // The mask's own branch is all that a GPU leaves to the host.
    expect(model.notes.filter(({ message }) => !message.includes('if node'))).toEqual([]);
    await model.dispose();
  });

  test.each(['float32', 'float16'])('plain arrays of %s may be passed back', async (dtype) => {
    const runs = script(5, 3, [2, 0]);
    const expected = await expectedOf(runs, dtype);
    const { model, plans } = await open({ dtype });
    let outputs = emptyCache(2, dtype);
    for (const [index, inputs] of runs.entries()) {
      outputs = await model.run({ ...inputs, ...asPast(outputs) });
      for (const name of Object.keys(outputs))
        expectClose(outputs[name], expected[index][name], dtype === 'float16' ? near(1e-2) : TOLERANCE, name);
    }
    expect(plans.length).toBe(2);
    await model.dispose();
  });

  test('a second run from a kept cache sees what the first saw, and leaves the first its own', async () => {
    const [prompt, first, second] = [tokens(0, 4), tokens(4, 1), tokens(4, 2, [0], 5)];
    const [[start, afterFirst], [, afterSecond]] = [
      await expectedOf([prompt, first]),
      await expectedOf([prompt, second]),
    ];
    const { model } = await open();
    const run = (inputs, cache) => model.run({ ...inputs, ...asPast(cache) }, { keep: PRESENTS });
    const shared = await run(prompt, emptyCache(1));
    const before = await shared['present.1.key'].read();
    const branches = await Promise.all([run(first, shared), run(second, shared)]);
    await model.dispose();
    expectSame(await shared['present.1.key'].read(), before);
    for (const [outputs, expected] of [
      [shared, start],
      [branches[0], afterFirst],
      [branches[1], afterSecond],
    ]) {
      expectClose(outputs.logits, expected.logits, TOLERANCE);
      for (const name of PRESENTS) {
        expectClose(await outputs[name].read(), expected[name], TOLERANCE, name);
        outputs[name].dispose();
      }
    }
  });

  test('a merged decoder runs its prompt in one branch and its tokens in the other', async () => {
    const runs = script(3, 4);
    const expected = await expectedOf(runs);
    const { model, plans } = await open({ merged: true });
    await using stream = model.stream();
    for (const [index, inputs] of runs.entries()) {
      const { logits } = await stream.run({
        ...inputs,
        use_cache_branch: { shape: [1], data: Uint8Array.of(Math.sign(index)) },
      });
      expectClose(logits, expected[index].logits, TOLERANCE);
    }
    // The third copies the prompt's keys and values into caches.
    expect(plans.length).toBe(backend === 'reference' ? 2 : 3);
    await model.dispose();
  });

  test('a token that is refused leaves the stream able to go on', async () => {
    const runs = script(3, 2);
    const expected = await expectedOf(runs);
    const { model } = await open();
    await using stream = model.stream();
    await stream.run(runs[0]);
    const refusals = [
      [{ ...runs[1], input_ids: integers([[WORDS]]) }, /index 13 is out of range/],
      [{ ...runs[1], attention_mask: integers([[1, 1]]) }, /mask for 2 keys does not fit 4 keys/],
      [tokens(3, 1, [0, 0]), /cannot be joined/],
    ];
    for (const [inputs, message] of refusals)
      await expect(stream.run(inputs)).rejects.toMatchObject(failure('invalid-input', message));
    for (const index of [1, 2]) expectClose((await stream.run(runs[index])).logits, expected[index].logits, TOLERANCE);
    await model.dispose();
  });

  test("a loop's body is planned once, although it carries a counter", async () => {
    const [graph, body] = [createGraph(), createGraph()];
    const x = graph.input('x', 'float32');
    const [, goOn, counter, total] = ['int64', 'bool', 'int64', 'float32'].map((dtype, index) =>
      body.input(String(index), dtype),
    );
    const next = {
      goOn,
      counter: body.apply('add', [counter, 1]),
      total: body.apply('add', [total, body.apply('gather', [x, counter], { axis: 0 })]),
    };
    const initial = [graph.apply('squeeze', [[0]]), graph.apply('identity', [0])];
    const [, sum] = graph.applyAll('loop', [graph.apply('size', [x]), undefined, ...initial], {
      body: body.build(next),
    });
    const { model, plans } = await recording(graph.build({ sum }));
    const outputs = await model.run({ x: { shape: [50], data: Float32Array.from(upTo(50, (index) => index)) } });
    expect([outputs.sum.data[0], plans.length]).toEqual([1225, 1]);
    await model.dispose();
  });
});
