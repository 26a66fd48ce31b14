// Weights of a few bits reach the backend packed, and mean what they mean to ONNX Runtime.
import { createReferenceBackend } from '@tensel/graph';
import { openModel } from '@tensel/graph/internal';
import { readOnnx } from '@tensel/onnx';
import { narrow } from '@tensel/ops/internal';
import { oneNode, runTensel } from '@tensel/testing/onnx-cases';
import { messageField, OnnxWriter, tensorHeader } from '@tensel/testing/onnx-writer';
import { abortedAtPause } from '@tensel/testing/pauses';
import { plansOf } from '@tensel/testing/plans';
import { describe, expect, test } from 'vitest';
import { expectSameAsOnnxRuntime, seeded, weight } from './helpers.ts';

const { floats, integers } = seeded(12);
const bytes = (shape) => integers('uint8', shape, 0, 255);
const scales = (shape, mean = 0.02) => floats(shape, mean / 4, mean);
const halves = (tensor) => narrow({ ...tensor, dtype: 'float16' });
const ELEMENT_TYPES = { uint4: 21, int4: 22 };

let nameCount = 0;
function levels(writer, type, shape) {
  if (type.endsWith('8')) return writer.weight(type === 'int8' ? integers(type, shape, -128, 127) : bytes(shape));
  const name = `levels_${nameCount++}`;
  const { data } = bytes([Math.ceil(shape.reduce((a, b) => a * b, 1) / 2)]);
  writer.add(messageField(5, tensorHeader(name, ELEMENT_TYPES[type], shape), messageField(9, [data])));
  return name;
}

/** The quantisations that the model's steps are given. */
async function quantizationsOf({ bytes, inputs }) {
  const plans = await plansOf(await readOnnx(bytes), inputs);
  const views = plans.flatMap(({ steps }) => steps.flatMap((step) => step.inputs));
  return views.flatMap(({ storage }) => storage.constant?.quantization ?? []);
}

async function expectPacked(model, expected, tolerance = { ofLargest: 1e-5 }) {
  expect(await quantizationsOf(model)).toMatchObject([expected]);
  await expectSameAsOnnxRuntime(model, tolerance);
}

function matMulNBits({ bits = 4, blockSize = 32, depth = 200, rows = 3, zero, bias, accuracy, convert = (x) => x }) {
  const [columns, blocks] = [21, Math.ceil(depth / blockSize)];
  const zeroPoints = {
    packed: bytes([columns * Math.ceil((blocks * bits) / 8)]),
    float: floats([columns * blocks], 2, 7),
  };
  const operands = [
    convert(floats([2, rows, depth])),
    weight(bytes([columns, blocks, (blockSize * bits) / 8])),
    weight(convert(scales([columns * blocks]))),
    zero && weight(zeroPoints[zero]),
    undefined,
    bias && weight(convert(floats([columns]))),
  ];
  const attributes = { K: depth, N: columns, block_size: blockSize, bits, accuracy_level: accuracy };
  return oneNode('com.microsoft.MatMulNBits', operands, attributes, { outputs: [operands[0].dtype] });
}

describe('MatMulNBits', () => {
  test.each([2, 4, 8].flatMap((bits) => [16, 32, 64, 128, 256].map((blockSize) => ({ bits, blockSize }))))(
    'of $bits bits in blocks of $blockSize',
    async (blocking) => {
      await expectPacked(matMulNBits({ ...blocking, rows: 1 }), blocking);
      await expectPacked(matMulNBits({ ...blocking, zero: 'packed', bias: true }), blocking);
    },
  );
  test('with float zero points', () => expectPacked(matMulNBits({ zero: 'float' }), { zeroPoints: { format: 'f32' } }));
  test('with halves', () =>
    expectPacked(matMulNBits({ convert: halves, bias: true }), { scales: { format: 'f16' } }, { ofLargest: 3e-3 }));
  test('at accuracy level 4, where ONNX Runtime rounds', () =>
    expectPacked(matMulNBits({ accuracy: 4 }), { bits: 4 }, { ofLargest: 0.02 }));
  test("keeps the file's bytes where they are", async () => {
    const model = matMulNBits({});
    const [{ levels }] = await quantizationsOf(model);
    expect(levels.read().buffer).toBe(model.bytes.buffer);
  });
  test.each([
    [{ N: 5 }, 'its weights have 192 bytes, not 160'],
    [{ block_size: 0 }, 'the attribute block_size is 0'],
  ])('refuses %o', (wrong, message) => {
    const operands = [floats([1, 64]), weight(bytes([6, 2, 16])), weight(scales([12]))];
    const model = oneNode('com.microsoft.MatMulNBits', operands, { K: 64, N: 6, block_size: 32, ...wrong });
    return expect(runTensel(model, 'reference')).rejects.toThrow(message);
  });
});

test.each([
  [0, 128, 64],
  [1, 128, 16],
  [1, 72, 32],
  [0, 35, 16],
])('MatMulBnb4 of kind %i, %i deep in blocks of %i', (kind, depth, blockSize) => {
  const length = 7 * depth;
  const stored = [bytes([Math.ceil(length / 2)]), scales([Math.ceil(length / blockSize)], 1)];
  const attributes = { K: depth, N: 7, block_size: blockSize, quant_type: kind };
  const model = oneNode('com.microsoft.MatMulBnb4', [floats([3, depth]), ...stored.map(weight)], attributes);
  return expectPacked(model, { bits: 4, codebook: { length: 16 } });
});

describe('GatherBlockQuantized', () => {
  const indices = integers('int64', [2, 3], 0, 8);
  const gathering = (write, attributes) => {
    const writer = new OnnxWriter(21);
    const [table, ...parameters] = write(writer);
    const inputs = [table, writer.input('x', 'int64'), ...parameters];
    writer.output(writer.node('com.microsoft.GatherBlockQuantized', inputs, { block_size: 16, ...attributes }));
    return { bytes: writer.bytes(), inputs: { x: indices } };
  };
  describe.each([false, true])('zero points %s', (hasZeroPoints) => {
    test.each(['int4', 'uint4'])('%s', (type) => {
      const model = gathering((writer) => [
        levels(writer, type, [9, 41]),
        writer.weight(scales([9, 3])),
        ...(hasZeroPoints ? [levels(writer, type, [9, 3])] : []),
      ]);
      return expectPacked(model, { bits: 4, rows: 9 });
    });
    test.each([4, 8])('bytes that hold %i bits, behind a Reshape', (bits) => {
      const write = (writer) => [
        writer.node('Reshape', [writer.weight(bytes([9, 3, 2 * bits])), writer.integers([9, -1])]),
        writer.weight(scales([9, 3])),
        ...(hasZeroPoints ? [writer.weight(bytes([9, Math.ceil((3 * bits) / 8)]))] : []),
      ];
      return expectPacked(gathering(write, { bits }), { bits, depth: 48 });
    });
  });
  test('along other axes', () => {
    const write = (writer) => [levels(writer, 'int4', [20, 9, 2]), writer.weight(scales([2, 9, 2]))];
    return expectSameAsOnnxRuntime(gathering(write, { gather_axis: 1, quantize_axis: 0 }));
  });
});

function weightOnly(operator, type, inputShape, shape, parameterShape, granularity, attributes = {}, order) {
  const writer = new OnnxWriter(21);
  const stored = [
    levels(writer, type, shape),
    writer.weight(scales(parameterShape)),
    levels(writer, type, parameterShape),
  ];
  const real = writer.node('DequantizeLinear', stored, granularity);
  const weights = order ? writer.node('Transpose', [real], { perm: order }) : real;
  writer.output(writer.node(operator, [writer.input('x', 'float32'), weights], attributes));
  return { bytes: writer.bytes(), inputs: { x: floats(inputShape) } };
}

describe.each(['int4', 'uint4', 'int8', 'uint8'])('dequantised %s weights', (type) => {
  const bits = Number(type.at(-1));
  test.each([
    ['a scale for all', 'MatMul', [3, 70], [70, 67], [], {}],
    ['a scale for each column', 'MatMul', [3, 70], [70, 67], [67], { axis: 1 }],
    ['blocks down the columns', 'MatMul', [3, 70], [70, 67], [3, 67], { axis: 0, block_size: 32 }],
    ['blocks of an odd size', 'MatMul', [3, 70], [70, 67], [7, 67], { axis: 0, block_size: 11 }],
    ['blocks along the rows', 'Gemm', [3, 64], [67, 64], [67, 2], { axis: 1, block_size: 32 }, { transB: 1 }],
    ['a Transpose after them', 'MatMul', [3, 70], [67, 70], [67, 5], { axis: 1, block_size: 16 }, {}, [1, 0]],
    ['a window', 'Conv', [1, 15, 5, 4], [33, 15, 3, 3], [33], { axis: 0 }, { pads: [1, 1, 1, 1] }],
  ])('stay packed with %s', (_, operator, ...rest) => expectPacked(weightOnly(operator, type, ...rest), { bits }));

  test.each([
    ['a scale for each row', [70], { axis: 0 }],
    ['blocks across the columns', [70, 3], { axis: 1, block_size: 32 }],
  ])('are right with %s', (_, ...rest) =>
    expectSameAsOnnxRuntime(weightOnly('MatMul', type, [3, 70], [70, 67], ...rest), { ofLargest: 1e-5 }),
  );
});

test('weights that are packed in several pieces are right, and loading can be aborted between them', async () => {
  const model = weightOnly('MatMul', 'int4', [1, 1024], [1024, 1701], [32, 1701], { axis: 0, block_size: 32 });
  await expectPacked(model, { rows: 1701 });
  const graph = await readOnnx(model.bytes);
  // The nodes account for up to eight pauses.
  await expect(abortedAtPause(10, (signal) => openModel(graph, createReferenceBackend(), signal))).rejects.toBe(
    'aborted',
  );
});

test('weights that the graph itself quantises stay packed', () => {
  const writer = new OnnxWriter(21);
  const grid = [writer.weight(scales([67])), levels(writer, 'int8', [67])];
  const weights = writer.node('DequantizeLinear', [
    writer.node('QuantizeLinear', [writer.weight(floats([70, 67])), ...grid]),
    ...grid,
  ]);
  writer.output(writer.node('MatMul', [writer.input('x', 'float32'), weights]));
  return expectPacked({ bytes: writer.bytes(), inputs: { x: floats([3, 70]) } }, { bits: 8 });
});

test('a table that is also the last layer is held once', async () => {
  const writer = new OnnxWriter(21);
  const stored = [bytes([9, 2, 16]), scales([18])].map((each) => writer.weight(each));
  const [table, tableScales] = stored.map((each) => writer.node('Reshape', [each, writer.integers([9, -1])]));
  const rows = writer.node('com.microsoft.GatherBlockQuantized', [table, writer.input('x', 'int64'), tableScales], {
    block_size: 32,
  });
  writer.output(writer.node('com.microsoft.MatMulNBits', [rows, ...stored], { K: 64, N: 9, block_size: 32, bits: 4 }));
  const model = { bytes: writer.bytes(), inputs: { x: integers('int64', [3], 0, 8) } };
  const [first, last] = await quantizationsOf(model);
  expect([first.levels === last.levels, first.scales === last.scales]).toEqual([true, true]);
  await expectSameAsOnnxRuntime(model, { ofLargest: 1e-5 });
});
