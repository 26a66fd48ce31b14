import { readOnnx } from '@tensel/onnx';
import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { oneNode, runOnnxRuntime, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { messageField, OnnxWriter, tensorHeader } from '@tensel/testing/onnx-writer';
import { describe, expect, test } from 'vitest';
import { expectOutputs, expectSameAsOnnxRuntime, scalar, seeded, weight } from './helpers.ts';

const { floats, integers } = seeded(2);
const bytes = (shape, low = 0, high = 255) => integers('uint8', shape, low, high);
// Some x86 kernels of ONNX Runtime saturate on signed weights of more than 7 bits.
const signed = (shape) => weight(integers('int8', shape, -63, 63));
const scales = (shape, mean = 0.02) => weight(floats(shape, mean / 4, mean));
const quantity = (shape) => [bytes(shape), scalar('float32', 0.03), scalar('uint8', 120)];
const result = (scale) => [scalar('float32', scale), scalar('uint8', 131)];

describe('integer sums are exact past float32', () => {
  const exact = { outputs: ['int32'] };
  test('MatMulInteger', () =>
    expectSameAsOnnxRuntime(
      oneNode('MatMulInteger', [bytes([2, 3, 1001], 200), weight(bytes([1001, 5], 200))], {}, exact),
    ));
  test('with a zero point for each column', () => {
    const operands = [bytes([3, 300]), weight(bytes([300, 5])), scalar('uint8', 9), weight(bytes([5]))];
    return expectSameAsOnnxRuntime(oneNode('MatMulInteger', operands, {}, exact));
  });
  test.each([
    ['that would gain by a transform', [1, 28, 30, 30], [64, 28, 3, 3]],
    ['with a vast window', [1, 2, 21, 21], [2, 2, 19, 19]],
  ])('ConvInteger %s', (_, input, weights) =>
    expectSameAsOnnxRuntime(oneNode('ConvInteger', [bytes(input, 230), weight(bytes(weights, 230))], {}, exact)),
  );
  test('ConvInteger, whose padding is the zero point', () => {
    const operands = [bytes([1, 140, 4, 5], 200), weight(bytes([6, 70, 3, 3], 200)), scalar('uint8', 3)];
    return expectSameAsOnnxRuntime(oneNode('ConvInteger', operands, { group: 2, pads: [1, 1, 1, 1] }, exact));
  });
});

test.each([
  [
    'QLinearConv',
    [
      ...quantity([1, 4, 6, 5]),
      signed([6, 4, 3, 3]),
      scales([6]),
      weight(integers('int8', [6], 0, 0)),
      ...result(0.2),
      weight(integers('int32', [6], -900, 900)),
    ],
    { pads: [1, 1, 1, 1] },
  ],
  [
    'QLinearMatMul',
    [...quantity([2, 3, 20]), signed([20, 6]), scales([6]), weight(integers('int8', [6], 0, 0)), ...result(0.2)],
  ],
  [
    'com.microsoft.QGemm',
    [
      ...quantity([3, 20]),
      signed([6, 20]),
      scales([6]),
      weight(integers('int8', [6], 0, 0)),
      weight(integers('int32', [6], -900, 900)),
      ...result(0.2),
    ],
    { transB: 1, alpha: 0.5 },
  ],
  ['com.microsoft.QLinearAdd', [...quantity([3, 5]), ...quantity([5]), ...result(0.07)]],
  ['com.microsoft.QLinearMul', [...quantity([3, 5]), ...quantity([3, 1]), ...result(0.1)]],
  [
    'com.microsoft.QLinearWhere',
    [integers('bool', [3, 1], 0, 1), ...quantity([3, 5]), ...quantity([5]), ...result(0.07)],
  ],
  ['com.microsoft.QLinearSigmoid', [...quantity([30]), ...result(0.01)]],
  ['com.microsoft.QLinearLeakyRelu', [...quantity([30]), ...result(0.04)], { alpha: 0.2 }],
  [
    'com.microsoft.QLinearSoftmax',
    [...quantity([3, 7]), scalar('float32', 1 / 256), scalar('uint8', 0)],
    { opset: 13 },
  ],
  ['com.microsoft.QLinearConcat', [...result(0.04), ...quantity([2, 3]), ...quantity([2, 4])], { axis: 1 }],
  ['com.microsoft.QLinearGlobalAveragePool', [...quantity([1, 5, 4, 3]), ...result(0.02)], { channels_last: 1 }],
  ['com.microsoft.QLinearAveragePool', [...quantity([1, 2, 5, 6]), ...result(0.02)], { kernel_shape: [3, 2] }],
])('%s is within a step of ONNX Runtime', async (operator, operands, attributes) => {
  const model = oneNode(operator, operands, attributes, { outputs: ['uint8'] });
  const [{ y0: expected }] = await runOnnxRuntime(model.bytes, model.inputs);
  expect(new Set(expected.data).size).toBeGreaterThan(2);
  for (const backend of backends) {
    const { y0: actual } = await runTensel(model, backend);
    expectClose(actual, expected, { integer: 1 }, backend);
  }
});

test.each([
  [
    'com.microsoft.DynamicQuantizeMatMul',
    [floats([2, 3, 20]), signed([20, 6]), scales([6]), undefined, weight(floats([6]))],
  ],
  [
    'com.microsoft.MatMulIntegerToFloat',
    [bytes([3, 20]), signed([20, 6]), scalar('float32', 0.1), scales([6]), scalar('uint8', 100)],
  ],
  ['DequantizeLinear', [signed([3, 4, 2]), scales([4]), signed([4])], { axis: -2 }],
  ['DequantizeLinear', [signed([3, 7]), scales([3, 3]), signed([3, 3])], { block_size: 3 }, { opset: 21 }],
  [
    'QuantizeLinear',
    [floats([3, 7]), scales([3, 3]), signed([3, 3])],
    { block_size: 3 },
    { opset: 21, outputs: ['int8'] },
  ],
  ['DynamicQuantizeLinear', [floats([4], 0)], {}, { outputs: ['uint8', 'float32', 'uint8'] }],
])('%s (%#)', (...node) => expectSameAsOnnxRuntime(oneNode(...node)));

test.each([
  ['a scale for each direction', [2]],
  ['a scale for each gate', [2, 20]],
])('DynamicQuantizeLSTM with %s', (_kind, shape) => {
  const parameters = [0, 1].flatMap(() => [scales(shape, 0.01), weight(integers('int8', shape, 0, 0))]);
  const operands = [floats([4, 3, 6]), signed([2, 6, 20]), signed([2, 5, 20]), weight(floats([2, 40], 0.2))];
  const attributes = { hidden_size: 5, direction: 'bidirectional' };
  const inputs = [...operands, ...new Array(4), ...parameters];
  return expectSameAsOnnxRuntime(oneNode('com.microsoft.DynamicQuantizeLSTM', inputs, attributes));
});

test('QAttention', () => {
  const projection = [
    bytes([2, 5, 12]),
    signed([12, 36]),
    weight(floats([36])),
    scalar('float32', 0.01),
    scales([36], 0.01),
  ];
  const operands = [...projection, tensor('int32', [2], [3, 5]), scalar('uint8', 120)];
  return expectSameAsOnnxRuntime(oneNode('com.microsoft.QAttention', operands, { num_heads: 3 }));
});

describe.each([
  ['uint4', 21],
  ['int4', 22],
])('%s weights', (type, elementType) => {
  const model = (operator, attributes) => {
    const writer = new OnnxWriter(21);
    writer.add(messageField(5, tensorHeader('w', elementType, [3, 5]), messageField(9, [bytes([8]).data])));
    writer.output(writer.node(operator, ['w', writer.weight(floats([3, 3]))], attributes));
    return { bytes: writer.bytes(), inputs: {} };
  };
  test('can be dequantised', () => expectSameAsOnnxRuntime(model('DequantizeLinear', { block_size: 2 })));
  test('are unpacked once for all the nodes that share them', async () => {
    const writer = new OnnxWriter(21);
    writer.add(messageField(5, tensorHeader('w', elementType, [3, 5]), messageField(9, [bytes([8]).data])));
    for (const scale of [1, 2]) writer.output(writer.node('DequantizeLinear', ['w', writer.floats([scale], [])]));
    const { nodes } = await readOnnx(writer.bytes());
    const weights = nodes.flatMap(({ inputs }) => inputs).filter((ref) => ref?.constant?.data.length === 15);
    expect(weights.length).toBeGreaterThan(1);
    expect(new Set(weights).size).toBe(1);
  });
  test('are refused elsewhere', () =>
    expect(runTensel(model('CastLike'), 'reference')).rejects.toMatchObject({ missing: [`the element type ${type}`] }));
});

test('a convolution between QDQ pairs', () => {
  const writer = new OnnxWriter();
  const pair = (x, scale) => {
    const parameters = [writer.floats([scale], []), writer.weight(tensor('uint8', [], [128]))];
    return writer.node('DequantizeLinear', [writer.node('QuantizeLinear', [x, ...parameters]), ...parameters]);
  };
  const stored = [signed([8, 3, 3, 3]), scales([8], 0.005)].map((each) => writer.weight(each.weight));
  const input = pair(writer.input('x', 'float32'), 0.02);
  const product = writer.node('Conv', [input, writer.node('DequantizeLinear', stored, { axis: 0 })]);
  writer.output(pair(writer.node('Relu', [product]), 0.03));
  const model = { bytes: writer.bytes(), inputs: { x: floats([1, 3, 9, 7]) } };
  return expectSameAsOnnxRuntime(model, { absolute: 0.031, relative: 0 });
});

test('halves round to even, and results saturate', () => {
  const x = tensor('float32', [7], [0.5, 1.5, 2.5, -0.5, -1.5, 1e20, -Infinity]);
  const model = oneNode('QuantizeLinear', [x, scalar('float32', 1), scalar('int8', 1)], {}, { outputs: ['int8'] });
  return expectOutputs(model, { y0: tensor('int8', [7], [1, 3, 3, 1, -1, 127, -128]) });
});

describe.each(['uint8', 'int8'])('a linear Resize of %s', (dtype) => {
  const resize = (x, factor) =>
    oneNode(
      'Resize',
      [x, undefined, weight(tensor('float32', [4], [1, 1, factor, factor]))],
      { mode: 'linear' },
      { outputs: [dtype] },
    );
  test('truncates, as in ONNX Runtime', () =>
    expectSameAsOnnxRuntime(resize(integers(dtype, [1, 3, 5, 4], dtype === 'int8' ? -128 : 0, 127), 2)));
  test('leaves a flat region as it is', () =>
    expectOutputs(resize(integers(dtype, [1, 1, 3, 3], 119, 119), 7), {
      y0: integers(dtype, [1, 1, 21, 21], 119, 119),
    }));
});
