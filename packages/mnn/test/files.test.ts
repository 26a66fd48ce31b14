import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createModel, createReferenceBackend } from '@tensel/graph';
import { readMnn } from '@tensel/mnn';
import { load } from '@tensel/testing/engine';
import { string, tables } from '@tensel/testing/flatbuffers-schema';
import { encodeFlatBuffer } from '@tensel/testing/flatbuffers-writer';
import { runReadmeExamples } from '@tensel/testing/readme';
import { expect, test } from 'vitest';
import { cases } from './cases/all.ts';
import { ADD, MUL, Net, netOf } from './cases/case.ts';
import { failure, run, valuesOf } from './helpers.ts';

function chain(net: Net): void {
  const x = net.given([2], Float32Array.of(-1, 2));
  net.op('ReLU', [x], undefined, { outputs: ['positive'] });
  net.op('BinaryOp', ['positive', x], { BinaryOp: { opType: ADD } }, { outputs: ['sum'] });
  net.op('Bnll', ['sum'], undefined, { outputs: ['last'] });
}

async function inFolder(files: Record<string, Uint8Array>, work: (folder: string) => Promise<void>): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'tensel-'));
  try {
    for (const [name, bytes] of Object.entries(files)) await writeFile(join(folder, name), bytes);
    await work(folder);
  } finally {
    await rm(folder, { recursive: true });
  }
}

test('`outputs` gives any named tensors, and needs nothing that comes after them', async () => {
  const results = await run(chain, { outputs: ['sum', 'positive'] });
  expect(Object.entries(results).map(([name, { data }]) => [name, ...data])).toEqual([
    ['sum', -1, 4],
    ['positive', 0, 2],
  ]);
  await expect(run(chain, { outputs: ['sun'] })).rejects.toMatchObject(failure('invalid-input', /no tensor "sun"/));
});

test('declared outputs count, but for names that no tensor bears', async () => {
  const results = await run((net) => {
    chain(net);
    net.frame = { outputNames: ['gone', 'positive'] };
  });
  expect(Object.keys(results)).toEqual(['positive']);
});

test('operators may work in place, and constants may come last', async () => {
  const values = await valuesOf((net) => {
    const x = net.op('ReLU', [net.given([2], Float32Array.of(-1, 2))]);
    net.op('BinaryOp', [x, 'three'], { BinaryOp: { opType: MUL } }, { outputs: [x] });
    net.op('UnaryOp', [x], { UnaryOp: { opType: 'SQUARE' } }, { outputs: [x] });
    net.op('Const', [], { Blob: { float32s: [3] } }, { outputs: ['three'] });
  });
  expect(values).toEqual([0, 36]);
});

test('inputs report their saved shape and take any other', async () => {
  const net = new Net();
  net.op('Pooling', [net.input('x', [-1, 2, 0, 4], { layout: 'NC4HW4' })], { Pool: { isGlobal: true } });
  net.input('flag', [], { dataType: 'bool' });
  net.frame = { outputNames: ['Pooling1:0'] };
  const model = await load(net.file(), { backend: 'reference' });
  expect(model.inputs).toMatchObject([
    { name: 'x', dtype: 'float32', shape: [null, 2, null, 4] },
    { name: 'flag', dtype: 'int32', shape: null },
  ]);
  const results = await model.run({ x: { data: Float32Array.of(1, 5, 4, 2), shape: [1, 2, 1, 2] } });
  expect(results['Pooling1:0']).toEqual({ dtype: 'float32', shape: [1, 2, 1, 1], data: Float32Array.of(5, 4) });
});

test("the converter's strings are the metadata, and an old file's shaders in their place are passed over", async () => {
  const attributes = [{ key: 'names', text: 'cat, dog' }];
  const nested = encodeFlatBuffer({ attributes }, { attributes: tables(3, { text: string(0), key: string(3) }) });
  const metadataWith = async (buffer) => {
    const net = new Net();
    net.op('ReLU', [net.input('x', [2])]);
    net.frame = { extraInfo: { buffer } };
    return (await load(net.file(), { backend: 'reference' })).metadata;
  };
  expect(await metadataWith(nested)).toEqual({ names: 'cat, dog' });
  expect(await metadataWith(new TextEncoder().encode('MTLB and so on'))).toEqual({});
});

test('a business code is metadata only where it holds JSON', async () => {
  const net = new Net();
  net.op('ReLU', [net.input('x', [2])]);
  net.frame = { bizCode: '{"task": "detect"}' };
  expect((await load(net.file(), { backend: 'reference' })).metadata).toEqual({ bizCode: '{"task": "detect"}' });
});

test('everything that is missing is listed at load, subgraphs included', async () => {
  const attempt = run((net) => {
    const side = new Net();
    net.frame = { subgraphs: [side.subgraph('side', [], [side.op('Svd', [side.floats([1])])])] };
    const custom = net.op('Extra', [net.op('Bnll', [net.x([2, 2])])], { Extra: { type: 'MyLayer' } });
    const mixed = net.binary(ADD, net.binary(18, custom, custom), net.integers([1]));
    net.op('If', [mixed], { IfParam: { whenTrue: 'side', whenFalse: 'side' } });
    net.op('Interp', [custom], { Interp: { resizeType: 9 } });
  });
  const missing = ['BinaryOp number 18', 'Bnll', 'Extra (MyLayer)', 'Interp of type 9', 'Svd'];
  await expect(attempt).rejects.toMatchObject({ ...failure('unsupported', /Bnll; Extra/), missing });
});

test('external weights are found beside the model, and asked for only when needed', async () => {
  const net = netOf(cases['external float weights']);
  const expected = await run(cases['external float weights']);
  await inFolder({ 'a.mnn': net.file(), 'a.mnn.weight': net.weightFile }, async (folder) => {
    const model = await load(join(folder, 'a.mnn'), { backend: 'reference' });
    expect(await model.run(net.inputs)).toEqual(expected);
  });
  await expect(readMnn(net.file())).rejects.toMatchObject(failure('io', /\.weight/));
  expect((await readMnn(net.file(), { outputs: ['x0'] })).outputs).toHaveLength(1);
});

test('external weights are found where only a subgraph has them', async () => {
  const values = await valuesOf((net) => {
    const side = new Net();
    const stored = side.op('Const', [], { Blob: { dims: [2], external: net.external(Float32Array.of(3, -4)) } });
    net.frame = { subgraphs: [side.subgraph('side', [], [stored])] };
    net.op('If', [net.ints([1], [])], { IfParam: { whenTrue: 'side', whenFalse: 'side' } });
  });
  expect(values).toEqual([3, -4]);
});

test('the graph keeps nothing of the bytes, wherever they lie in their buffer', async () => {
  const net = netOf(cases['raw int8 weights']);
  const bytes = Buffer.concat([Uint8Array.of(0), net.file()]).subarray(1);
  const graph = await readMnn(bytes);
  bytes.fill(0);
  const model = await createModel(graph, createReferenceBackend());
  expect(await model.run(net.inputs)).toEqual(await run(cases['raw int8 weights']));
});

test('a static model takes shapes and regions from its descriptions, and its loops keep earlier results', async () => {
  const values = await valuesOf((net) => {
    net.frame = { usage: 2, outputNames: ['y'] };
    const x = net.given([4], Float32Array.of(1, 2, 3, 4));
    const regions = [{ size: [1, 2, 2], source: { stride: [0, 1, 2] }, target: { stride: [0, 2, 1] } }];
    net.describe(net.op('Raster', [x], undefined, { outputs: ['y'] }), { blob: { dims: [2, 2] }, regions });
    const views = [1, 0, 1].map((offset) => ({ offset, stride: [0, 0, 1] }));
    const op = { type: 7, main: { BinaryOp: { opType: ADD } } };
    const commands = [{ op, size: [1, 1, 1], indexes: [1, 0, 0], steps: [1, 1, 1], views }];
    const LoopParam = { inputIndexes: [0], outputIndexes: [1], loopNumber: 3, parallel: false, commands };
    net.op('While', ['y'], { LoopParam }, { outputs: ['y'] });
  });
  expect(values).toEqual([1, 4, 6, 10]);
});

test('without a signal, the bytes may be reused as soon as the call has returned', async () => {
  const net = netOf(cases['raw int8 weights']);
  const bytes = net.file();
  const reading = readMnn(bytes);
  bytes.fill(0);
  const model = await createModel(await reading, createReferenceBackend());
  expect(await model.run(net.inputs)).toEqual(await run(cases['raw int8 weights']));
});

test('wrong arguments are named', async () => {
  await expect(readMnn('model.mnn')).rejects.toMatchObject(failure('invalid-input', /Uint8Array/));
  const options = { readExternal: 'model.mnn.weight' };
  await expect(readMnn(netOf(chain).file(), options)).rejects.toMatchObject(failure('invalid-input', /readExternal/));
});

test('an abort stops the reading', async () => {
  const signal = AbortSignal.abort(new Error('stop'));
  await expect(readMnn(netOf(chain).file(), { signal })).rejects.toThrow('stop');
});

test("the README's example runs", async () => {
  const net = new Net();
  const features = net.op('ReLU', [net.input('input', [1, 3, 2, 2])], undefined, { outputs: ['features'] });
  net.op('Softmax', [features], { Axis: { axis: 1 } });
  await inFolder({ 'model.mnn': net.file() }, async (cwd) => {
    expect((await runReadmeExamples(new URL('../README.md', import.meta.url), { cwd })).checked).toBe(2);
  });
});
