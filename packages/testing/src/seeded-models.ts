// Well-known architectures with seeded weights, node for node as PyTorch's exporter writes them at opset 17:
// batch norm folded into the convolutions, ReLU6 as Clip, GELU through Erf. Activations stay near a deviation of 1.
import type { Tensor } from 'tensel';
import { OnnxWriter } from './onnx-writer.ts';
import { type Random, seededRandom, seededTensor } from './seeded-values.ts';

export interface SeededModel {
  name: string;
  /** The ONNX file. */
  bytes: Uint8Array;
  /** Seeded inputs that fit it. */
  inputs: Record<string, Tensor>;
}

interface Planes {
  name: string;
  channels: number;
}

interface ConvOptions {
  size?: number;
  stride?: number;
  groups?: number;
  /** What the layer multiplies the variance by: 2 makes up for a ReLU. */
  gain?: number;
}

class Layers extends OnnxWriter {
  readonly random: Random;

  constructor(seed: number) {
    super(17);
    this.random = seededRandom(seed);
  }

  seeded(shape: number[], deviation: number, mean = 0): string {
    return this.weight(seededTensor(this.random, shape, deviation, mean));
  }

  conv(x: Planes, channels: number, { size = 1, stride = 1, groups = 1, gain = 2 }: ConvOptions = {}): Planes {
    const depth = x.channels / groups;
    const weights = this.seeded([channels, depth, size, size], Math.sqrt(gain / (depth * size * size)));
    const name = this.node('Conv', [x.name, weights, this.seeded([channels], 0.05)], {
      dilations: [1, 1],
      group: groups,
      kernel_shape: [size, size],
      pads: new Array(4).fill((size - 1) / 2),
      strides: [stride, stride],
    });
    return { name, channels };
  }

  apply(operator: string, x: Planes, ...others: string[]): Planes {
    return { ...x, name: this.node(operator, [x.name, ...others]) };
  }

  scalar(value: number): string {
    return this.node('Constant', [], { value: { dtype: 'float32', shape: [], data: Float32Array.of(value) } });
  }

  classifier(name: string, x: Planes, size: number, batch = 1): SeededModel {
    const features = this.node('Flatten', [this.node('GlobalAveragePool', [x.name])], { axis: 1 });
    const parameters = [this.seeded([1000, x.channels], x.channels ** -0.5), this.seeded([1000], 0.05)];
    this.node('Gemm', [features, ...parameters], { alpha: { float: 1 }, beta: { float: 1 }, transB: 1 }, 'output');
    this.output('output', 'float32', [batch, 1000]);
    return { name, bytes: this.bytes(), inputs: { input: seededTensor(this.random, [batch, 3, size, size]) } };
  }

  picture(size: number, batch = 1): Planes {
    return { name: this.input('input', 'float32', [batch, 3, size, size]), channels: 3 };
  }

  linear(x: string, inputs: number, outputs: number): string {
    const product = this.node('MatMul', [x, this.seeded([inputs, outputs], inputs ** -0.5)]);
    return this.node('Add', [this.seeded([outputs], 0.05), product]);
  }

  layerNorm(x: string, width: number, output?: string): string {
    const parameters = [this.seeded([width], 0.1, 1), this.seeded([width], 0.05)];
    return this.node('LayerNormalization', [x, ...parameters], { axis: -1, epsilon: 1e-12 }, output);
  }

  /** A shape of the first two sizes of `x`, then `rest`, computed in the graph. */
  leadingSizes(x: string, rest: number[]): string {
    const sizes = [0, 1].map((axis) => {
      const size = this.node('Gather', [this.node('Shape', [x]), this.integers([axis], [])], { axis: 0 });
      return this.node('Unsqueeze', [size, this.integers([0])]);
    });
    return this.node('Concat', [...sizes, ...rest.map((size) => this.integers([size]))], { axis: 0 });
  }
}

const INVERTED_RESIDUALS = [
  { expansion: 1, channels: 16, blocks: 1, stride: 1 },
  { expansion: 6, channels: 24, blocks: 2, stride: 2 },
  { expansion: 6, channels: 32, blocks: 3, stride: 2 },
  { expansion: 6, channels: 64, blocks: 4, stride: 2 },
  { expansion: 6, channels: 96, blocks: 3, stride: 1 },
  { expansion: 6, channels: 160, blocks: 3, stride: 2 },
  { expansion: 6, channels: 320, blocks: 1, stride: 1 },
];

/** `input` `[1, 3, size, size]` to `output` `[1, 1000]`. */
export function mobileNetV2({ size = 224, seed = 1 } = {}): SeededModel {
  const net = new Layers(seed);
  const relu6 = (x: Planes): Planes => net.apply('Clip', x, net.scalar(0), net.scalar(6));
  let x = relu6(net.conv(net.picture(size), 32, { size: 3, stride: 2 }));
  for (const { expansion, channels, blocks, stride } of INVERTED_RESIDUALS) {
    for (let block = 0; block < blocks; block++) {
      const wide = expansion === 1 ? x : relu6(net.conv(x, x.channels * expansion));
      const depthwise = { size: 3, stride: block === 0 ? stride : 1, groups: wide.channels };
      const narrow = net.conv(relu6(net.conv(wide, wide.channels, depthwise)), channels, { gain: block ? 0.25 : 1 });
      x = block === 0 ? narrow : net.apply('Add', x, narrow.name);
    }
  }
  return net.classifier('MobileNetV2', relu6(net.conv(x, 1280)), size);
}

/** `input` `[1, 3, size, size]` to `output` `[1, 1000]`. */
export function resNet50({ size = 224, seed = 1, batch = 1 } = {}): SeededModel {
  const net = new Layers(seed);
  const relu = (x: Planes): Planes => net.apply('Relu', x);
  const stem = relu(net.conv(net.picture(size, batch), 64, { size: 7, stride: 2, gain: 1 }));
  const pooling = { ceil_mode: 0, kernel_shape: [3, 3], pads: [1, 1, 1, 1], strides: [2, 2] };
  let x = { ...stem, name: net.node('MaxPool', [stem.name], pooling) };
  for (const [stage, blocks] of [3, 4, 6, 3].entries()) {
    const width = 64 * 2 ** stage;
    for (let block = 0; block < blocks; block++) {
      const stride = block === 0 && stage > 0 ? 2 : 1;
      const middle = relu(net.conv(relu(net.conv(x, width)), width, { size: 3, stride }));
      const branch = net.conv(middle, 4 * width, { gain: 0.2 });
      const shortcut = block === 0 ? net.conv(x, 4 * width, { stride, gain: 1.2 }) : x;
      x = relu(net.apply('Add', branch, shortcut.name));
    }
  }
  return net.classifier('ResNet-50', x, size, batch);
}

function selfAttention(net: Layers, x: string, mask: string, width: number, heads: number): string {
  const headsOf = (perm: number[]): string => {
    const projected = net.linear(x, width, width);
    const split = net.node('Reshape', [projected, net.leadingSizes(projected, [heads, width / heads])]);
    return net.node('Transpose', [split], { perm });
  };
  const scores = net.node('MatMul', [headsOf([0, 2, 1, 3]), headsOf([0, 2, 3, 1])]);
  const masked = net.node('Add', [net.node('Div', [scores, net.scalar(Math.sqrt(width / heads))]), mask]);
  const mixed = net.node('MatMul', [net.node('Softmax', [masked], { axis: -1 }), headsOf([0, 2, 1, 3])]);
  const tokens = net.node('Transpose', [mixed], { perm: [0, 2, 1, 3] });
  return net.linear(net.node('Reshape', [tokens, net.leadingSizes(tokens, [width])]), width, width);
}

function feedForward(net: Layers, x: string, width: number): string {
  const wide = net.linear(x, width, 4 * width);
  const curve = net.node('Add', [net.node('Erf', [net.node('Div', [wide, net.scalar(Math.SQRT2)])]), net.scalar(1)]);
  return net.linear(net.node('Mul', [net.node('Mul', [wide, curve]), net.scalar(0.5)]), 4 * width, width);
}

/**
 * A BERT encoder, by default of MiniLM-L6's size: int64 `input_ids` and `attention_mask` `[batch, sequence]` to
 * `last_hidden_state` `[batch, sequence, width]`. `tokens` is the length of the seeded inputs.
 */
export function transformerEncoder({
  layers = 6,
  width = 384,
  heads = 12,
  vocabulary = 4096,
  tokens = 128,
  seed = 1,
} = {}): SeededModel {
  const net = new Layers(seed);
  const [ids, given] = ['input_ids', 'attention_mask'].map((name) => net.input(name, 'int64', ['batch', 'sequence']));
  const kept = net.node('Cast', [net.node('Unsqueeze', [given, net.integers([1, 2])])], { to: 1 });
  const mask = net.node('Mul', [net.node('Sub', [net.scalar(1), kept]), net.scalar(-3.4028234663852886e38)]);

  const length = net.node('Gather', [net.node('Shape', [ids]), net.integers([1])], { axis: 0 });
  const allPositions = net.integers([...new Array(512).keys()], [1, 512]);
  const positions = net.node('Slice', [allPositions, net.integers([0]), length, net.integers([1])]);
  const words = net.node('Gather', [net.seeded([vocabulary, width], 1), ids]);
  let x = net.layerNorm(
    net.node('Add', [words, net.node('Gather', [net.seeded([512, width], 0.5), positions])]),
    width,
  );
  for (let layer = 1; layer <= layers; layer++) {
    x = net.layerNorm(net.node('Add', [selfAttention(net, x, mask, width, heads), x]), width);
    const output = layer === layers ? 'last_hidden_state' : undefined;
    x = net.layerNorm(net.node('Add', [feedForward(net, x, width), x]), width, output);
  }
  net.output(x, 'float32', ['batch', 'sequence', width]);

  const row = (at: (token: number) => number): Tensor => ({
    dtype: 'int64',
    shape: [1, tokens],
    data: BigInt64Array.from({ length: tokens }, (_, token) => BigInt(at(token))),
  });
  const inputs = {
    input_ids: row(() => Math.floor(net.random() * vocabulary)),
    attention_mask: row((token) => Number(token < 0.9 * tokens)),
  };
  return { name: 'Transformer encoder', bytes: net.bytes(), inputs };
}
