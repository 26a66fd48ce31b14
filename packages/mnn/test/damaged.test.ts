import { readFileSync } from 'node:fs';
import { createModel, createReferenceBackend } from '@tensel/graph';
import { readMnn } from '@tensel/mnn';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { TenselError } from '@tensel/testing/engine';
import { encodeMnn, mnnTypeNumber } from '@tensel/testing/mnn-writer';
import { seededRandom } from '@tensel/testing/seeded-values';
import { expect, test } from 'vitest';
import { cases } from './cases/all.ts';
import { type Cases, Net, netOf } from './cases/case.ts';
import { denseBuffer, pointwise, sparseBuffer } from './cases/weights.ts';
import { failure, run } from './helpers.ts';

const encoded = (quanParameter) => (net: Net) =>
  pointwise(net, { quanParameter: { type: 1, quantScale: 1, alpha: [1, 1, 1], ...quanParameter } });

/** Subgraph `level` runs the next one in both branches. */
const nested =
  (depth: number, nameOfNext = (level: number) => `level${level + 1}`) =>
  (net: Net) => {
    const branch = (within: Net, name: string) =>
      within.op('If', [within.integers([1], [])], { IfParam: { whenTrue: name, whenFalse: name } });
    const subgraphs = Array.from({ length: depth }, (_, level) => {
      const side = new Net();
      return side.subgraph(
        `level${level}`,
        [],
        [level < depth - 1 ? branch(side, nameOfNext(level)) : side.floats([1])],
      );
    });
    net.frame = { subgraphs };
    branch(net, 'level0');
  };

const damaged: Record<string, [Cases[string], string, RegExp]> = {
  'a cycle': [
    (net) => {
      net.op('ReLU', [net.op('TanH', ['later'])], undefined, { outputs: ['later'] });
    },
    'invalid-model',
    /TanH.*"later" is read before anything gives it/,
  ],
  'no inputs': [(net) => net.op('ConvertTensor', []), 'invalid-model', /ConvertTensor.*has no inputs/],
  'a missing input': [(net) => net.op('Tile', [net.x([1])]), 'invalid-model', /Tile.*input 1 is missing/],
  'missing parameters': [(net) => net.op('Pooling', [net.x([1])]), 'invalid-model', /Pooling.*parameters are missing/],
  'no weights': [(net) => pointwise(net, {}), 'invalid-model', /Convolution.*weights are missing/],
  'short weights': [(net) => pointwise(net, { weight: net.values(23) }), 'invalid-model', /23 weights do not fill/],
  'a short constant': [(net) => net.floats([1, 2], [3]), 'invalid-model', /2 values do not fill the shape \[3\]/],
  'short packed weights': [encoded({ buffer: denseBuffer(16).subarray(0, -1) }), 'invalid-model', /end before/],
  'an index past its table': [encoded({ buffer: denseBuffer(5).with(-1, 255) }), 'invalid-model', /outside its table/],
  'scales that do not divide': [
    encoded({ buffer: denseBuffer(4), alpha: [1, 1, 1, 1, 1] }),
    'invalid-model',
    /5 scales/,
  ],
  'a sparse weight out of range': [
    encoded({ type: 2, buffer: sparseBuffer([7, 7, 7, 7]) }),
    'invalid-model',
    /lies at 28/,
  ],
  'a short weight file': [
    (net) => pointwise(net, { external: net.external(net.values(24), net.values(3)).with(0, 9) }),
    'invalid-model',
    /bytes 105 to 117 of the .weight file, which has 111/,
  ],
  'a region outside its tensor': [
    (net) =>
      net.op('Raster', [net.x([4])], {
        Extra: {
          attributes: [
            { key: 'region', list: { i: [2, 0, 0, 1, 0, 0, 0, 1, 1, 1, 3] } },
            { key: 'shape', list: { i: [3] } },
          ],
        },
      }),
    'invalid-input',
    /Raster.*leaves its tensor/,
  ],
  'vast padding': [
    (net) =>
      net.op('Pooling', [net.packed(1, 1, 2, 2)], {
        Pool: { kernelY: 2, kernelX: 2, strideY: 1, strideX: 1, padX: 3e7 },
      }),
    'invalid-input',
    /Pooling.*padding is out of all proportion/,
  ],
  'a vast constant': [(net) => net.floats([1], [2 ** 30, 2 ** 30]), 'limit', /1 GiB/],
  'vast sparse weights': [encoded({ index: [0, 1, 2], weightSize: 2 ** 31 - 1 }), 'limit', /1 GiB/],
  'a vast packed shape': [encoded({ buffer: [2, 255, 255, 255, 255, 2, 0, 1] }), 'limit', /1 GiB/],
  'a sparse shape just under the limit': [
    encoded({ type: 2, buffer: [3, 3, 0, 255, 255, 85, 5, ...sparseBuffer().subarray(5)] }),
    'invalid-model',
    /6 sparse weights cannot span 268365825/,
  ],
  'an LSTM size just under the limit': [
    (net) => {
      const [weightI, weightH] = [8, 4].map((length) => ({ float32s: net.values(length) }));
      net.op('LSTM', [net.packed(1, 1, 1, 2)], { LSTM: { outputCount: 2 ** 26 - 1, weightI, weightH } });
    },
    'invalid-model',
    /LSTM.*4 weights do not fill/,
  ],
  'a Col2Im size just under the limit': [
    (net) => net.op('Col2Im', [net.x([1, 4]), net.integers([2, 2 ** 27 - 1])], { Convolution2D: { common: {} } }),
    'invalid-input',
    /Col2Im.*268435454 blocks/,
  ],
  'a crop size just under the limit': [
    (net) => {
      const inputs = [net.x([1, 2, 2, 3]), net.floats([0, 0, 1, 1], [1, 4]), net.integers([0])];
      net.op('CropAndResize', [...inputs, net.integers([1, 2 ** 28 - 1])], { CropAndResize: {} });
    },
    'limit',
    /CropAndResize.*\[1, 1, 268435455, 3\]/,
  ],
  'a vast Fill': [(net) => net.op('Fill', [net.integers([1e5, 1e5]), net.floats([1], [])]), 'limit', /1 GiB/],
  'a subgraph that runs itself': [nested(2, () => 'level0'), 'invalid-model', /"level0" runs itself/],
  'a subgraph that is not there': [nested(2, () => 'other'), 'invalid-model', /no subgraph "other"/],
  'subgraphs 33 deep': [nested(33), 'limit', /32 deep/],
  'subgraphs that multiply': [nested(30), 'limit', /100000 nodes/],
};

test.each(Object.keys(damaged))('%s', async (name) => {
  const [build, code, message] = damaged[name];
  await expect(run(build)).rejects.toMatchObject(failure(code, message));
});

test('more than 100,000 nodes', async () => {
  const ops = new Array(100_001).fill({ type: mnnTypeNumber('ReLU'), outputIndexes: [0] });
  await expect(readMnn(encodeMnn({ ops }))).rejects.toMatchObject(failure('limit', /100000 nodes/));
});

test('lists that all point to one long string', async () => {
  const bytes = encodeMnn({ tensorNames: [...new Array(3000).fill(''), 'x'.repeat(100_000)] });
  const words = new Uint32Array(bytes.buffer, 0, bytes.length >> 2);
  const first = words.indexOf(3001) + 1;
  for (let index = 0; index < 3000; index++) words[first + index] = words[first + 3000] + 4 * (3000 - index);
  await expect(readMnn(bytes)).rejects.toMatchObject(failure('invalid-model', /far more than its size/));
});

test('a file cut anywhere', async () => {
  const bytes = netOf(cases['half weights']).file();
  // The last bytes are padding.
  for (let length = 0; length < bytes.length - 16; length++) {
    await expect(readMnn(bytes.subarray(0, length))).rejects.toMatchObject(failure('invalid-model', /cut short/));
  }
});

test.runIf(hasTestData)("a converter's file that lacks only its last bytes", async () => {
  const bytes = readFileSync(testDataPath('zoo', 'ultraface-rfb-320', 'model.mnn')).subarray(0, -4);
  await expect(readMnn(bytes)).rejects.toMatchObject(failure('invalid-model', /cut short/));
});

test('seeded mutations of every case run, or fail with a TenselError', async () => {
  const random = seededRandom(Number(process.env.TENSEL_FUZZ_SEED ?? 1));
  const below = (bound: number) => Math.floor(random() * bound);
  const outcomes = new Set();
  for (const [name, build] of Object.entries(cases)) {
    const net = netOf(build);
    const original = net.file();
    for (let round = 0; round < Number(process.env.TENSEL_FUZZ_ROUNDS ?? 4); round++) {
      const bytes = original.slice();
      const words = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
      if (round % 2) bytes[4 * below(words.length)] = below(256);
      else words[below(words.length)] = [-1, 0, 1, 2, 7, 2 ** 31 - 1, -(2 ** 31)][below(7)];
      try {
        const graph = await readMnn(bytes, { readExternal: async () => net.weightFile ?? new Uint8Array() });
        const model = await createModel(graph, createReferenceBackend());
        await model.run(net.inputs, { signal: AbortSignal.timeout(1000) });
        outcomes.add('ran');
      } catch (error) {
        // A mutated loop may well be endless.
        if (error.name !== 'TimeoutError') expect(error, `${name}, round ${round}`).toBeInstanceOf(TenselError);
        outcomes.add(error.code);
      }
    }
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(['ran', 'invalid-model', 'unsupported']));
});
