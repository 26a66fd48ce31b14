// Random chains of layers with odd sizes. fast-check shrinks a failing chain to its shortest form.

import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { runOnnxRuntime, runTensel } from '@tensel/testing/onnx-cases';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import fc from 'fast-check';
import { test } from 'vitest';
import { seeded } from './helpers.ts';

/** Adds layers to a `[batch, channels, height, width]` tensor, and follows its shape. */
class Chain extends OnnxWriter {
  constructor(shape) {
    super(19);
    this.shape = shape;
    this.x = this.input('x', 'float32', shape);
    this.earlier = [];
  }

  seed(seed) {
    ({ random: this.random, floats: this.values } = seeded(seed));
  }

  between(low, high) {
    return low + Math.floor(this.random() * (high - low + 1));
  }

  pick(...choices) {
    return choices[this.between(0, choices.length - 1)];
  }

  weights(shape, deviation = 0.5, mean = 0) {
    return this.weight(this.values(shape, deviation, mean));
  }

  apply(operator, others = [], attributes = {}, shape = this.shape) {
    this.earlier.push({ x: this.x, shape: this.shape });
    this.x = this.node(operator, [this.x, ...others], attributes);
    this.shape = shape;
  }

  /** A window that fits the planes, and the sizes that it leaves. */
  window(dilates) {
    const axes = this.shape.slice(2).map((length) => {
      const dilation = dilates && length > 4 ? this.between(1, 2) : 1;
      const size = this.between(1, Math.min(5, Math.ceil(length / dilation)));
      const [stride, before, after] = [this.between(1, 2), this.between(0, size - 1), this.between(0, size - 1)];
      const result = Math.floor((length + before + after - (size - 1) * dilation - 1) / stride) + 1;
      return { size, dilation, stride, before, after, result };
    });
    const of = (key) => axes.map((axis) => axis[key]);
    const pads = [...of('before'), ...of('after')];
    return [{ kernel_shape: of('size'), dilations: of('dilation'), strides: of('stride'), pads }, of('result')];
  }
}

function convolve(chain, group, outputs, [attributes, sizes] = chain.window(true)) {
  const [batch, channels] = chain.shape;
  const shape = [outputs, channels / group, ...attributes.kernel_shape];
  const weights = chain.weights(shape, (shape[1] * shape[2] * shape[3]) ** -0.5);
  const bias = chain.pick([], [chain.weights([outputs])]);
  chain.apply('Conv', [weights, ...bias], { ...attributes, group }, [batch, outputs, ...sizes]);
}

const groupsOf = (chain) => chain.pick(...[1, 2, 3].filter((count) => chain.shape[1] % count === 0));

const layers = {
  conv: (chain) => convolve(chain, 1, chain.between(1, 19)),
  pointwise: (chain) => convolve(chain, 1, chain.between(1, 35), [{ kernel_shape: [1, 1] }, chain.shape.slice(2)]),
  depthwise: (chain) => convolve(chain, chain.shape[1], chain.shape[1] * chain.pick(1, 1, 2)),
  grouped(chain) {
    const group = groupsOf(chain);
    convolve(chain, group, group * chain.between(1, 6));
  },
  transposed(chain) {
    const [batch, channels, ...sizes] = chain.shape;
    const [group, outputs, size, stride] = [
      groupsOf(chain),
      chain.between(1, 6),
      chain.between(2, 4),
      chain.between(1, 2),
    ];
    const pad = chain.between(0, Math.floor((size - 1) / 2));
    const operands = [chain.weights([channels, outputs, size, size], 0.2), chain.weights([group * outputs])];
    const results = sizes.map((length) => (length - 1) * stride + size - 2 * pad);
    const attributes = { group, strides: [stride, stride], pads: [pad, pad, pad, pad] };
    chain.apply('ConvTranspose', operands, attributes, [batch, group * outputs, ...results]);
  },
  pool(chain) {
    const [attributes, sizes] = chain.window(false);
    const [operator, own] = chain.pick(['MaxPool'], ['AveragePool'], ['AveragePool', { count_include_pad: 1 }]);
    chain.apply(operator, [], { ...attributes, ...own }, [...chain.shape.slice(0, 2), ...sizes]);
  },
  activation: (chain) =>
    chain.apply(chain.pick('Relu', 'Sigmoid', 'Tanh', 'HardSwish', 'LeakyRelu', 'Elu', 'Erf', 'Softplus', 'Abs')),
  broadcast(chain) {
    const shape = chain.shape.map((size) => chain.pick(1, size)).slice(chain.between(0, 4));
    chain.apply(chain.pick('Add', 'Sub', 'Mul', 'Div', 'Max', 'PRelu'), [chain.weights(shape, 0.2, 0.8)]);
  },
  batchNorm: (chain) =>
    chain.apply(
      'BatchNormalization',
      [1, 0, 0, 1].map((mean) => chain.weights([chain.shape[1]], 0.2, mean)),
    ),
  instanceNorm: (chain) =>
    chain.apply(
      'InstanceNormalization',
      [1, 0].map((mean) => chain.weights([chain.shape[1]], 0.2, mean)),
      { epsilon: 0.1 },
    ),
  layerNorm: (chain) => chain.apply('LayerNormalization', [chain.weights(chain.shape.slice(3))], { epsilon: 0.1 }),
  softmax: (chain) => chain.apply('Softmax', [], { axis: chain.between(1, 3) }),
  gate(chain) {
    const axes = chain.integers(chain.pick([2, 3], [1], [3], [1, 2]));
    chain.apply('Mul', [chain.node('Sigmoid', [chain.node(chain.pick('ReduceMean', 'ReduceMax'), [chain.x, axes])])]);
  },
  residual: (chain) =>
    chain.apply('Add', [chain.earlier.find(({ shape }) => `${shape}` === `${chain.shape}`)?.x ?? chain.x]),
  concat(chain) {
    const axis = chain.between(1, 3);
    const fits = ({ shape }) => shape.every((size, each) => each === axis || size === chain.shape[each]);
    const other = chain.earlier.find(fits) ?? chain;
    chain.apply('Concat', [other.x], { axis }, chain.shape.with(axis, chain.shape[axis] + other.shape[axis]));
  },
  slice(chain) {
    const [axis, step] = [chain.between(1, 3), chain.pick(1, 2, -1)];
    const start = chain.between(0, chain.shape[axis] - 1);
    const count = step < 0 ? start + 1 : Math.ceil((chain.shape[axis] - start) / step);
    const bounds = [start, step * 9999, axis, step].map((value) => chain.integers([value]));
    chain.apply('Slice', bounds, {}, chain.shape.with(axis, count));
  },
  pad(chain) {
    const pads = [0, 1].flatMap(() =>
      chain.shape.map((size, axis) => (axis ? chain.between(0, Math.min(2, size - 1)) : 0)),
    );
    const shape = chain.shape.map((size, axis) => size + pads[axis] + pads[4 + axis]);
    chain.apply('Pad', [chain.integers(pads)], { mode: chain.pick('constant', 'edge', 'reflect') }, shape);
  },
  paddedConv(chain) {
    const pads = [0, 1].flatMap(() => [0, 0, chain.between(0, 2), chain.between(0, 2)]);
    const shape = chain.shape.map((size, axis) => size + pads[axis] + pads[4 + axis]);
    chain.apply('Pad', [chain.integers(pads)], {}, shape);
    layers.conv(chain);
  },
  resize(chain) {
    const mode = chain.pick('nearest', 'linear', 'cubic');
    const grown = (size) => (mode === 'nearest' ? size * chain.between(1, 2) : chain.between(1, 14));
    const shape = chain.shape.map((size, axis) => (axis < 2 ? size : grown(size)));
    const coordinate_transformation_mode = chain.pick('half_pixel', 'asymmetric');
    chain.apply('Resize', ['', '', chain.integers(shape)], { mode, coordinate_transformation_mode }, shape);
  },
  transpose(chain) {
    const perm = chain.pick([0, 2, 3, 1], [0, 3, 1, 2], [0, 1, 3, 2], [0, 2, 1, 3]);
    chain.apply(
      'Transpose',
      [],
      { perm },
      perm.map((axis) => chain.shape[axis]),
    );
  },
  reshape(chain) {
    const [batch, channels, height, width] = chain.shape;
    const shape = chain.pick(
      [batch, channels, width, height],
      [batch, height, channels, width],
      [1, channels, batch * height, width],
    );
    chain.apply('Reshape', [chain.integers(shape)], {}, shape);
  },
  matmul(chain) {
    const [depth, columns] = [chain.shape[3], chain.between(1, 13)];
    const weights = chain.weights([...chain.pick([], [chain.shape[1]]), depth, columns], depth ** -0.5);
    chain.apply('MatMul', [weights], {}, chain.shape.with(3, columns));
  },
};

const sizes = (max) => fc.integer({ min: 1, max });
const shapes = fc.tuple(sizes(2), sizes(13), sizes(11), sizes(11));
const steps = fc.array(fc.tuple(fc.constantFrom(...Object.keys(layers)), fc.nat(9999)), { minLength: 1, maxLength: 8 });

test('every backend agrees with ONNX Runtime on random chains of layers', { timeout: 0 }, async () => {
  const property = fc.asyncProperty(shapes, steps, async (shape, chosen) => {
    const chain = new Chain(shape);
    for (const [name, seed] of chosen) {
      chain.seed(seed);
      if (chain.shape.reduce((a, b) => a * b) < 5000) layers[name](chain);
    }
    const model = { bytes: chain.output(chain.x).bytes(), inputs: { x: chain.values(shape) } };
    const [{ [chain.x]: expected }] = await runOnnxRuntime(model.bytes, model.inputs);
    for (const backend of backends) {
      const { [chain.x]: actual } = await runTensel(model, backend);
      expectClose(actual, expected, { ofLargest: 1e-4 }, backend);
    }
  });
  await fc.assert(property, { seed: 4, numRuns: Number(process.env.TENSEL_TEST_RUNS ?? 100) });
});
