// Each of these is a known bug of some runtime.
import { backends } from '@tensel/testing/backends';
import { loadOn, oneNode, tensor } from '@tensel/testing/onnx-cases';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { describe, expect, test } from 'vitest';
import { expectOutputs, expectSameAsOnnxRuntime, list, seeded, vector, weight } from './helpers.ts';

const { floats } = seeded(4);
const agrees = (...node) => expectSameAsOnnxRuntime(oneNode(...node));
const gives = (y0, ...node) => expectOutputs(oneNode(...node), { y0 });

test.each([[[4]], [[4, 1]], [[4, 1, 1]], [[4, 1, 1, 1]], [[1, 4, 1, 4]]])('a PReLU slope of shape %j', (shape) => {
  // After a convolution, so that the slope meets channels-last memory and a fused epilogue.
  const writer = new OnnxWriter();
  const planes = writer.node('Conv', [writer.input('x', 'float32'), writer.weight(floats([4, 4, 1, 1]))]);
  writer.output(writer.node('PRelu', [planes, writer.weight(floats(shape))]));
  return expectSameAsOnnxRuntime({ bytes: writer.bytes(), inputs: { x: floats([4, 4, 4, 4]) } });
});

test.each(['MaxPool', 'AveragePool'])('a 1x1 %s with stride 2', (operator) =>
  agrees(operator, [floats([1, 3, 5, 6])], { kernel_shape: [1, 1], strides: [2, 2] }),
);

test.each(['MaxPool', 'AveragePool'])('a %s window that is larger than the input', (operator) =>
  agrees(operator, [floats([1, 3, 1, 6])], { kernel_shape: [2, 2], strides: [2, 2] }),
);

test("MaxPool's indices never point at padding, even beside a masked input", () => {
  const masked = -Infinity;
  const x = tensor('float32', [1, 2, 2, 2], [masked, masked, masked, 1, masked, masked, masked, masked]);
  const attributes = { kernel_shape: [2, 2], pads: [1, 1, 0, 0] };
  return expectOutputs(oneNode('MaxPool', [x], attributes, { outputs: ['float32', 'int64'] }), {
    y1: tensor('int64', [1, 2, 2, 2], [0, 0, 0, 3, 4, 4, 4, 4]),
  });
});

test.each([
  [0, [1.5, 3, 5, 6]],
  [1, [1, 3, 5, 3]],
])('ceil-mode average pooling with count_include_pad %i', (count_include_pad, expected) => {
  const attributes = { kernel_shape: [3], strides: [2], pads: [1, 1], ceil_mode: 1, count_include_pad };
  return gives(
    tensor('float32', [1, 1, 4], expected),
    'AveragePool',
    [tensor('float32', [1, 1, 6], [1, 2, 3, 4, 5, 6])],
    attributes,
  );
});

describe.each(['SAME_UPPER', 'SAME_LOWER'])('%s with a stride', (auto_pad) => {
  const attributes = { auto_pad, strides: [2, 3], kernel_shape: [3, 4] };
  test('Conv', () => agrees('Conv', [floats([1, 2, 6, 7]), weight(floats([3, 2, 3, 4]))], attributes));
  test('ConvTranspose', () =>
    agrees('ConvTranspose', [floats([1, 2, 3, 4]), weight(floats([2, 3, 3, 4]))], attributes));
  test.each(['MaxPool', 'AveragePool'])('%s', (operator) => agrees(operator, [floats([1, 2, 6, 7])], attributes));
});

test.each([
  ['reflect', [2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3]],
  ['wrap', [2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1]],
])('%s padding longer than the axis', (mode, expected) =>
  gives(vector(...expected), 'Pad', [vector(1, 2, 3), list('int64', [5, 4])], { mode }),
);

test.each([
  { output_padding: [1, 2], pads: [1, 0, 1, 2] },
  { output_shape: [8, 11] },
  { output_shape: [10, 13] },
  { output_shape: [8, 11], auto_pad: 'SAME_UPPER' },
])('a transposed convolution with %j', (attributes) => {
  const operands = [floats([1, 2, 4, 4]), weight(floats([2, 3, 3, 3])), weight(floats([3]))];
  return agrees('ConvTranspose', operands, { strides: [2, 3], ...attributes });
});

test.each([
  ['round_prefer_floor', [10, 30]],
  ['round_prefer_ceil', [20, 40]],
  ['floor', [10, 30]],
  ['ceil', [20, 40]],
])('nearest resize at ties, by %s', (nearest_mode, expected) =>
  gives(vector(...expected), 'Resize', [vector(10, 20, 30, 40), undefined, list('float32', [0.5])], { nearest_mode }),
);

describe.each(['nearest', 'linear', 'cubic'])('%s GridSample at and past the edges', (mode) => {
  const edges = [-3.3, -1.7, -1.2, -1, -0.9, 0.1, 0.9, 1, 1.1, 1.6, 5.3];
  const points = edges.flatMap((y) => edges.flatMap((x) => [x, y]));
  const grid = tensor('float32', [2, 11, 11, 2], [...points, ...points]);
  test.each(['zeros', 'border', 'reflection'])('%s', async (padding_mode) => {
    for (const align_corners of [0, 1]) {
      await agrees('GridSample', [floats([2, 3, 4, 6]), grid], { mode, padding_mode, align_corners }, { opset: 20 });
    }
  });
});

test('an infinite pixel does not leak into what GridSample takes from outside', () => {
  const operands = [tensor('float32', [1, 1, 1, 2], [1, Infinity]), tensor('float32', [1, 1, 2, 2], [9, 0, -1e30, 0])];
  return gives(tensor('float32', [1, 1, 1, 2], [0, 0]), 'GridSample', operands);
});

test.each([1, 5])('a convolution of width 1 in %i group(s)', async (group) => {
  const attributes = { group, pads: [1, 1, 1, 1] };
  await agrees('Conv', [floats([2, 5, 7, 1]), weight(floats([5, 5 / group, 3, 3]))], attributes);
  await agrees('Conv', [floats([1, 5, 1]), weight(floats([5, 5 / group, 1]))], { group });
});

test('tanh and sigmoid of 1000', async () => {
  await gives(vector(1, -1, 1, -1), 'Tanh', [vector(1000, -1000, Infinity, -Infinity)]);
  await gives(vector(1, 0), 'Sigmoid', [vector(1000, -1000)]);
});

test('pow(1, NaN) and its kin', () =>
  gives(vector(1, 1, 1, -8, NaN), 'Pow', [vector(1, NaN, -1, -2, -2), vector(NaN, 0, Infinity, 3, 0.5)]));

describe.each([
  ['int32', -(2 ** 31)],
  ['int64', -(2n ** 63n)],
])('%s by 0, and its lowest value by -1', (dtype, lowest) => {
  const of = (...values) => tensor(dtype, [values.length], values);
  const operands = [of(7, lowest, -7), of(0, -1, 2)];
  const options = { outputs: [dtype] };
  test('Div', () => gives(of(0, lowest, -3), 'Div', operands, {}, options));
  test('Mod', () => gives(of(7, 0, 1), 'Mod', operands, {}, options));
  test('Mod with fmod', () => gives(of(7, 0, -1), 'Mod', operands, { fmod: 1 }, options));
});

describe('empty tensors', () => {
  const zeros = (...shape) => floats(shape, 0);
  test.each([
    ['Conv', [0, 4, 3, 3], [floats([0, 2, 5, 5]), weight(floats([4, 2, 3, 3]))]],
    ['MaxPool', [0, 2, 4, 4], [floats([0, 2, 5, 5])], { kernel_shape: [2, 2] }],
    ['MatMul', [2, 3], [floats([2, 0]), floats([0, 3])]],
    ['Add', [0, 3], [floats([0, 1]), floats([3])]],
    ['Softmax', [0, 3], [floats([0, 3])]],
    ['LayerNormalization', [2, 0, 3], [floats([2, 0, 3]), weight(floats([3]))]],
    ['InstanceNormalization', [0, 2, 3], [floats([0, 2, 3]), weight(floats([2])), weight(floats([2]))]],
    ['ReduceSum', [1, 3], [floats([0, 3]), list('int64', [0])]],
    ['Concat', [2, 3], [floats([2, 0]), zeros(2, 3)], { axis: 1 }],
    ['Gather', [0, 3], [floats([4, 3]), tensor('int64', [0], [])]],
    ['Reshape', [0, 6], [floats([0, 2, 3]), list('int64', [-1, 6])]],
    ['Resize', [0, 1, 4, 4], [floats([0, 1, 2, 2]), undefined, list('float32', [1, 1, 2, 2])], { mode: 'linear' }],
    ['Tile', [0, 6], [floats([2, 3]), list('int64', [0, 2])]],
    ['Slice', [0], [floats([4]), list('int64', [3]), list('int64', [1])]],
  ])('%s', (operator, shape, ...rest) => gives(zeros(...shape), operator, ...rest));
});

describe('Slice to the end', () => {
  const [highest, lowest] = [2n ** 63n - 1n, -(2n ** 63n)];
  const x = vector(1, 2, 3, 4);
  test('INT64_MAX as a varint in an attribute', () =>
    gives(vector(2, 3, 4), 'Slice', [x], { starts: [1], ends: [highest] }, { opset: 9 }));
  test.each([
    [highest, 1, [3, 4]],
    [lowest, -1, [3, 2, 1]],
    [highest, highest, [3]],
  ])('to %s by %s, as varints in tensors', (end, step, expected) => {
    const writer = new OnnxWriter();
    const bounds = [2, end, 0, step].map((value) => writer.varints([value]));
    writer.output(writer.node('Slice', [writer.input('x', 'float32'), ...bounds], {}, 'y'));
    return expectOutputs({ bytes: writer.bytes(), inputs: { x } }, { y: vector(...expected) });
  });
});

test.each(backends)('two runs that differ only in the value of a shape input, on %s', async (backend) => {
  const writer = new OnnxWriter();
  const shape = writer.node('Abs', [writer.input('shape', 'int64', [2])]);
  const rows = writer.node('Reshape', [writer.input('x', 'float32', [6]), shape]);
  writer.output(writer.node('ReduceSum', [rows, writer.integers([1])], { keepdims: 0 }, 'y'));
  const model = await loadOn(backend, writer.bytes());
  const sums = async (...sizes) => {
    const { y } = await model.run({ x: vector(1, 2, 3, 4, 5, 6), shape: tensor('int64', [2], sizes) });
    return [...y.data];
  };
  expect([await sums(2, 3), await sums(3, 2), await sums(2, 3)]).toEqual([
    [6, 15],
    [3, 7, 11],
    [6, 15],
  ]);
  await model.dispose();
});
