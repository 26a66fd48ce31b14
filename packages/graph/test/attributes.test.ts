import { tensor } from '@tensel/testing/onnx-cases';
import { runGraph } from '@tensel/testing/run-graph';
import { expect, test } from 'vitest';
import { createGraph, createModel, createReferenceBackend } from '../src/index.ts';
import { signatures } from '../src/operators/table.ts';

function refusalOf(name, attributes) {
  const graph = createGraph();
  const x = graph.input('x', 'float32');
  graph.origin = { name: 'stem', operator: 'Layer' };
  try {
    graph.apply(name, new Array(signatures[name].required).fill(x), attributes);
  } catch (error) {
    expect(error.code).toBe('invalid-model');
    expect(error.message).toContain('"stem" (Layer): ');
    return error.message;
  }
}

const placement = { offset: 0, strides: [1] };
const rastering = (source) => ({ shape: [1], regions: [{ size: [1], source, target: placement }] });

test.each([
  ['conv', { padding: 'valid' }, /`padding` is "valid"; it must be a list .*, or one of "same-upper", "same-lower"/],
  ['pad', { mode: 'mirror' }, /`mode` is "mirror"; it must be one of "constant", "edge", "reflect"/],
  ['cast', { to: 'float' }, /`to` is "float"; it must be one of "float16", "float32"/],
  ['conv', { strides: 2 }, /`strides` is 2; it must be a list/],
  ['conv', { padding: [1, '1'] }, /`padding\[1\]` is "1"; it must be a whole number/],
  ['softmax', { axis: 0.5 }, /`axis` is 0.5; it must be a whole number/],
  ['softmax', { axis: 1n }, /`axis` is "1n"/],
  ['softmax', { axis: 0, log: 'false' }, /`log` is "false"; it must be true or false/],
  ['softmax', -1, /the attributes must be an object with axis, log/],
  ['layerNorm', { axis: -1 }, /`epsilon` is missing; it must be a number/],
  ['gather', undefined, /`axis` is missing/],
  ['if', { whenTrue: createGraph() }, /`whenTrue` is an object; it must be a graph/],
  ['attention', { reach: [1] }, /`reach` is a list of 1; it must be a list of 2/],
  ['lstm', { activations: [['Tanh']] }, /`activations\[0\]\[0\]` is "Tanh"; it must be the name of an element-wise/],
  ['raster', rastering({ strides: [1] }), /`regions\[0\].source.offset` is missing/],
  [
    'raster',
    rastering({ offset: 0, stride: [1] }),
    /no attribute `regions\[0\].source.stride`; did you mean `strides`/,
  ],
  ['conv', { stride: [2] }, /no attribute `stride`; did you mean `strides`\? It takes strides, dilations, padding/],
  ['conv', { pads: [1, 1] }, /did you mean `padding`/],
  ['conv', { dialtions: [2] }, /did you mean `dilations`/],
  ['maxPool', { sizes: [2], ceil_mode: true }, /did you mean `ceil`/],
  ['reduce', { operation: 'sum', keepAxis: true }, /did you mean `keepAxes`/],
  ['layerNorm', { axis: -1, epsilon: 0, centered: false }, /did you mean `centred`/],
])('%s refuses wrong attributes (%#)', (name, attributes, message) => {
  expect(refusalOf(name, attributes)).toMatch(message);
});

test('every attribute of every operator refuses its name with a letter doubled', () => {
  for (const [name, { attributes = {} }] of Object.entries(signatures)) {
    for (const attribute of Object.keys(attributes)) {
      expect(refusalOf(name, { [attribute[0] + attribute]: 1 })).toContain('did you mean');
    }
  }
});

const row = tensor('float32', [1, 1, 4], [1, 2, 3, 4]);
const run = async (build) => [...(await runGraph('reference', [row], (graph, [x]) => [build(graph, x)]))[0].data];

test.each([
  ['undefined and null', { sizes: [2], strides: [2], padding: undefined, dilations: null, ceilMode: undefined }],
  ['typed arrays and a flag of 1', { sizes: Int32Array.of(2), strides: Int32Array.of(2), ceil: 1 }],
  ['a name beside the one that it resembles', { sizes: [2], stride: 1, strides: [2] }],
  ['inherited attributes', Object.create({ sizes: [2], strides: [2] })],
])('a pool takes %s', async (_, attributes) => {
  expect(await run((graph, x) => graph.apply('maxPool', [x], attributes))).toEqual([2, 4]);
});

test('an attribute may be left out where an input takes its place, or nothing needs it', async () => {
  expect(await run((graph, x) => graph.apply('gather', [x, [3, 0], [2]]))).toEqual([4, 1]);
  expect(await run((graph, x) => graph.apply('quantize', [x, 0.5], { dtype: 'uint8' }))).toEqual([2, 4, 6, 8]);
});

test('a node keeps its attributes as they were when it was added', async () => {
  const attributes = { sizes: [2], strides: [2] };
  const pooled = await run((graph, x) => {
    const result = graph.apply('maxPool', [x], attributes);
    attributes.strides[0] = 1;
    return result;
  });
  expect(pooled).toEqual([2, 4]);
});

test('operators may share an object, and the model notes what each ignores', async () => {
  const shared = { sizes: [2], strides: [2], countPadding: true };
  const graph = createGraph();
  const x = graph.input('x', 'float32');
  const outputs = { max: graph.apply('maxPool', [x], shared), mean: graph.apply('averagePool', [x], shared) };
  const model = await createModel(graph.build(outputs), createReferenceBackend());
  const { max, mean } = await model.run({ x: row });
  expect([...max.data, ...mean.data]).toEqual([2, 4, 1.5, 3.5]);
  expect(model.notes).toMatchObject([
    { code: 'unknown-attribute', message: expect.stringMatching(/maxPool node ignores .* `countPadding`; it takes/) },
  ]);
});
