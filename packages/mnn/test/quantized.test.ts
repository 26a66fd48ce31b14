// Quantised layers reach the backend as bytes or packed, and give what their definitions say.
import { toHalves } from '@tensel/formats';
import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { plansOf } from '@tensel/testing/plans';
import { expect, test } from 'vitest';
import { readMnn } from '../src/index.ts';
import { MUL, type Net, netOf, SUB } from './cases/case.ts';
import { packFields, weightCases } from './cases/weights.ts';
import { run } from './helpers.ts';

const bytesOf = (data) => new Uint8Array(data.buffer);

async function factorsOf(build) {
  const net = netOf(build);
  const plans = await plansOf(await readMnn(net.file()), net.inputs);
  const products = plans.flatMap(({ steps }) => steps.filter(({ kind }) => kind === 'conv'));
  return products.map(({ inputs: [x, { storage }] }) => {
    const packed = storage.constant.quantization;
    return `${x.storage.format} by ${packed ? `${packed.bits} bits` : storage.format}`;
  });
}

async function expectValues(build, expected) {
  for (const backend of backends) {
    const [{ data }] = Object.values(await run(build, { backend }));
    expectClose(data, expected, { ofLargest: 1e-5 }, backend);
  }
}

test.each([
  ['ConvInt8', ['i8 by i8']],
  ['DepthwiseConvInt8 with a ReLU', ['i8 by i8']],
  ['ConvInt8 with float scales and zero points', ['i8 by i8']],
  ['weights that quantise their input', ['i8 by i8']],
  ['a model quantised throughout', ['i8 by i8', 'i8 by i8']],
  ['half weights', ['f32 by f16']],
])('%s multiplies %s', async (name, factors) => expect(await factorsOf(weightCases[name])).toEqual(factors));

const [OUTPUTS, DEPTH] = [45, 96];
const common = { outputCount: OUTPUTS, inputCount: DEPTH };
const input = Float32Array.from({ length: DEPTH }, (_, place) => 3 + Math.sin(place));
const sumsWith = (x, weightAt) =>
  new Float32Array(OUTPUTS).map((_, row) => x.reduce((sum, value, at) => sum + value * weightAt(row * DEPTH + at), 0));

test.each([
  [2, 32, 2],
  [3, 96, 4],
  [4, 32, 4],
  [4, 12, 4],
  [6, 48, 8],
  [8, 96, 8],
])('weights of %i bits in blocks of %i are held in %i', async (bits, blockSize, held) => {
  const [size, count] = [2 ** bits, OUTPUTS * DEPTH];
  const indices = Array.from({ length: count }, (_, place) => (place * place + (place >> 5)) % size);
  const table = Array.from({ length: size }, (_, index) => index - size / 2);
  const alpha = new Float32Array((2 * count) / blockSize).map((_, at) =>
    at % 2 ? 0.01 + (at % 7) / 90 : -(at % 5) / 9,
  );
  const buffer = Uint8Array.from([2, OUTPUTS, 0, DEPTH, 0, size % 256, ...table, ...packFields(indices, bits)]);
  const quanParameter = { type: 1, quantScale: 1, buffer, alpha, readType: count / blockSize, aMin: -size / 2 };
  const build = (net: Net) =>
    net.op('Convolution', [net.given([1, DEPTH, 1, 1], input, 'NC4HW4')], { Convolution2D: { common, quanParameter } });
  expect(await factorsOf(build)).toEqual([`f32 by ${held} bits`]);
  const weightAt = (place) => {
    const [min, scale] = alpha.subarray(2 * Math.floor(place / blockSize));
    return indices[place] * scale + min;
  };
  await expectValues(build, sumsWith(input, weightAt));
});

test('a half Const stays halves', async () => {
  const net = netOf((own) =>
    own.op('Const', [], { Blob: { dims: [2], dataType: 'half', uint8s: bytesOf(toHalves(Float32Array.of(1.5, -2))) } }),
  );
  const [{ ref }] = (await readMnn(net.file())).outputs;
  expect(ref.constant).toMatchObject({ dtype: 'float32', stored: { format: 'f16' }, data: Float32Array.of(1.5, -2) });
});

test("DynamicQuant before a product, as the converter spells out ONNX's MatMulInteger", async () => {
  const levels = Int8Array.from({ length: OUTPUTS * DEPTH }, (_, place) => (place * 37) % 256);
  const scales = new Float32Array(OUTPUTS).map((_, row) => 0.01 + row / 1000);
  const weightAt = (place) => levels[place] * scales[Math.floor(place / DEPTH)];
  const build = (net: Net) => {
    const [x, scale, zero] = net.opAll('DynamicQuant', [net.given([1, DEPTH], input)], undefined, { outputs: 3 });
    const planes = net.convert(net.op('Reshape', [x, net.integers([-1, DEPTH, 1, 1])], { Reshape: {} }), 'NC4HW4');
    const stored = { weight: bytesOf(levels), bias: new Int32Array(OUTPUTS), scale: scales, outputDataType: 'float' };
    const sums = net.op('ConvInt8', [planes], { Convolution2D: { common, symmetricQuan: stored } });
    const row = net.op('Reshape', [net.convert(sums, 'NCHW'), net.integers([1, OUTPUTS])], { Reshape: {} });
    const excess = net.binary(MUL, zero, net.floats(sumsWith(new Array(DEPTH).fill(1), weightAt)));
    net.binary(MUL, net.binary(SUB, row, excess), scale);
  };
  expect(await factorsOf(build)).toEqual(['i8 by i8']);
  // The values lie between 2 and 4, so the zero point is far outside the levels.
  const step = (Math.max(...input) - Math.min(...input)) / 255;
  const rounded = input.map((value) => Math.round(value / step) * step);
  await expectValues(build, sumsWith(rounded, weightAt));
});
