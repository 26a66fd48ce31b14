// What ONNX Runtime's quantisation tools write besides ONNX's own operators.
import type { Ref } from '@tensel/graph';
import { indicesTo } from '@tensel/ops/internal';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';
import { elementwiseConversions, sumOf } from './elementwise.ts';
import { fusedConversions } from './fused.ts';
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
  QAttention: (node, [x, weights, bias, scale, weightScale, mask, zero, weightZero, past]) =>
    selfAttention(node, matMulToFloat(node, [x, weights, scale, weightScale, zero, weightZero]), bias, [mask, past]),
  QEmbedLayerNormalization(node, [ids, segmentIds, ...rest]) {
    // Three tables, the norm's scale and its bias; then the mask, their five scales and their five zero points.
    const reals = indicesTo(5).map(
      (index) => rest[index] && dequantized(node, rest[index], rest[6 + index], rest[11 + index]),
    );
    return fusedConversions.EmbedLayerNormalization(node, [ids, segmentIds, ...reals, rest[5]]);
  },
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
  QLinearWhere: (node, [condition, ...rest]) =>
    throughFloat((_node, choices) => node.where(condition, ...choices))(node, rest),
};
