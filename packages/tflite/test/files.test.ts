import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { load } from '@tensel/testing/engine';
import { runReadmeExamples } from '@tensel/testing/readme';
import { describe, expect, test } from 'vitest';
import { outlineTflite } from '../src/internal.ts';
import { cases } from './cases/all.ts';
import { described, LABELS, zipOf } from './cases/labels.ts';
import { FLOAT, Net, netOf } from './cases/net.ts';
import { lstmParameters, lstmState } from './cases/sequences.ts';
import { failure, run } from './helpers.ts';

const open = (bytes: Uint8Array, options = {}) => load(bytes, { backend: 'reference', ...options });
const namesOf = (ports) => ports.map(({ name }) => name);

/** Two signatures: one doubles levels into floats, and the other negates. */
function signedFile(): Uint8Array {
  const net = new Net();
  const x = net.input({ name: 'serving_default_levels:0', type: 'int8', shape: [null, 2], scale: 0.5, zeroPoint: -1 });
  const real = net.op('DEQUANTIZE', [x], {}, { name: 'real' });
  const y = net.op('ADD', [real, real], {}, { name: 'PartitionedCall:0', shape: [null, 2] });
  const subgraph = net.subgraph([{ shape: [1] }], (other, given) => [other.op('NEG', [given])]);
  const ports = (input: string, from: number, to: number) => ({
    inputs: [{ name: input, tensor: from }],
    outputs: [{ name: 'y', tensor: to }],
  });
  const signatures = [
    { key: 'negate', subgraph, ...ports('number', 0, 1) },
    { key: 'double', ...ports('levels', x, y) },
  ];
  return net.bytes({ signatures });
}

describe('inputs and outputs', () => {
  const levels = { data: Int8Array.of(1, 2, 3, -4), shape: [2, 2] };

  test("have their signature's names, free sizes and quantisation", async () => {
    const input = { name: 'levels', dtype: 'int8', shape: [null, 2], quantization: { scale: 0.5, zeroPoint: -1 } };
    await using model = await open(signedFile());
    expect(model.inputs).toEqual([{ ...input, axes: [null, null] }]);
    expect(model.outputs).toStrictEqual([{ name: 'y', dtype: 'float32', shape: [null, 2], axes: [null, null] }]);
    expect((await model.run({ levels })).y.data).toEqual(Float32Array.of(2, 3, 4, -3));
    expect(outlineTflite(signedFile())).toMatchObject({
      inputs: [input],
      nodes: [{ operator: 'DEQUANTIZE', inputs: ['levels'] }, { outputs: ['y'] }],
      innerNodes: [{ operator: 'NEG' }],
    });
  });

  test('may be any tensors, or those of another signature', async () => {
    await using inner = await open(signedFile(), { outputs: ['real', 'PartitionedCall:0'] });
    const results = await inner.run({ levels });
    expect([results.real.data[0], results['PartitionedCall:0'].data[0]]).toEqual([1, 2]);
    await using other = await open(signedFile(), { outputs: ['negate/y'] });
    expect((await other.run({ number: { data: Float32Array.of(3), shape: [1] } }))['negate/y'].data[0]).toBe(-3);
    await expect(open(signedFile(), { outputs: ['real', 'z'] })).rejects.toMatchObject(
      failure('invalid-input', /no tensor "z"/),
    );
  });

  test('get names of their own where the file repeats one, or has none', async () => {
    const net = new Net();
    const x = net.input({ name: '', shape: [1] });
    for (const type of ['NEG', 'ABS']) net.op(type, [x], {}, { name: 'y' });
    await using model = await open(net.bytes());
    expect([namesOf(model.inputs), namesOf(model.outputs)]).toEqual([['0'], ['y', 'y:2']]);
  });

  test('keep their own quantisation where an input and an output share a name', async () => {
    const net = new Net();
    const spec = { name: 'x', type: 'int8', shape: [1] };
    net.op('QUANTIZE', [net.input({ ...spec, scale: 1 })], {}, { ...spec, scale: 2 });
    await using model = await open(net.bytes());
    expect([...model.inputs, ...model.outputs].map(({ quantization }) => quantization.scale)).toEqual([1, 2]);
  });

  test('leave variables out, and a stream can start them afresh', async () => {
    const net = netOf(cases.variables);
    await using model = await open(net.bytes());
    expect([model.inputs.length, model.outputs.length]).toEqual([1, 1]);
    await using stream = model.stream();
    const first = await stream.run(net.feeds);
    expect(await stream.run(net.feeds)).not.toEqual(first);
    stream.reset();
    expect(await stream.run(net.feeds)).toEqual(first);
  });
});

test('weights may follow the FlatBuffer, and lie at any address', async () => {
  const net = netOf(cases.convolutions);
  const bytes = Buffer.concat([Buffer.alloc(1), net.bytes({ hasBuffersOutside: true })]).subarray(1);
  await using model = await open(bytes);
  expect(await model.run(net.feeds)).toEqual(await run(cases.convolutions));
});

test.each([
  ['stored', {}],
  ['deflated', { isDeflated: true }],
  ['with offsets from the start of the file', { start: described().length }],
])('labels that are %s reach the metadata', async (_, options) => {
  await using model = await open(Buffer.concat([described(), zipOf(LABELS, options)]));
  expect(model.metadata).toEqual({
    min_runtime_version: '1.5.0',
    name: 'Pets',
    labels: 'cat\ndog\n',
    'en.txt': 'cat\ndog\n',
    'de.txt': 'Katze\nHündin\n',
  });
});

test('all that a model lacks is listed, unless the outputs do not need it', async () => {
  const build = (net: Net) => {
    const x = net.x([2, 3]);
    net.op('LSH_PROJECTION', [net.op('FlexErfc', [net.op('ABS', [x], {}, { name: 'early' })], new Uint8Array())]);
    net.op('GATHER', [net.input({ type: 'string' }), net.integers([0])]);
    net.op('LSTM', [x, ...lstmParameters(net).with(15, x), ...lstmState(net)]);
    net.op('NEG', [net.op('CAST', [x], {}, { type: 'complex64' })], {}, FLOAT);
  };
  await expect(run(build)).rejects.toMatchObject({
    code: 'unsupported',
    missing: [
      'FlexErfc',
      'LSH_PROJECTION',
      'LSTM with a projection',
      'NEG with complex numbers',
      'the element type string',
    ],
  });
  expect(Object.keys(await run(build, { outputs: ['early'] }))).toEqual(['early']);
});

test("the README's example runs", async () => {
  const cwd = await mkdtemp(join(tmpdir(), 'tensel-'));
  try {
    await writeFile(join(cwd, 'model.tflite'), Buffer.concat([described(), zipOf(LABELS)]));
    expect((await runReadmeExamples(new URL('../README.md', import.meta.url), { cwd })).checked).toBe(3);
  } finally {
    await rm(cwd, { recursive: true });
  }
});
