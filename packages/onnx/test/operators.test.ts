// Attributes and sizes that the conformance cases leave out.
import { oneNode, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { describe, expect, test } from 'vitest';
import { expectOutputs, expectSameAsOnnxRuntime, list, scalar, seeded, weight } from './helpers.ts';

const { floats, integers } = seeded(1);
const weights = (shape, deviation = 0.4, mean = 0) => weight(floats(shape, deviation, mean));

describe.each([
  ['RNN', 1, ['LeakyRelu', 'Affine']],
  ['GRU', 3, ['HardSigmoid', 'Softsign', 'Sigmoid', 'Elu']],
  ['LSTM', 4, ['Sigmoid', 'ScaledTanh', 'Relu', 'HardSigmoid', 'Tanh', 'Softsign']],
])('%s', (operator, gates, activations) => {
  const states = operator === 'LSTM' ? 2 : 1;
  const model = (attributes, lengths) => {
    const directions = attributes.direction === 'bidirectional' ? 2 : 1;
    const operands = [
      floats([5, 3, 6]),
      ...[[gates * 7, 6], [gates * 7, 7], [2 * gates * 7]].map((sizes) => weights([directions, ...sizes])),
      lengths && tensor('int32', [3], lengths),
      floats([directions, 3, 7]),
      ...(states === 2 ? [floats([directions, 3, 7]), weights([directions, 21])] : []),
    ];
    const outputs = new Array(1 + states).fill('float32');
    return oneNode(operator, operands, { hidden_size: 7, ...attributes }, { outputs });
  };

  test.each(['forward', 'reverse', 'bidirectional'])('%s, with sequences of several lengths', async (direction) => {
    await expectSameAsOnnxRuntime(model({ direction }));
    await expectSameAsOnnxRuntime(model({ direction }, [2, 5, 1]));
  });
  test('clip', () => expectSameAsOnnxRuntime(model({ clip: 0.6 })));
  test('other activations', () => {
    const parameters = { activation_alpha: { floats: [0.3, 0.7] }, activation_beta: { floats: [0.4, 0.2] } };
    return expectSameAsOnnxRuntime(model({ direction: 'bidirectional', activations, ...parameters }));
  });
  const own = { GRU: { linear_before_reset: 1 }, LSTM: { input_forget: 1 } }[operator];
  if (own) test(Object.keys(own)[0], () => expectSameAsOnnxRuntime(model(own)));
});

describe('Resize', () => {
  const modes = ['half_pixel', 'pytorch_half_pixel', 'asymmetric', 'align_corners', 'half_pixel_symmetric'];
  test.each(['nearest', 'linear', 'cubic'].flatMap((mode) => modes.map((each) => [mode, each])))(
    '%s with %s',
    async (mode, coordinate_transformation_mode) => {
      for (const sizes of [list('int64', [2, 3, 11, 4]), list('int64', [2, 3, 10, 21])]) {
        const operands = [floats([2, 3, 5, 7]), undefined, undefined, sizes];
        await expectSameAsOnnxRuntime(oneNode('Resize', operands, { mode, coordinate_transformation_mode }));
      }
    },
  );
  test.each(['nearest', 'linear'])('%s at opsets 7 and 10', async (mode) => {
    const x = floats([1, 2, 10, 7]);
    await expectSameAsOnnxRuntime(oneNode('Resize', [x, list('float32', [1, 1, 0.7, 1.6])], { mode }, { opset: 10 }));
    await expectSameAsOnnxRuntime(oneNode('Upsample', [x], { mode, scales: { floats: [1, 1, 2, 3] } }, { opset: 7 }));
  });
  test('channels last, with antialiasing', () => {
    const operands = [floats([1, 17, 23, 3]), undefined, undefined, list('int64', [1, 5, 7, 3])];
    return expectSameAsOnnxRuntime(oneNode('Resize', operands, { mode: 'linear', antialias: 1 }));
  });
});

describe('RoiAlign', () => {
  const regions = tensor('float32', [4, 4], [0, 0, 18, 14, -6, 3, 9.5, 30, 4, 4, 4.5, 4.2, 11, 2, 40, 9]);
  test.each([
    ['avg', 0, 'half_pixel'],
    ['avg', 2, 'output_half_pixel'],
    ['max', 0, 'output_half_pixel'],
    ['max', 3, 'half_pixel'],
  ])('%s, ratio %i, %s', (mode, sampling_ratio, coordinate_transformation_mode) => {
    const attributes = { mode, sampling_ratio, coordinate_transformation_mode, spatial_scale: 0.5 };
    const operands = [floats([2, 5, 8, 10]), regions, tensor('int64', [4], [0, 1, 1, 0])];
    return expectSameAsOnnxRuntime(oneNode('RoiAlign', operands, { ...attributes, output_height: 3, output_width: 2 }));
  });
  test('no regions', () => {
    const model = oneNode('RoiAlign', [floats([1, 2, 4, 4]), floats([0, 4]), tensor('int64', [0], [])]);
    return expectOutputs(model, { y0: floats([0, 2, 1, 1]) });
  });
});

test.each([
  ['bhqd,bhkd->bhqk', [2, 3, 4, 5], [2, 3, 6, 5]],
  ['bchw,bkc->bkhw', [2, 5, 3, 4], [2, 7, 5]],
  ['...ij,...jk', [2, 1, 3, 4], [1, 5, 4, 2]],
  ['i,j->ji', [3], [4]],
  ['ab,bc,cd->da', [2, 3], [3, 4], [4, 5]],
  ['iij,jk->ik', [3, 3, 2], [2, 4]],
  ['abc,cd->a', [2, 3, 4], [4, 5]],
  ['ba', [2, 3]],
])('Einsum %s', (equation, ...shapes) => {
  const operands = shapes.map((shape) => floats(shape));
  return expectSameAsOnnxRuntime(oneNode('Einsum', operands, { equation }));
});

const boxes = () => {
  const corners = floats([2, 60, 4], 1);
  return [corners, floats([2, 3, 60]), list('int64', [9]), list('float32', [0.2]), list('float32', [-0.5])];
};
const withIndices = { outputs: ['float32', 'int64'] };

test.each([
  ['NonMaxSuppression', boxes(), {}, { outputs: ['int64'] }],
  ['NonMaxSuppression', boxes().slice(0, 3), {}, { outputs: ['int64'] }],
  ['NonZero', [integers('int32', [3, 4, 5], 0, 1)], {}, { outputs: ['int64'] }],
  ['MaxPool', [floats([2, 3, 7, 8])], { kernel_shape: [3, 2], strides: [2, 3], pads: [1, 0, 1, 1] }, withIndices],
  ['MaxPool', [floats([2, 2, 6, 5])], { kernel_shape: [2, 2], dilations: [2, 1], storage_order: 1 }, withIndices],
  [
    'MaxUnpool',
    [floats([1, 2, 1, 2]), tensor('int64', [1, 2, 1, 2], [5, 3, 15, 23]), tensor('int64', [4], [1, 2, 3, 5])],
    { kernel_shape: [2, 2], strides: [2, 2] },
  ],
  ['Det', [floats([2, 3, 5, 5])]],
  ['LpPool', [floats([1, 3, 6, 7])], { kernel_shape: [3, 2], p: 3, pads: [1, 0, 0, 1] }],
  ['GlobalLpPool', [floats([2, 3, 4, 5])], { p: 1 }],
  ['MaxPool', [floats([2, 5, 14, 11])], { kernel_shape: [9, 7], pads: [4, 3, 2, 6], dilations: [1, 2] }],
  ['MaxPool', [floats([1, 1, 30, 25])], { kernel_shape: [11, 13], strides: [2, 2], pads: [5, 0, 0, 3], ceil_mode: 1 }],
  ['LRN', [floats([2, 7, 3, 4], 5)], { size: 5, alpha: 0.1, beta: 0.6, bias: 1.5 }],
  ['LRN', [floats([2, 7, 3, 4], 5)], { size: 3, alpha: 0.1, beta: 0.75, bias: 2.5 }],
  ['Transpose', [floats([200, 256])], { perm: [1, 0] }],
  ['InstanceNormalization', [floats([2, 3, 9]), weights([3]), weights([3])], { epsilon: 0.01 }],
  ['Softmax', [floats([2, 3, 4, 5])], { axis: 1 }, { opset: 11 }],
  ['LogSoftmax', [floats([2, 3, 4])], {}, { opset: 11 }],
  ['Hardmax', [floats([2, 3, 4])], {}, { opset: 11 }],
  ['Pad', [floats([3, 4]), list('int64', [-1, 2, 2, -1]), scalar('float32', 7)]],
  ['Pad', [floats([3, 4])], { pads: [1, 0, 0, 2], value: 1.5 }, { opset: 9 }],
  ['Clip', [floats([9])], { min: -0.5 }, { opset: 9 }],
  ['Gemm', [floats([5, 3]), weights([4, 5]), weights([3, 1])], { transA: 1, transB: 1, alpha: 0.5, beta: 1.5 }],
  ['ReduceLogSumExp', [floats([3, 4], 200)], { axes: [1], keepdims: 0 }, { opset: 13 }],
  ['ReduceMean', [integers('int32', [3, 4], -9, 9)], { axes: [1] }, { opset: 13, outputs: ['int32'] }],
  ['TopK', [floats([4, 6])], { k: 2, axis: 0 }, { opset: 9, ...withIndices }],
  ['ReverseSequence', [floats([3, 4, 2]), tensor('int64', [3], [4, 1, 3])], { batch_axis: 0, time_axis: 1 }],
  ['ConvTranspose', [floats([1, 4, 5]), weights([4, 3, 3]), weights([6])], { group: 2, strides: [3], dilations: [2] }],
  ['DFT', [floats([2, 12, 1]), scalar('int64', 9)], { onesided: 1 }],
  ['STFT', [floats([2, 50, 1]), scalar('int64', 7), weights([16])], {}],
  ['ImageScaler', [floats([1, 3, 2, 2])], { scale: 0.5, bias: { floats: [1, 2, 3] } }, { opset: 7 }],
  ['Crop', [floats([1, 2, 6, 7])], { border: [1, 2, 3, 0] }, { opset: 7 }],
  ['Crop', [floats([1, 2, 6, 7])], { border: [1, 2, 0, 0], scale: [3, 2] }, { opset: 7 }],
  ['DynamicSlice', [floats([4, 5]), list('int64', [1]), list('int64', [-1]), list('int64', [1])], {}, { opset: 9 }],
  ['ScaledTanh', [floats([5])], { alpha: 1.5, beta: 0.5 }, { opset: 7 }],
  ['Affine', [floats([5])], { alpha: 1.5, beta: 0.5 }, { opset: 7 }],
])('%s (%#)', (...node) => expectSameAsOnnxRuntime(oneNode(...node)));

test('random numbers have their distribution, and are new in each run unless seeded', async () => {
  const draw = async (operator, attributes) =>
    (await runTensel(oneNode(operator, [], { shape: [20_000], ...attributes }), 'reference')).y0.data;
  const meanOf = (values) => values.reduce((sum, value) => sum + value) / values.length;
  const normal = await draw('RandomNormal', { mean: 1.5, scale: 0.5, seed: 0.5 });
  expect(meanOf(normal)).toBeCloseTo(1.5, 1);
  expect(meanOf(normal.map((value) => (value - 1.5) ** 2))).toBeCloseTo(0.25, 1);
  expect(await draw('RandomNormal', { mean: 1.5, scale: 0.5, seed: 0.5 })).toEqual(normal);
  const uniform = await draw('RandomUniform', { low: 0.5, high: 2.5 });
  expect(uniform.every((value) => value >= 0.5 && value <= 2.5)).toBe(true);
  expect(meanOf(uniform)).toBeCloseTo(1.5, 1);
  expect((await draw('RandomUniform', { low: 0.5, high: 2.5 })).slice(0, 9)).not.toEqual(uniform.slice(0, 9));
});
