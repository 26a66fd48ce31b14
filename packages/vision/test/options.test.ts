import { colorDetector } from '@tensel/testing/vision-jobs';
import {
  createBackgroundRemover,
  createFaceFinder,
  createObjectDetector,
  createTextReader,
  createUpscaler,
} from '@tensel/vision';
import { createGraph } from 'tensel';
import { describe, expect, test } from 'vitest';

const blank = { data: new Uint8Array(4 * 32 * 32).fill(255), width: 32, height: 32 };
const { signal } = new AbortController();
const onProgress = () => {};

/** UltraFace's outputs for a picture of 8x8 pixels, which has ten priors. */
function faceModel() {
  const graph = createGraph();
  const values = graph.apply('reshape', [graph.input('input', 'float32', [1, 3, 8, 8]), [-1]]);
  const rows = (columns) =>
    graph.apply('reshape', [graph.apply('slice', [values, [0], [10 * columns]]), [1, 10, columns]]);
  return graph.build({ scores: rows(2), boxes: rows(4) });
}

function maskModel() {
  const graph = createGraph();
  const red = graph.apply('slice', [graph.input('input', 'float32', [1, 3, 8, 8]), [0], [1], [1]]);
  return graph.build({ mask: graph.apply('sigmoid', [red]) });
}

const unknown = (call, name) => ({
  code: 'unknown-option',
  message: expect.stringMatching(`^${call} ignores the unknown option "${name}"; it takes `),
});

describe.each([
  [
    'createTextReader',
    { detector: null, classifier: null, recognizer: null },
    'read',
    { maxPixels: 4096, minConfidence: 0.5, onProgress },
  ],
  ['createFaceFinder', { model: faceModel() }, 'find', { minConfidence: 0.5, minSize: 64 }],
  ['createObjectDetector', { model: colorDetector(), labels: ['a', 'b'] }, 'detect', { minConfidence: 0.5 }],
  ['createBackgroundRemover', { model: maskModel(), mean: 0, scale: 1 }, 'remove', {}],
  ['createUpscaler', { model: new URL('../models/upscaler.mnn', import.meta.url) }, 'upscale', { onProgress }],
])('%s', (name, own, method, ofCall) => {
  const create = { createBackgroundRemover, createFaceFinder, createObjectDetector, createTextReader, createUpscaler }[
    name
  ];

  test('gives no note about its own options, or those that it passes on', async () => {
    await using job = await create({ ...own, backend: 'cpu', threads: 1, memoryLimit: 2 ** 30, signal, onProgress });
    await job[method](blank, { ...ofCall, signal });
    expect(job.notes).toEqual([]);
  });

  test('gives one note about each unknown option, under the name of the call', async () => {
    await using job = await create({ ...own, backend: 'cpu', thread: 1, outputs: ['absent'] });
    const ofCreation = [unknown(name, 'thread'), unknown(name, 'outputs')];
    expect(job.notes).toEqual(ofCreation);

    const result = await job[method](blank);
    expect(await job[method](blank, { confidence: 2 })).toEqual(result);
    await job[method](blank, { confidence: 3, backend: 'reference' });
    expect(job.notes).toEqual([...ofCreation, unknown(method, 'confidence'), unknown(method, 'backend')]);
  });

  test('passes the options of load on, inherited ones too', async () => {
    await using job = await create(Object.assign(Object.create({ backend: 'reference' }), own));
    expect(job.backend).toBe('reference');
  });
});
