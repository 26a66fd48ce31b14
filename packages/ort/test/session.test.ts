import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { differenceFrom, modelOf, readConformanceCases } from '@tensel/testing/conformance';
import { hasTestData } from '@tensel/testing/data';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import * as common from 'onnxruntime-common';
import { expect, onTestFinished, test } from 'vitest';
import { differingCases } from '../../onnx/test/remaining-cases.ts';
import { addend, addModel } from '../../tensel/test/models.ts';
import ort, { InferenceSession, Tensor } from '../src/index.ts';
import { floats, open, twoOutputs, valuesOf } from './sessions.ts';

const otherCopy = createRequire(import.meta.url)('onnxruntime-common');

test('the default export has what the named ones have', () => {
  expect(ort).toMatchObject({ InferenceSession, Tensor, env: common.env });
});

test("tensors of any copy of onnxruntime-common are ours, and ours are that library's", async () => {
  const session = await open(addModel());
  expect(otherCopy.Tensor).not.toBe(common.Tensor);
  for (const Class of [Tensor, common.Tensor, otherCopy.Tensor]) {
    const x = new Class('float32', [0, -5, 0]);
    const { y } = await session.run({ x });
    expect([x instanceof Tensor, y instanceof Tensor, y instanceof common.Tensor]).toEqual([true, true, true]);
    expect([y.type, y.dims, y.size, y.location, await y.getData()]).toEqual([
      'float32',
      [3],
      3,
      'cpu',
      Float32Array.of(1, 0, 3),
    ]);
  }
  expect([null, 1, { dims: [1], type: 'float32' }].map((value) => value instanceof Tensor)).toEqual([
    false,
    false,
    false,
  ]);
});

test('a model comes from a path, a URL, a buffer or a part of one, with its external data', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'tensel-ort-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const [bytes, path] = [addModel('weights.bin'), join(folder, 'model.onnx')];
  await writeFile(path, bytes);
  await writeFile(join(folder, 'weights.bin'), addend);
  const given = (data) => ({ externalData: [{ path: 'weights.bin', data }] });
  for (const args of [
    [path],
    [pathToFileURL(path).href],
    [bytes, given(addend)],
    [bytes.buffer, given(join(folder, 'weights.bin'))],
    [Uint8Array.of(9, 9, ...bytes, 9).buffer, 2, bytes.length, given(new Blob([addend]))],
  ]) {
    expect(valuesOf(await (await open(...args)).run({ x: floats(0, -5, 0) }))).toEqual({ y: [1, 0, 3] });
  }
});

test("the metadata have the sizes' names, unless the options fix them", async () => {
  const session = await open(twoOutputs(), { freeDimensionOverrides: { other: 5 } });
  expect([session.inputNames, session.outputNames]).toEqual([['x'], ['negated', 'squared']]);
  expect(session.inputMetadata).toEqual([{ name: 'x', isTensor: true, type: 'float32', shape: ['length'] }]);
  expect((await open(twoOutputs(), { freeDimensionOverrides: { length: 2 } })).outputMetadata[0].shape).toEqual([2]);
});

test('fetches choose the outputs, and may bring the tensors for them', async () => {
  const [session, x, squared] = [await open(twoOutputs()), floats(2, 3), floats(0, 0)];
  expect(valuesOf(await session.run({ x }, ['negated']))).toEqual({ negated: [-2, -3] });
  expect(valuesOf(await session.run({ x }, { tag: 'all' }))).toEqual({ negated: [-2, -3], squared: [4, 9] });
  const outputs = await session.run({ x }, { negated: null, squared });
  expect([outputs.squared === squared, valuesOf(outputs)]).toEqual([true, { negated: [-2, -3], squared: [4, 9] }]);
  await expect(session.run({ x }, { squared: floats(0) })).rejects.toThrow(
    '"squared" is float32 [2], but the tensor given for it is float32 [1]',
  );
  await expect(session.run({ x }, ['cubed'])).rejects.toThrow('there is no output "cubed"');
});

test("options that tune ONNX Runtime are accepted, and other runtimes' providers passed over", async () => {
  const session = await open(addModel(), {
    executionProviders: ['cuda', { name: 'webnn' }, 'wasm'],
    graphOptimizationLevel: 'disabled',
    enableCpuMemArena: false,
    interOpNumThreads: 4,
    extra: { session: { disable_prepacking: '1' } },
  });
  session.config = { dtype: 'q8' };
  expect(valuesOf(await session.run({ x: floats(0, 0, 0) }))).toEqual({ y: [1, 2, 3] });
});

test('options that Tensel cannot honour are refused by name', async () => {
  await expect(open(addModel(), { optimizedModelFilePath: 'out.onnx' })).rejects.toThrow('`optimizedModelFilePath`');
  await expect(open(addModel(), { preferredOutputLocation: 'ml-tensor' })).rejects.toThrow(
    '`preferredOutputLocation` "ml-tensor"',
  );
  const session = await open(addModel());
  await expect(session.run({ x: floats(0, 0, 0) }, { activeLoraAdapters: [{}] })).rejects.toThrow(
    '`activeLoraAdapters`',
  );
});

test('an error names Tensel and all that the model lacks', async () => {
  const writer = new OnnxWriter();
  writer.output(writer.node('com.example.Second', [writer.node('com.example.First', [writer.input('x', 'float32')])]));
  await expect(open(writer.bytes())).rejects.toMatchObject({
    code: 'unsupported',
    missing: ['com.example.First', 'com.example.Second'],
    message: expect.stringMatching(/^Tensel, .* cannot load the model: .*com.example.First; com.example.Second$/),
  });
  const session = await open(addModel());
  await expect(session.run({})).rejects.toThrow(/^Tensel, .* cannot run the model: input "x" is missing/);
  await session.handler.dispose();
  await expect(session.run({ x: floats(0, 0, 0) })).rejects.toMatchObject({ code: 'disposed' });
});

test.runIf(hasTestData)("ONNX's core cases pass, but for those where ONNX Runtime differs too", async () => {
  const failures = {};
  for (const each of readConformanceCases('onnx').filter(({ tier }) => tier === 'core')) {
    const { bytes, inputs } = modelOf(each);
    const session = await InferenceSession.create(bytes, { intraOpNumThreads: 1 });
    const feeds = Object.entries(inputs).map(([name, { dtype, data, shape }]) => [
      name,
      new otherCopy.Tensor(dtype, data, shape),
    ]);
    const outputs = Object.entries(await session.run(Object.fromEntries(feeds)));
    await session.release();
    const bitsOf = (type, data) => (type === 'float16' ? new Uint16Array(data.buffer) : data);
    const results = outputs.map(([name, { type, dims, data }]) => [
      name,
      { dtype: type, shape: dims, data: bitsOf(type, data) },
    ]);
    const failure = differenceFrom(each, Object.fromEntries(results));
    if (failure) failures[each.name] = failure;
  }
  expect(Object.keys(failures)).toEqual(differingCases);
});
