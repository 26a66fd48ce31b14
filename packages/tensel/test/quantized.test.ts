// TENSEL_FUZZ_SEED is the first seed, and TENSEL_TEST_RUNS the count of layers in each form.
import { readOnnx } from '@tensel/onnx';
import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { oneNode, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { plansOf } from '@tensel/testing/plans';
import { quantizedForms, quantizedLayer } from '@tensel/testing/quantized-layers';
import { createGraph, load } from 'tensel';
import { describe, expect, test } from 'vitest';
import { failure } from './models.ts';

const firstSeed = Number(process.env.TENSEL_FUZZ_SEED ?? 0);
const count = Number(process.env.TENSEL_TEST_RUNS ?? (backends.includes('webgpu') ? 6 : 14));
const TOLERANCES = { levels: { integer: 1 }, sums: { integer: 0 }, floats: { relative: 1e-6 } };

const formatsOf = (views) => views.map(({ storage }) => storage.format);
const stepsOf = async (graph, inputs) => (await plansOf(graph, inputs)).flatMap(({ steps }) => steps);

describe.each(quantizedForms)('%s', (form) => {
  test('is within one level of its definition, and its sums are exact', async () => {
    for (let seed = firstSeed; seed < firstSeed + count; seed++) {
      const layer = quantizedLayer(form, seed);
      for (const backend of backends) {
        const { y } = await runTensel(layer, backend);
        expectClose(y, layer.expected, TOLERANCES[layer.gives], `${layer.description} on ${backend}`);
      }
    }
  });

  test('is one step on bytes, between copies', async () => {
    const { bytes, inputs } = quantizedLayer(form, 2);
    const steps = await stepsOf(await readOnnx(bytes), inputs);
    const work = steps.filter(({ expression }) => expression?.kind !== 'operand');
    expect(work.map((step) => formatsOf(step.inputs.slice(0, 2)).join())).toEqual([expect.stringMatching(/^.8,.8$/)]);
  });
});

const filled = (dtype, shape, value = 1) => tensor(dtype, shape, Array(shape.reduce((a, b) => a * b, 1)).fill(value));

/** Graph operators on tensors that pass through bytes, as a QDQ model has them. */
function qdqGraph() {
  const graph = createGraph();
  const grid = (scale) =>
    [tensor('float32', [], [scale]), tensor('uint8', [], [7])].map((each) => graph.constant(each));
  const pair = (x, scale = 0.1) =>
    graph.apply(
      'dequantize',
      [graph.apply('quantize', [x, ...grid(scale)], { axis: 1, dtype: 'uint8' }), ...grid(scale)],
      { axis: 1 },
    );
  const weights = (shape, axis = 0) => {
    const stored = [filled('int8', shape), filled('float32', [shape[axis]], 0.01)];
    return graph.apply(
      'dequantize',
      stored.map((each) => graph.constant(each)),
      { axis },
    );
  };
  const conv = (x, depth = 8) =>
    graph.apply('conv', [x, weights([8, depth, 1, 1]), graph.constant(filled('float32', [8]))]);
  return { graph, pair, weights, conv };
}

test('activations stay bytes through clamps, adds, pools, pads and concats, and no division is left', async () => {
  const { graph, pair, conv } = qdqGraph();
  const x = pair(graph.input('x', 'float32', [1, 8, 6, 6]));
  const first = pair(graph.apply('clip', [conv(x), 0, 6]), 0.02);
  const sum = pair(graph.apply('relu', [graph.apply('add', [pair(conv(first), 0.3), pair(conv(x), 0.4)])]), 0.2);
  const pooled = pair(graph.apply('maxPool', [sum], { sizes: [2, 2], strides: [2, 2] }), 0.2);
  const joined = pair(graph.apply('concat', [pooled, pair(conv(pooled), 0.5)], { axis: 1 }), 0.6);
  const y = conv(graph.apply('pad', [joined, [0, 0, 1, 1, 0, 0, 1, 1]]), 16);
  const steps = await stepsOf(graph.build({ y }), { x: filled('float32', [1, 8, 6, 6]) });
  // The last two are the convolution that gives floats, and a copy in the output's order.
  const inner = steps.slice(1, -2).filter(({ expression }) => expression?.kind !== 'operand');
  expect(inner.map(({ kind }) => kind).sort()).toEqual(['conv', 'conv', 'conv', 'conv', 'map', 'pool']);
  expect(new Set(formatsOf(inner.map(({ output }) => output)))).toEqual(new Set(['u8']));
  expect(JSON.stringify(inner.map((step) => step.expression ?? step.epilogue?.expression))).not.toContain('div');
});

test('dynamic quantisation reaches a product of bytes', async () => {
  const stored = [filled('int8', [20, 6]), filled('float32', [6])].map((weight) => ({ weight }));
  const { bytes, inputs } = oneNode('com.microsoft.DynamicQuantizeMatMul', [filled('float32', [3, 20]), ...stored]);
  const product = (await stepsOf(await readOnnx(bytes), inputs)).at(-1);
  expect(formatsOf([...product.inputs.slice(0, 2), product.output])).toEqual(['u8', 'i8', 'f32']);
});

test.each([0, 1])('an embedding table with scales along axis %i is not widened', async (axis) => {
  const { graph, weights } = qdqGraph();
  const y = graph.apply('gather', [weights([100, 64], axis), graph.input('x', 'int32')], { axis: 0 });
  const [{ inputs }] = await stepsOf(graph.build({ y }), { x: filled('int32', [3]) });
  const { format, constant } = inputs[0].storage;
  expect(constant.quantization?.bits ?? format).toBe([8, 'i8'][axis]);
});

test('halves stay halves behind a cast, also before a scale for each channel', async () => {
  const graph = createGraph();
  const weights = graph.apply('cast', [graph.constant(filled('float16', [4, 3, 1, 1], 0x3c00))], { to: 'float32' });
  const product = graph.apply('conv', [graph.input('x', 'float32'), weights]);
  const y = graph.apply('mul', [product, graph.constant(filled('float32', [4, 1, 1], 3))]);
  const [step, ...rest] = await stepsOf(graph.build({ y }), { x: filled('float32', [1, 3, 1, 1]) });
  expect([formatsOf(step.inputs), rest]).toEqual([['f32', 'f16'], []]);
});

test('weights that would be widened past the limit are refused before they are', async () => {
  const graph = createGraph();
  const levels = graph.constant({ dtype: 'int8', shape: [2 ** 25], data: new Int8Array(2 ** 25) });
  const x = graph.input('x', 'float32');
  const outputs = Array.from({ length: 17 }, (_, index) => {
    const weights = graph.apply('dequantize', [levels, graph.constant(tensor('float32', [], [1 + index]))], {
      axis: 0,
    });
    return [`y${index}`, graph.apply('add', [x, weights])];
  });
  await expect(load(graph.build(outputs), { backend: 'reference' })).rejects.toMatchObject(
    failure('limit', /take 2281701376 bytes as floats/),
  );
});

test.each([
  ['float16', 'float32', 0x4000, 3],
  ['float32', 'float16', 2, 0x4200],
])('SimplifiedLayerNormalization of %s gives the %s of its scale', async (type, scaleType, two, three) => {
  const operands = [filled(type, [1, 4], two), { weight: filled(scaleType, [4], three) }];
  const model = oneNode('SimplifiedLayerNormalization', operands, {}, { outputs: [scaleType] });
  for (const backend of backends) {
    expectClose((await runTensel(model, backend)).y0, filled(scaleType, [1, 4], three), { relative: 1e-3 }, backend);
  }
});

test('a Float16Array is taken as its bits', async () => {
  // Where the host has none, an array with its tag stands in. Its elements would be wrong if they were read as numbers.
  const Halves =
    globalThis.Float16Array ??
    class extends Int16Array {
      get [Symbol.toStringTag]() {
        return 'Float16Array';
      }
    };
  const x = { shape: [2], data: new Halves(Uint16Array.of(0, 0x3e00, 0xc000).buffer, 2) };
  const run = async (dtype) => {
    const graph = createGraph();
    await using model = await load(
      graph.build({ y: graph.apply('cast', [graph.input('x', dtype)], { to: 'float32' }) }),
    );
    return (await model.run({ x })).y.data;
  };
  expect(await run('float16')).toEqual(Float32Array.of(1.5, -2));
  await expect(run('uint16')).rejects.toMatchObject(failure('invalid-input', /must be Uint16Array, not Float16Array/));
});
