import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { tensor } from '@tensel/testing/onnx-cases';
import { runReadmeExamples } from '@tensel/testing/readme';
import { runGraph } from '@tensel/testing/run-graph';
import { describe, expect, test } from 'vitest';
import { createGraph, createModel, createReferenceBackend } from '../src/index.ts';

const failure = (code, text) => expect.objectContaining({ code, message: expect.stringMatching(text) });

test('a node that cannot work is refused as it is added, under its origin', () => {
  const graph = createGraph();
  const [x, count] = [graph.input('x', 'float32'), graph.input('count', 'int64')];
  graph.origin = { name: 'stem', operator: 'Layer' };
  expect(() => graph.apply('conv', [x])).toThrow(failure('invalid-model', /"stem" \(Layer\): input 1 is missing/));
  expect(() => graph.apply('add', [x, count])).toThrow(failure('invalid-model', /float32 and int64/));
  expect(() => graph.apply('constructor', [x])).toThrow(failure('invalid-model', /no graph operator "constructor"/));
  expect(() => graph.input('x', 'bool')).toThrow(failure('invalid-model', /two inputs are named "x"/));
});

test('a graph keeps only the nodes that its outputs need', () => {
  const graph = createGraph();
  const x = graph.input('x', 'float32');
  graph.apply('exp', [x]);
  expect(graph.build({ y: graph.apply('neg', [x]) }).nodes.map((node) => node.operator)).toEqual(['neg']);
});

describe.each(backends)('on %s', (backend) => {
  const row = tensor('float32', [1, 1, 3], [1, 2, 3]);
  const run = async (input, build) => [
    ...(await runGraph(backend, [input], (graph, [x]) => [build(graph, x)]))[0].data,
  ];

  test('symmetric padding repeats the edge', async () => {
    const padded = await run(row, (graph, x) => graph.apply('pad', [x, [4, 2], undefined, [2]], { mode: 'symmetric' }));
    expect(padded).toEqual([3, 3, 2, 1, 1, 2, 3, 3, 2]);
  });

  test('a linear resize of bytes rounds, and a cubic one saturates', async () => {
    const bytes = tensor('uint8', [4], [0, 0, 255, 255]);
    const resized = (filter) => run(bytes, (graph, x) => graph.apply('resize', [x, undefined, [8]], { filter }));
    expect(await resized('linear')).toEqual([0, 0, 0, 64, 191, 255, 255, 255]);
    expect(await resized('cubic')).toEqual([0, 0, 0, 58, 197, 255, 255, 255]);
  });

  test('group norm is the same on planar and on channels-last memory', async () => {
    const values = Array.from({ length: 24 }, (_, index) => (index * 7) % 11);
    const input = tensor('float32', [1, 4, 2, 3], values);
    const attributes = { groups: 2, epsilon: 0.01 };
    const planar = await run(input, (graph, x) => graph.apply('groupNorm', [x], attributes));
    const pooled = (graph, x) => graph.apply('maxPool', [x], { sizes: [1, 1] });
    const packed = await run(input, (graph, x) => graph.apply('groupNorm', [pooled(graph, x)], attributes));
    expectClose(packed, planar, { absolute: 5e-6 });
  });

  test.each([
    ['sum', 'uint8', [200, 1], [44, 1]],
    ['sum', 'int8', [100, 1], [-56, 1]],
    ['product', 'int16', [1000, 1], [-31072, 1]],
  ])("a scatter's %s wraps in %s before the next node reads it", async (operation, dtype, values, expected) => {
    const wrapped = await run(tensor(dtype, [2], values), (graph, x) => {
      const updates = graph.constant(tensor(dtype, [1], [100]));
      const scattered = graph.apply('scatterElements', [x, [0], updates], { axis: 0, operation });
      return graph.apply('cast', [scattered], { to: 'float32' });
    });
    expect(wrapped).toEqual(expected);
  });

  test('shapes that do not fit are named with their node', () =>
    expect(run(row, (graph, x) => graph.apply('reshape', [x, [2, 2]]))).rejects.toEqual(
      failure('invalid-input', /reshape node: shape \[1, 1, 3\] cannot be reshaped to \[2, 2\]/),
    ));
});

test("the README's examples give what they say", async () => {
  expect((await runReadmeExamples(new URL('../README.md', import.meta.url))).checked).toBe(3);
});

test.each(['float16', 'float32', 'float64'])('quantize takes a %s scale beside a zero point', async (dtype) => {
  const graph = createGraph();
  const x = graph.input('x', 'float32');
  const scale = graph.apply('cast', [graph.apply('identity', [0.5])], { to: dtype });
  const zeroPoint = graph.constant({ dtype: 'uint8', shape: [], data: Uint8Array.of(10) });
  const y = graph.apply('quantize', [x, scale, zeroPoint], { axis: 0, dtype: 'uint8' });
  const model = await createModel(graph.build({ y }), createReferenceBackend());
  const outputs = await model.run({ x: { shape: [3], data: Float32Array.of(-9, 1.25, 200) } });
  expect([...outputs.y.data]).toEqual([0, 12, 255]);
});
