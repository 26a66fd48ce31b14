import { plansOf } from '@tensel/testing/plans';
import { expect, test } from 'vitest';
import { readTflite } from '../src/index.ts';
import { cases } from './cases/all.ts';
import { type Cases, type Net, netOf, RELU6, strided, VALID } from './cases/net.ts';
import { run } from './helpers.ts';

/** Each step's kind, with how its first two inputs are stored. */
async function stepsOf(build: Cases[string]): Promise<string[]> {
  const net = netOf(build);
  const [{ steps }] = await plansOf(await readTflite(net.bytes()), net.feeds);
  const formatOf = ({ storage }) =>
    storage.constant?.quantization ? `${storage.constant.quantization.bits} bits` : storage.format;
  return steps.map(({ kind, inputs }) => [kind, ...inputs.slice(0, 2).map(formatOf)].join(' '));
}

/** Padding, a depthwise and a pointwise convolution, a residual, a max pool and a dense layer. */
function block(net: Net, spec, weights: (shape: number[], axis: number) => number): void {
  const like = (...shape: number[]) => ({ ...spec, shape });
  const x = net.x([1, 4, 4, 32], spec);
  const padded = net.op('PAD', [x, net.integers([0, 0, 1, 1, 1, 1, 0, 0], [4, 2])], {}, like(1, 6, 6, 32));
  const bias = net.tensor({ type: spec.scale ? 'int32' : 'float32', shape: [32], data: new Array(32).fill(3) });
  const options = { ...strided(1, 1, VALID), activation: RELU6 };
  const filtered = net.op('DEPTHWISE_CONV_2D', [padded, weights([1, 3, 3, 32], 3), bias], options, like(1, 4, 4, 32));
  const sum = net.op('ADD', [net.op('CONV_2D', [filtered, weights([32, 3, 3, 32], 0), bias], strided(1)), x]);
  const pooled = net.op('MAX_POOL_2D', [sum], { ...strided(2), height: 2, width: 2 });
  net.op('FULLY_CONNECTED', [pooled, weights([32, 128], 0), bias]);
}

const byChannel = (net: Net) => (shape: number[], axis: number) =>
  net.weights(shape, { type: 'int8', axis, scale: Array.from({ length: 32 }, (_, channel) => 1 / (500 + channel)) });

test.each([
  [
    'int8',
    (net) => block(net, { type: 'int8', scale: 0.05, zeroPoint: -9 }, byChannel(net)),
    ['i8 i8', 'i8 i8', 'i8', 'i8 i8'],
  ],
  [
    'uint8',
    (net) => {
      const spec = { type: 'uint8', scale: 0.05, zeroPoint: 119 };
      block(net, spec, (shape) => net.weights(shape, spec));
    },
    ['u8 u8', 'u8 u8', 'u8', 'u8 u8'],
  ],
  ['dynamic-range', (net) => block(net, {}, byChannel(net)), ['f32 f32', 'f32 8 bits', 'f32', 'f32 8 bits']],
  [
    'float16',
    (net) => block(net, {}, (shape) => net.op('DEQUANTIZE', [net.weights(shape, { type: 'float16' })], {}, { shape })),
    ['f32 f16', 'f32 f16', 'f32', 'f32 f16'],
  ],
])('a block of %s layers is four steps, on weights as the file has them', async (_, build, formats) => {
  const kinds = ['conv', 'conv', 'pool', 'matmul'];
  expect(await stepsOf(build)).toEqual(kinds.map((kind, index) => `${kind} ${formats[index]}`));
});

// TensorFlow 2.19 has no plain kernel for these.
test('weights of 4 bits with a scale for each block stay packed', async () => {
  const build = (net: Net) => {
    const scales = net.tensor({ type: 'float16', shape: [2, 2], data: [1, 2, 0.5, 4] });
    // The levels of the first row are 1 and -2 in turn, and those of the second all 3.
    const data = new Uint8Array(64).fill(0xe1, 0, 32).fill(0x33, 32);
    const weights = net.tensor({ type: 'int4', shape: [2, 64], data, blocks: [scales, 32] });
    net.op('FULLY_CONNECTED', [net.x([1, 64], {}, new Array(64).fill(1)), weights, -1], {}, { name: 'y' });
  };
  expect(await stepsOf(build)).toEqual(['matmul f32 4 bits']);
  expect((await run(build)).y.data).toEqual(Float32Array.of(-16 * (1 + 2), 96 * (0.5 + 4)));
});

test('a loop that fills a list has one plan for all its iterations', async () => {
  const net = netOf(cases['a loop that fills a list']);
  const plans = await plansOf(await readTflite(net.bytes()), net.feeds);
  const kinds = plans.map(({ steps }) => steps.map(({ kind }) => kind));
  expect(kinds.map((each) => each.includes('scatter'))).toEqual([false, true]);
});
