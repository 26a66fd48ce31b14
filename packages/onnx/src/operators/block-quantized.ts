// ONNX Runtime's operators on weights of a few bits, which have a scale for each block.
import type { Ref } from '@tensel/graph';
import { constantRef, PackedIntegers, type Packing, reshaped, storedForm } from '@tensel/graph/internal';
import { type Constant, createConstant, formats, quantizedConstant, wordsPerBlock } from '@tensel/ir/internal';
import { formatShape, invalidModel, type Shape, sizeOf } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../node.ts';
import { sumOf } from './elementwise.ts';

/** What the 16 levels of bitsandbytes' two kinds stand for: FP4, and the quantiles of a normal distribution. */
// biome-ignore format: plain lists
const CODEBOOKS = [
  [1, -1].flatMap((sign) => [0, 1 / 16, 8, 12, 4, 6, 2, 3].map((size) => (sign * size) / 12)),
  [
    -1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.09105004, 0,
    0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1,
  ],
];

/** Tied weights reach one of their two operators through a `Reshape`. */
function constantBehind(node: OnnxNode, ref: Ref): { shape: Shape; stored: Constant } {
  if (ref.constant) return { shape: ref.constant.shape, stored: storedForm(ref.constant) };
  const maker = node.builder.build({ ref }).nodes.at(-1);
  const [source, sizes] = maker?.operator === 'reshape' ? maker.inputs.map((input) => input?.constant) : [];
  if (!maker || !source || !sizes) node.refuse('weights that are not constant');
  const shape = reshaped(source.shape, Array.from(sizes.data as BigInt64Array, Number), maker.attributes);
  return { shape, stored: storedForm(source) };
}

function bytesIn(node: OnnxNode, packed: Ref, count: number): Uint8Array {
  if (packed.dtype !== 'uint8') node.refuse(`${packed.dtype} weights`);
  const bytes = constantBehind(node, packed).stored.read() as Uint8Array;
  return bytes.length === count ? bytes : invalidModel(`its weights have ${bytes.length} bytes, not ${count}`);
}

function sizeIn(node: OnnxNode, name: string, fallback?: number): number {
  const size = node.number(name, fallback);
  return Number.isInteger(size) && size > 0 ? size : invalidModel(`the attribute ${name} is ${size}`);
}

function bitsOf(node: OnnxNode): Packing['bits'] {
  const bits = node.number('bits', 4);
  return bits === 2 || bits === 4 || bits === 8 ? bits : node.refuse(`${bits} bits`);
}

/** Each row along the last axis has room for at least `room` fields, and starts on a byte. */
function fieldsOf(node: OnnxNode, packed: Ref, shape: Shape, room = shape.at(-1) as number): Ref {
  if (!shape.every((size) => Number.isInteger(size) && size >= 0))
    invalidModel(`its weights have shape ${formatShape(shape)}`);
  const bits = bitsOf(node);
  const rowBytes = Math.ceil((room * bits) / 8);
  const bytes = bytesIn(node, packed, sizeOf(shape.slice(0, -1)) * rowBytes);
  const row = { length: shape.at(-1) as number, stride: (8 * rowBytes) / bits };
  return constantRef('uint8', shape, new PackedIntegers('u8', sizeOf(shape), { bytes, bits, row }));
}

/** Blocks lie along the last axis. Without zero points, the middle level stands for 0. */
function dequantizeRows(node: OnnxNode, levels: Ref, scales: Ref, zeroPoints: Ref | undefined, blockSize: number): Ref {
  const shape = levels.constant?.shape as Shape;
  const perBlock = shape.with(-1, Math.ceil((shape.at(-1) as number) / blockSize));
  let zero = node.builder.constant({ dtype: 'uint8', shape: [], data: Uint8Array.of(2 ** (bitsOf(node) - 1)) });
  if (zeroPoints)
    zero = zeroPoints.dtype === 'uint8' ? fieldsOf(node, zeroPoints, perBlock) : node.reshape(zeroPoints, perBlock);
  return node.apply('dequantize', [levels, node.reshape(scales, perBlock), zero], {
    axis: -1,
    blockSize,
    dtype: scales.dtype,
  });
}

const commonDivisor = (a: number, b: number): number => (b === 0 ? a : commonDivisor(b, a % b));

/** The file's blocks run on from row to row, and have the first level of a byte in its upper half. */
function bnb4Weights(node: OnnxNode, packed: Ref, maxima: Ref, rows: number, depth: number): Constant {
  const codebook = CODEBOOKS[node.number('quant_type')] ?? node.refuse(`quant_type ${node.number('quant_type')}`);
  const [length, fileBlock] = [rows * depth, sizeIn(node, 'block_size')];
  const bytes = bytesIn(node, packed, Math.ceil(length / 2));
  let { stored: scales } = constantBehind(node, maxima);
  if (scales.format !== 'f32' && scales.format !== 'f16') node.refuse(`${maxima.dtype} scales`);
  if (scales.length !== Math.ceil(length / fileBlock))
    invalidModel(`${scales.length} scales do not fit ${length} weights`);
  const blocking = { rows, depth, bits: 4, blockSize: commonDivisor(depth, fileBlock) } as const;
  const { blockSize } = blocking;
  if (blockSize !== fileBlock) {
    const given = scales.read() as Float32Array;
    const repeated = new formats[scales.format].array(length / blockSize) as Float32Array;
    scales = createConstant(
      scales.format,
      repeated.map((_, block) => given[Math.floor((block * blockSize) / fileBlock)]),
    );
  }
  const blockFields = 8 * wordsPerBlock(blocking);
  const levels = new Uint8Array((scales.length * blockFields) / 2);
  node.converter.defer(length, (start, end) => {
    if (blockFields === blockSize) {
      for (let place = start / 2; place < end / 2; place++) levels[place] = (bytes[place] >> 4) | (bytes[place] << 4);
      return;
    }
    for (let index = start; index < end; index++) {
      const field = Math.floor(index / blockSize) * blockFields + (index % blockSize);
      levels[Math.floor(field / 2)] |= ((bytes[index >>> 1] >> (index & 1 ? 0 : 4)) & 15) << (4 * (field & 1));
    }
  });
  return quantizedConstant({
    ...blocking,
    levels: createConstant('u8', levels),
    scales,
    zeroPoints: 0,
    codebook: createConstant('f32', new Float32Array(codebook)),
  });
}

export const blockQuantizedConversions: Conversions = {
  GatherBlockQuantized(node, [data, indices, scales, zeroPoints]) {
    const [axis, blockSize] = [node.number('quantize_axis', 1), sizeIn(node, 'block_size', 128)];
    const { shape, stored } = constantBehind(node, data);
    const bits = bitsOf(node);
    let table: Ref;
    if (stored instanceof PackedIntegers) {
      table = node.apply('dequantize', [data, scales, zeroPoints], { axis, blockSize, dtype: scales.dtype });
    } else {
      if (axis !== -1 && axis !== shape.length - 1) invalidModel('the blocks of bytes must lie along the last axis');
      const levels = fieldsOf(node, data, shape.with(-1, ((shape.at(-1) as number) * 8) / bits));
      table = dequantizeRows(node, levels, scales, zeroPoints, blockSize);
    }
    return node.apply('gather', [table, indices], { axis: node.number('gather_axis', 0) });
  },
  MatMulBnb4(node, [a, packed, maxima]) {
    // It only says whether the weights are kept for a backward pass.
    node.attribute('training_mode');
    const [rows, depth] = [sizeIn(node, 'N'), sizeIn(node, 'K')];
    const weights = constantRef(a.dtype, [rows, depth], bnb4Weights(node, packed, maxima, rows, depth));
    return node.apply('matmul', [a, weights], { transposeB: node.flag('transB', true) });
  },
  MatMulNBits(node, [a, packed, scales, zeroPoints, order, bias]) {
    if (order) node.refuse('g_idx');
    // It only allows a runtime to round the activations, which Tensel never does.
    node.attribute('accuracy_level');
    const [rows, depth, blockSize] = ['N', 'K', 'block_size'].map((name) => sizeIn(node, name));
    const levels = fieldsOf(node, packed, [rows, depth], Math.ceil(depth / blockSize) * blockSize);
    const weights = dequantizeRows(node, levels, scales, zeroPoints, blockSize);
    return sumOf(node, node.apply('matmul', [a, weights], { transposeB: true }), bias);
  },
};
