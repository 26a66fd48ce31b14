import { backends } from '@tensel/testing/backends';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { runReadmeExamples } from '@tensel/testing/readme';
import { createGraph, load } from 'tensel';
import { describe, expect, test } from 'vitest';
import { addModel, failure, identityModel, vector } from './models.ts';

/** `y` is the entry of `[10, 20, 30]` at `index`. */
function lookUpModel() {
  const writer = new OnnxWriter();
  writer.node('Gather', [writer.floats([10, 20, 30]), writer.input('index', 'int32', [1])], {}, 'y');
  return writer.output('y').bytes();
}

/** Adds 1 to `x`, `count` times. */
function loopModel() {
  const body = new OnnxWriter();
  body.input('turn', 'int64', []);
  body.node('Identity', [body.input('goes', 'bool', [])], {}, 'goes on');
  body.node('Add', [body.input('value', 'float32'), body.floats([1])], {}, 'next');
  body.output('goes on', 'bool').output('next');
  const writer = new OnnxWriter();
  writer.node('Loop', [writer.input('count', 'int64', []), '', writer.input('x', 'float32', [1])], { body }, 'y');
  return writer.output('y').bytes();
}

describe.each(backends)('run on %s', (backend) => {
  test('describes the model, and gives tensors that the caller owns', async () => {
    await using model = await load(addModel(), { backend });
    expect(model).toMatchObject({
      backend,
      inputs: [{ name: 'x', dtype: 'float32', shape: [3] }],
      outputs: [{ name: 'y', dtype: 'float32', shape: [3] }],
    });
    const first = await model.run({ x: vector(1, 1, 1) });
    await model.run({ x: vector(7, 7, 7) });
    expect(first).toEqual({ y: { dtype: 'float32', ...vector(2, 3, 4) } });
    expect(first.y.data.buffer).toBeInstanceOf(ArrayBuffer);
  });

  test('overlapping runs get their own results, from one reused input, also when one fails', async () => {
    await using model = await load(lookUpModel(), { backend });
    const index = { data: new Int32Array(1), shape: [1] };
    const runs = [2, 7, 0].map((value) => {
      index.data[0] = value;
      return model.run({ index });
    });
    const [first, second, third] = await Promise.allSettled(runs);
    expect([...first.value.y.data, ...third.value.y.data]).toEqual([30, 10]);
    expect(second.reason).toMatchObject(failure('invalid-input', /Gather/));
  });

  test('a signal ends an endless loop, and the model goes on working', async () => {
    await using model = await load(loopModel(), { backend });
    const inputs = (count) => ({ count: { data: BigInt64Array.of(count), shape: [] }, x: vector(0) });
    const signal = AbortSignal.timeout(30);
    const error = await model.run(inputs(2n ** 62n), { signal }).catch((reason) => reason);
    expect(error).toBe(signal.reason);
    await expect(model.run(inputs(1n), { signal })).rejects.toBe(signal.reason);
    expect([...(await model.run(inputs(3n))).y.data]).toEqual([3]);
  });

  test('dispose lets a run finish, may be repeated, and refuses later runs', async () => {
    const model = await load(addModel(), { backend });
    const running = model.run({ x: vector(0, 0, 0) });
    await Promise.all([model.dispose(), model.dispose()]);
    expect([...(await running).y.data]).toEqual([1, 2, 3]);
    await expect(model.run({ x: vector(0, 0, 0) })).rejects.toMatchObject(failure('disposed', /disposed/));
  });

  test('a profile names the nodes of the file', async () => {
    await using model = await load(addModel(), { backend });
    const entries = [];
    await model.run({ x: vector(0, 0, 0) }, { onProfile: (profile) => entries.push(...profile) });
    expect(entries.flatMap((entry) => entry.nodes)).toEqual(['/sum', '/y']);
    expect(entries.flatMap((entry) => entry.operators)).toEqual(['Add', 'Relu']);
  });
});

test.each([
  [null, /options must be an object, not null/],
  ['cpu', /options must be an object, not cpu/],
  [{ signal: new AbortController() }, /`signal` must be an AbortSignal/],
  [{ onProgress: true }, /`onProgress` must be a function/],
  [{ onProfile: [] }, /`onProfile` must be a function/],
])('the options %j are refused', async (options, message) => {
  await expect(load(addModel(), options)).rejects.toMatchObject(failure('invalid-input', message));
  await using model = await load(addModel(), { signal: null, onProgress: null });
  await expect(model.run({ x: vector(1, 2, 3) }, options)).rejects.toMatchObject(failure('invalid-input', message));
});

describe('inputs', () => {
  test.each([
    ['none', undefined, /by name.*"x"/],
    ['a missing one', {}, /"x" is missing/],
    ['an unknown one', { x: vector(1, 2, 3), z: vector(1) }, /no input "z"/],
    ['a bare array', { x: Float32Array.of(1, 2, 3) }, /data, shape/],
    ['a plain list', { x: { data: [1, 2, 3], shape: [3] } }, /Float32Array/],
    ['another dtype', { x: { dtype: 'int32', data: Int32Array.of(1, 2, 3), shape: [3] } }, /int32.*float32/],
    ['another shape', { x: vector(1, 2) }, /\[2\].*\[3\]/],
    ['short data', { x: { ...vector(1, 2), shape: [3] } }, /2 values/],
    ['no shape', { x: { data: Float32Array.of(1, 2, 3) } }, /no shape/],
    ['a shape of BigInts', { x: { ...vector(1, 2, 3), shape: [3n] } }, /"x".*whole numbers.*3n/],
    ['a broken picture', { x: { picture: { data: new Uint8Array(5), width: 2, height: 2 } } }, /5 bytes/],
  ])('%s is refused', async (_, inputs, message) => {
    await using model = await load(addModel());
    await expect(model.run(inputs)).rejects.toMatchObject(failure('invalid-input', message));
  });

  const picture = { data: Uint8ClampedArray.of(10, 20, 30, 255, 50, 60, 70, 255), width: 2, height: 1 };
  test.each([
    ['its own size where that is open', 'float32', ['n', 3, 'h', 'w'], {}, [10, 50, 20, 60, 30, 70]],
    ["the model's size", 'float32', [1, 3, 1, 1], {}, [30, 40, 50]],
    ["the model's layout and dtype", 'uint8', [1, 'h', 'w', 3], {}, [10, 20, 30, 50, 60, 70]],
    ['levels less 128 as int8', 'int8', [1, 'h', 'w', 3], {}, [-118, -108, -98, -78, -68, -58]],
    ['a mean of its own as int8', 'int8', [1, 'h', 'w', 3], { mean: 50, scale: 7 }, [-128, -128, -128, 0, 70, 127]],
    ["the model's channels", 'uint8', [1, 1, 1, 2], {}, [18, 58]],
    ['the options', 'float32', [1, 3, 1, 1], { channels: 'bgr', mean: [0, 10, 20], scale: 0.5 }, [25, 15, 5]],
  ])('a picture takes %s', async (_, dtype, shape, options, expected) => {
    await using model = await load(identityModel(dtype, shape));
    expect([...(await model.run({ x: { picture, ...options } })).y.data]).toEqual(expected);
  });
});

test("the README's examples hold", async () => {
  expect((await runReadmeExamples(new URL('../README.md', import.meta.url))).checked).toBeGreaterThan(2);
});

test('a misspelt option of a picture gets a note', async () => {
  const graph = createGraph();
  await using model = await load(graph.build({ y: graph.input('x', 'float32') }), { backend: 'reference' });
  const picture = { data: Uint8Array.of(9), width: 1, height: 1 };
  await model.run({ x: { picture, mean: 1 } });
  expect(model.notes).toEqual([]);
  await model.run({ x: { picture, means: 1 } });
  expect(model.notes).toEqual([{ code: 'unknown-option', message: expect.stringMatching(/input "x".*"means"/) }]);
});
