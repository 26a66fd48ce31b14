import { readFileSync } from 'node:fs';
import { createModel, createReferenceBackend } from '@tensel/graph';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { TenselError } from '@tensel/testing/engine';
import { seededRandom } from '@tensel/testing/seeded-values';
import { flexMap } from '@tensel/testing/tflite-writer';
import { expect, test } from 'vitest';
import { readTflite } from '../src/index.ts';
import { outlineTflite } from '../src/internal.ts';
import { cases } from './cases/all.ts';
import { described, LABELS, zipOf } from './cases/labels.ts';
import { type Cases, FLOAT, type Net, netOf, strided } from './cases/net.ts';
import { failure, run } from './helpers.ts';

const negated = (spec) => (net: Net) => net.op('NEG', [net.tensor(spec)]);

const sparse = (shape: number[], segments: number[], indices: number[]) => {
  const level = {
    isCompressed: true,
    segments: { int32: { values: segments } },
    indices: { int32: { values: indices } },
  };
  return negated({ shape, data: [1, 2], sparsity: { order: [0, 1], levels: [{ size: shape[0] }, level] } });
};

/** Each subgraph runs the next one in both branches. */
const nested =
  (depth: number, nextOf = (index: number) => index + 1) =>
  (net: Net) => {
    const branch = (within, next: number) =>
      within.op('IF', [within.integers([1])], { whenTrue: next, whenFalse: next }, FLOAT);
    for (let index = 1; index <= depth; index++) {
      net.subgraph([], (side) => {
        const one = side.floats([1]);
        if (index < depth) return [branch(side, nextOf(index))];
        // Idle operators count too, so the limit comes soon.
        for (let count = 0; count < 200; count++) side.op('NEG', [one]);
        return [one];
      });
    }
    branch(net, 1);
  };

const detecting = (options: Uint8Array) => (net: Net) =>
  net.op('TFLite_Detection_PostProcess', [net.x([1, 1, 4]), net.x([1, 1, 1]), net.x([1, 4])], options);

const damaged: Record<string, [Cases[string], string, RegExp]> = {
  'a cycle': [
    (net) => net.op('NEG', [net.op('ABS', [net.op('NEG', [1])], {}, { name: 'y' })]),
    'invalid-model',
    /NEG.*"y" is read before/,
  ],
  'a tensor that is not there': [(net) => net.op('NEG', [7]), 'invalid-model', /no tensor number 7/],
  'no outputs': [(net) => net.x([1]), 'invalid-model', /no outputs/],
  'a missing input': [
    (net) => net.op('CONV_2D', [net.x([1, 1, 1, 1])], strided(1)),
    'invalid-model',
    /CONV_2D.*input 1 is missing/,
  ],
  'a missing part': [(net) => net.op('CONCATENATION', [net.x([1]), -1]), 'invalid-model', /input 1 is missing/],
  'batch axes out of range': [
    (net) => net.op('GATHER', [net.x([1, 2]), net.indices([0])], { axis: 1, batchAxes: -(2 ** 31) }),
    'invalid-model',
    /GATHER.*batch axes/,
  ],
  'a short constant': [negated({ shape: [3], data: [1, 2] }), 'invalid-model', /8 bytes.*shape \[3\]/],
  'a vast constant': [negated({ shape: [2 ** 30, 2 ** 30], data: [1] }), 'invalid-model', /4 bytes/],
  'a zero point out of range': [
    negated({ type: 'int8', data: [1], scale: 1, zeroPoint: 128 }),
    'invalid-model',
    /zero point.*int8/,
  ],
  'scales that do not fit': [
    negated({ type: 'int8', shape: [3], data: [1, 2, 3], scale: [1, 2] }),
    'invalid-model',
    /scales of shape \[2\]/,
  ],
  'a sparse index out of range': [sparse([1, 2], [0, 2], [0, 2]), 'invalid-model', /sparse tensor/],
  'sparse rows that go back': [sparse([2, 2], [0, 3, 2], [0, 1]), 'invalid-model', /sparse tensor/],
  'a vast sparse tensor': [sparse([1, 2 ** 30], [0, 2], [0, 1]), 'limit', /1 GiB/],
  'a vast FILL': [
    (net) => net.op('FILL', [net.integers([1e5, 1e5]), net.floats([1], [])], {}, FLOAT),
    'limit',
    /1 GiB/,
  ],
  'a vast resize': [
    (net) => net.op('RESIZE_NEAREST_NEIGHBOR', [net.x([1, 2, 2, 1]), net.integers([2 ** 27 - 1, 9])]),
    'limit',
    /1 GiB/,
  ],
  "a custom operator's options": [
    detecting(flexMap({ num_classes: 1 }).subarray(16)),
    'invalid-model',
    /options are damaged/,
  ],
  'vast detections': [
    detecting(flexMap({ num_classes: 1, max_detections: 2 ** 30, max_classes_per_detection: 1 })),
    'limit',
    /1 GiB/,
  ],
  'a subgraph that runs itself': [nested(2, () => 1), 'invalid-model', /runs itself/],
  'a subgraph that is not there': [nested(2, () => 9), 'invalid-model', /no subgraph number 9/],
  'subgraphs 33 deep': [nested(33), 'limit', /32 deep/],
  'subgraphs that multiply': [nested(30), 'limit', /100000 nodes/],
};

test.each(Object.keys(damaged))('%s', async (name) => {
  const [build, code, message] = damaged[name];
  await expect(run(build)).rejects.toMatchObject(failure(code, message));
});

test('labels that unpack to more than they say', async () => {
  const archive = zipOf({ 'en.txt': 'x'.repeat(100_000) }, { isDeflated: true, statedSize: 10 });
  await expect(readTflite(Buffer.concat([described(), archive]))).rejects.toMatchObject(
    failure('invalid-model', /archive.*damaged/),
  );
});

test.each([false, true])('a file cut anywhere, with buffers outside: %s', async (hasBuffersOutside) => {
  const bytes = netOf(cases['half weights']).bytes({ hasBuffersOutside });
  // The last bytes may be padding.
  for (let length = 8; length < bytes.length - 16; length += 3) {
    await expect(readTflite(bytes.subarray(0, length))).rejects.toMatchObject(failure('invalid-model', /cut short/));
  }
});

test.runIf(hasTestData).each([
  ['face-short-range', 4],
  ['ssd-mobilenet-uint8', 1],
  ['ssd-mobilenet-uint8', 500],
])('%s without its last %i bytes', async (name, count) => {
  const bytes = readFileSync(testDataPath('tflite', name, 'model.tflite')).subarray(0, -count);
  await expect(readTflite(bytes)).rejects.toMatchObject(failure('invalid-model', /cut short/));
});

test('seeded mutations of every case run, or fail with a TenselError', async () => {
  const random = seededRandom(Number(process.env.TENSEL_FUZZ_SEED ?? 1));
  const below = (bound: number) => Math.floor(random() * bound);
  const labelled = { bytes: () => Buffer.concat([described(), zipOf(LABELS, { isDeflated: true })]), feeds: {} };
  const outcomes = new Set();
  for (const [name, net] of [
    ...Object.entries(cases).map(([name, build]) => [name, netOf(build)]),
    ['labels', labelled],
  ]) {
    const original = net.bytes();
    for (let round = 0; round < Number(process.env.TENSEL_FUZZ_ROUNDS ?? 4); round++) {
      const bytes = new Uint8Array(original);
      const words = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
      if (round % 2) bytes[below(bytes.length)] = below(256);
      else words[below(words.length)] = [-1, 0, 1, 2, 7, 2 ** 31 - 1, -(2 ** 31)][below(7)];
      try {
        outlineTflite(bytes);
        const model = await createModel(await readTflite(bytes), createReferenceBackend());
        await model.run(net.feeds, { signal: AbortSignal.timeout(1000) });
        outcomes.add('ran');
      } catch (error) {
        // A mutated loop may well be endless.
        if (error.name !== 'TimeoutError') expect(error, `${name}, round ${round}`).toBeInstanceOf(TenselError);
        outcomes.add(error.code);
      }
    }
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(['ran', 'invalid-model']));
});
