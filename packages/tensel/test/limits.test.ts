// Each limit of docs/limits.md that no reader's test meets, from both sides where the near side is cheap.
import { pause } from '@tensel/ir/internal';
import { MnnWriter } from '@tensel/testing/mnn-writer';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { createGraph, load } from 'tensel';
import { describe, expect, test, vi } from 'vitest';
import { failure, vector } from './models.ts';

const ones = (shape) => ({ dtype: 'float32', shape, data: new Float32Array(shape.reduce((a, b) => a * b, 1)).fill(1) });

describe.each(['cpu', 'reference'])('on %s', (backend) => {
  async function run(build, x, options) {
    const graph = createGraph();
    const y = build(graph, graph.input('x', 'float32'));
    await using model = await load(graph.build({ y }), { backend, ...options });
    return (await model.run({ x })).y;
  }
  const negate = (graph, x) => graph.apply('neg', [x]);
  const pool = (size) => (graph, x) => graph.apply('maxPool', [x], { sizes: [size] });

  /** Holds three squares at once, each with the input's length as its side. */
  function squares(graph, x) {
    const square = graph.apply('add', [x, graph.apply('transpose', [x])]);
    return graph.apply('matmul', [square, graph.apply('matmul', [square, square])]);
  }

  test('what lies on a limit runs', async () => {
    const shape = [2, ...Array(63).fill(1)];
    expect(await run(negate, ones(shape))).toMatchObject({ shape, data: Float32Array.of(-1, -1) });
    expect((await run(negate, ones([0, 2 ** 24]))).shape).toEqual([0, 2 ** 24]);
    expect(await run(pool(2 ** 20), ones([1, 1, 2 ** 20]))).toEqual(ones([1, 1, 1]));
    expect((await run(squares, ones([64, 1]), { memoryLimit: 2 ** 20 })).data[0]).toBe(8 * 64 * 64);
  });

  test.each([
    ['65 axes', negate, Array(65).fill(1), /65 axes.*64/],
    ['a long empty tensor', negate, [0, 2 ** 24 + 1], /16777216 for an axis/],
    ['a window', pool(2 ** 20 + 1), [1, 1, 4], /sizes \[1048577\].*1048576/],
    ['a tensor that the model makes', squares, [2 ** 14 + 1, 1], /\[16385, 16385\].*1 GiB/],
    ['the default working memory', squares, [2 ** 14, 1], /memoryLimit of 2048 MiB/],
  ])('%s is past a limit', (_, build, shape, message) =>
    expect(run(build, ones(shape))).rejects.toMatchObject(failure('limit', message)),
  );

  test('memoryLimit is checked, and kept to', async () => {
    const within = (memoryLimit) => run(squares, ones([400, 1]), { memoryLimit });
    await expect(within(2 ** 20)).rejects.toMatchObject(failure('limit', /memoryLimit of 1 MiB/));
    await expect(within('2GB')).rejects.toMatchObject(failure('invalid-input', /memoryLimit.*2GB/));
  });

  const picture = { data: new Uint8Array(4), width: 1, height: 1 };
  const cropOf = (side) => ({ picture, size: [2, 2], crop: { x: 0, y: 0, width: side, height: side } });
  test.each([
    ['its tensor', { picture, size: [20_000, 20_000] }, /"x".*the limit is 268435456/],
    ['its bytes', { picture: { data: new Uint8Array(2 ** 31), width: 2 ** 15, height: 2 ** 14 } }, /2 GiB/],
    ['its crop', cropOf(2 ** 32), /limit of 2147483648 pixels/],
    ['its antialiasing', { ...cropOf(2 ** 16), filter: 'antialias' }, /limit for antialiasing/],
  ])('a picture is past a limit by %s', (_, input, message) =>
    expect(run(negate, input)).rejects.toMatchObject(failure('limit', message)),
  );
});

function chain(length, nameAt) {
  const writer = new OnnxWriter();
  let last = writer.input('x', 'float32', [2]);
  for (let index = 0; index < length; index++) last = writer.node('Neg', [last], {}, nameAt(index));
  return writer.output(last).bytes();
}

test('an abort that waits in the event loop during parsing stops the load', async () => {
  const bytes = chain(3, String);
  // With the reader imported, nothing else in a load lets the event loop turn.
  await (await load(bytes, { backend: 'reference' })).dispose();
  const controller = new AbortController();
  setImmediate(() => controller.abort('enough'));
  await expect(load(bytes, { backend: 'reference', signal: controller.signal })).rejects.toBe('enough');
});

function mnnChain(length) {
  const writer = new MnnWriter();
  let last = writer.input('x', [2]);
  for (let index = 0; index < length; index++) last = writer.op('ReLU', [last]);
  return writer.bytes();
}

/** Loads under a clock on which each piece of work takes a millisecond, and calls back on each turn of the event loop. */
async function loadSlowly(source, onTurn, options) {
  await (await load(source, { backend: 'reference' })).dispose();
  let now = Date.now();
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now++);
  let turns = 0;
  let next = setImmediate(function turn() {
    onTurn(++turns);
    next = setImmediate(turn);
  });
  return load(source, { backend: 'reference', ...options }).finally(() => {
    clearImmediate(next);
    clock.mockRestore();
    // The time of the last pause must not stay in the future.
    return pause();
  });
}

describe.each([
  ['ONNX', chain(300, String)],
  ['MNN', mnnChain(300)],
])('while a long %s file is read', (_, bytes) => {
  test('the event loop turns', async () => {
    const onTurn = vi.fn();
    await loadSlowly(bytes, onTurn);
    expect(onTurn.mock.calls.length).toBeGreaterThan(30);
  });

  test('an abort is noticed at once', async () => {
    const controller = new AbortController();
    const onTurn = vi.fn((turns) => turns === 10 && controller.abort('enough'));
    await expect(loadSlowly(bytes, onTurn, { signal: controller.signal })).rejects.toBe('enough');
    expect(onTurn.mock.calls.length).toBeLessThan(12);
  });
});

test("a model's names stay out of the WebAssembly, and are harmless as keys", async () => {
  const names = ['mischief"); } /*', 'constructor', '__proto__'];
  const compile = vi.spyOn(WebAssembly, 'instantiate');
  await using model = await load(
    chain(3, (index) => names[index]),
    { backend: 'cpu', target: 'wasm' },
  );
  const outputs = await model.run({ x: vector(1, -2) });
  const modules = compile.mock.calls.map(([bytes]) => Buffer.from(bytes));
  compile.mockRestore();
  expect(Object.entries(outputs)).toEqual([['__proto__', { dtype: 'float32', ...vector(-1, 2) }]]);
  expect(modules.length).toBeGreaterThan(0);
  expect(modules.filter((bytes) => names.some((name) => bytes.includes(name)))).toEqual([]);
});

describe('while one large constant is folded', () => {
  function scaledTable() {
    const graph = createGraph();
    const data = new Int8Array(2 ** 22).map((_, index) => index);
    const levels = graph.constant({ dtype: 'int8', shape: [2 ** 22], data });
    const weights = graph.apply('mul', [graph.apply('cast', [levels], { to: 'float32' }), 0.5]);
    return graph.build({ y: graph.apply('gather', [weights, graph.input('at', 'int32')], { axis: 0 }) });
  }

  test('the event loop turns, and the values are right', async () => {
    const onTurn = vi.fn();
    await using model = await loadSlowly(scaledTable(), onTurn);
    expect(onTurn.mock.calls.length).toBeGreaterThan(8);
    const { y } = await model.run({ at: { shape: [3], data: Int32Array.of(3, 2 ** 21 + 128, 2 ** 22 - 1) } });
    expect([...y.data]).toEqual([1.5, -64, -0.5]);
  });

  test('an abort is noticed at once', async () => {
    const controller = new AbortController();
    const onTurn = vi.fn((turns) => turns === 4 && controller.abort('enough'));
    await expect(loadSlowly(scaledTable(), onTurn, { signal: controller.signal })).rejects.toBe('enough');
    expect(onTurn.mock.calls.length).toBeLessThan(6);
  });
});

test('a run that waits for another rejects on its signal while that one goes on', async () => {
  const [graph, body] = [createGraph(), createGraph()];
  const [, goOn, carried] = ['int64', 'bool', 'float32'].map((dtype, index) => body.input(String(index), dtype));
  const endless = { body: body.build({ goOn, next: body.apply('neg', [carried]) }) };
  await using model = await load(
    graph.build({ y: graph.apply('loop', [undefined, undefined, graph.input('x', 'float32')], endless) }),
    { backend: 'cpu' },
  );
  const ahead = new AbortController();
  const first = model.run({ x: vector(1) }, { signal: ahead.signal });
  await expect(model.run({ x: vector(1) }, { signal: AbortSignal.timeout(1) })).rejects.toMatchObject({
    name: 'TimeoutError',
  });
  ahead.abort('enough');
  await expect(first).rejects.toBe('enough');
});
