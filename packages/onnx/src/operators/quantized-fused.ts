// What ONNX Runtime's quantisation tools write besides ONNX's own operators.
import type { Ref } from '@tensel/graph';
import { storedForm } from '@tensel/graph/internal';
import { indicesTo, invalidModel } from '@tensel/ops/internal';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';
import { unpackLater } from '../packed-integers.ts';
import { elementwiseConversions, sumOf } from './elementwise.ts';
import { selfAttention } from './fused-attention.ts';
import { layerConversions, scaled, transposing } from './layers.ts';
import { layoutConversions } from './layout.ts';
import { dequantized, matMulInteger, quantized, requantized } from './quantized.ts';
import { recurrent } from './recurrent.ts';
import { reductionConversions } from './reductions.ts';

/** Inputs come as tensor, scale and zero point; the result's scale and zero point follow them. */
const throughFloat =
  (convert: Conversion): Conversion =>
  (node, inputs) => {
    const count = Math.floor(inputs.length / 3);
    const reals = indicesTo(count).map((index) => {
      const [x, scale, zeroPoint] = inputs.slice(3 * index);
      return dequantized(node, x, scale, zeroPoint);
    });
    const [scale, zeroPoint] = inputs.slice(3 * count);
    return quantized(node, convert(node, reals) as Ref, scale, zeroPoint, inputs[0]);
  };

const pooled = (convert: Conversion): Conversion =>
  throughFloat((node, [x]) => {
    if (!node.flag('channels_last')) return convert(node, [x]);
    const result = convert(node, [node.moveAxis(x, -1, 1)]) as Ref;
    return node.moveAxis(result, 1, -1);
  });

function matMulToFloat(node: OnnxNode, [a, b, aScale, bScale, aZero, bZero, bias]: Ref[]): Ref {
  const sums = node.cast(matMulInteger(node, [a, b, aZero, bZero]), 'float32');
  const product = node.mul(sums, node.mul(aScale, bScale));
  return node.cast(sumOf(node, product, bias), aScale.dtype);
}

/** Rows of packed integers, the first in the lowest bits, each row starting on a byte. */
function unpacked(node: OnnxNode, packed: Ref, bits: number, shape: number[]): Ref {
  if (packed.dtype !== 'uint8') node.refuse(`${packed.dtype} weights`);
  const bytes = storedForm(packed.constant ?? node.refuse('weights that are not constant')).read() as Uint8Array;
  const [rows, blocks, blockSize] = shape;
  const length = blocks * blockSize;
  const rowBytes = Math.ceil((length * bits) / 8);
  if (bytes.length !== rows * rowBytes)
    invalidModel(`${bytes.length} bytes do not hold ${rows} rows of ${length} values`);
  const stride = (8 * rowBytes) / bits;
  const data = new Uint8Array(rows * stride);
  unpackLater(node.converter, bytes, bits, data);
  const padded = node.builder.constant({ dtype: 'uint8', shape: [rows, stride], data });
  return node.reshape(stride === length ? padded : node.slice(padded, [0], [length], [1]), shape);
}

export const quantizedFusedConversions: Conversions = {
  DynamicQuantizeLSTM(node, inputs) {
    const weights = [0, 1].map((index) => {
      // The file has them as [directions, features, gates], with a scale for each direction or each gate of one.
      const parameters = inputs.slice(8 + 2 * index, 10 + 2 * index);
      const [scale, zeroPoint] = parameters.map((each) =>
        node.apply('reshape', [each, [0, -1, 1]], { zeroKeeps: true }),
      );
      return dequantized(node, node.transpose(inputs[1 + index], [0, 2, 1]), scale, zeroPoint);
    });
    return recurrent('lstm', true)(node, [inputs[0], ...weights, ...inputs.slice(3, 8)]);
  },
  DynamicQuantizeMatMul(node, [x, b, bScale, bZero, bias]) {
    const [a, aScale, aZero] = node.applyAll('quantizeToFit', [x]);
    return matMulToFloat(node, [a, b, aScale, bScale, aZero, bZero, bias]);
  },
  MatMulIntegerToFloat: matMulToFloat,
  MatMulNBits(node, [a, packed, scales, zeroPoints, order, bias]) {
    const depth = node.number('K');
    const columns = node.number('N');
    const blockSize = node.number('block_size');
    const bits = node.number('bits', 4);
    // It only allows less precise arithmetic.
    node.attribute('accuracy_level');
    if (order || ![2, 4, 8].includes(bits)) node.refuse(order ? 'g_idx' : `${bits} bits`);
    const perBlock = [columns, Math.ceil(depth / blockSize), 1];
    let zero = node.floats([2 ** (bits - 1)]);
    if (zeroPoints?.dtype === 'uint8') zero = unpacked(node, zeroPoints, bits, perBlock);
    else if (zeroPoints) zero = node.reshape(zeroPoints, perBlock);
    const integers = unpacked(node, packed, bits, perBlock.with(2, blockSize));
    const blocks = dequantized(node, integers, node.reshape(scales, perBlock), zero);
    const weights = node.slice(node.apply('flatten', [blocks], { axis: 1 }), [0], [depth], [1]);
    const product = node.apply('matmul', [a, weights], { transposeB: true });
    return sumOf(node, product, bias);
  },
  QAttention: (node, [x, weights, bias, scale, weightScale, mask, zero, weightZero, past]) =>
    selfAttention(node, matMulToFloat(node, [x, weights, scale, weightScale, zero, weightZero]), bias, [mask, past]),
  QGemm(node, inputs) {
    const [a, aScale, aZero, b, bScale, bZero, bias, resultScale, resultZero] = inputs;
    const operands = [
      dequantized(node, a, undefined, aZero),
      dequantized(node, b, undefined, bZero, node.flag('transB') ? 0 : 1),
    ];
    const sums = node.apply('integerMatmul', operands, transposing(node));
    const biased = sumOf(node, sums, bias);
    const scale = scaled(node, aScale, node.number('alpha', 1));
    if (resultScale) return requantized(node, biased, [scale, bScale, resultScale], resultZero, 1);
    return dequantized(node, biased, node.mul(scale, bScale), undefined);
  },
  QLinearAdd: throughFloat((node, inputs) => node.add(...inputs)),
  QLinearAveragePool: pooled(layerConversions.AveragePool),
  QLinearConcat: (node, [scale, zeroPoint, ...parts]) =>
    throughFloat(layoutConversions.Concat)(node, [...parts, scale, zeroPoint]),
  QLinearGlobalAveragePool: pooled(layerConversions.GlobalAveragePool),
  QLinearLeakyRelu: throughFloat(elementwiseConversions.LeakyRelu),
  QLinearMul: throughFloat((node, inputs) => node.mul(...inputs)),
  QLinearSigmoid: throughFloat(elementwiseConversions.Sigmoid),
  QLinearSoftmax: throughFloat(reductionConversions.Softmax),
};
