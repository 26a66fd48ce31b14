import type { Ref } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';
import { convolving } from './layers.ts';

/** The integers less their zero point, times their scale, as float32. Vectors of either lie along `axis`. */
export function dequantized(node: OnnxNode, x: Ref, scale: Ref | undefined, zeroPoint: Ref | undefined, axis = 1): Ref {
  return node.apply('dequantize', [x, scale, zeroPoint], { axis });
}

export function quantized(node: OnnxNode, x: Ref, scale: Ref | number, zeroPoint: Ref | undefined, like?: Ref): Ref {
  return node.apply('quantize', [x, scale, zeroPoint], { axis: 1, dtype: (zeroPoint ?? like)?.dtype ?? 'uint8' });
}

const granularity = (node: OnnxNode): { axis: number; blockSize: number } => ({
  axis: node.number('axis', 1),
  blockSize: node.number('block_size', 0),
});

const quantizeLinear: Conversion = (node, [x, scale, zeroPoint]) => {
  const dtype = node.dtype('output_dtype', zeroPoint?.dtype ?? 'uint8');
  const divisor = node.cast(scale, node.dtype('precision', scale.dtype));
  return node.apply('quantize', [x, divisor, zeroPoint], { ...granularity(node), dtype });
};

const dequantizeLinear: Conversion = (node, inputs) =>
  node.apply('dequantize', inputs, { ...granularity(node), dtype: node.dtype('output_dtype', inputs[1].dtype) });

export function matMulInteger(node: OnnxNode, [a, b, aZero, bZero]: Ref[]): Ref {
  const operands = [dequantized(node, a, undefined, aZero, -2), dequantized(node, b, undefined, bZero, -1)];
  return node.integerMatmul(...operands);
}

function convInteger(node: OnnxNode, [x, weights, zero, weightZero]: Ref[]): Ref {
  const operands = [dequantized(node, x, undefined, zero), dequantized(node, weights, undefined, weightZero, 0)];
  return node.apply('integerConv', operands, convolving(node));
}

/** From exact sums to the result's integers. The scales are the two operands' and the result's. */
export function requantized(node: OnnxNode, sums: Ref, scales: Ref[], zeroPoint: Ref, axis: number): Ref {
  const [a, b, result] = scales.map((scale) => node.cast(scale, 'float32'));
  const factor = node.div(node.mul(a, b), result);
  return quantized(node, dequantized(node, sums, factor, undefined, axis), 1, zeroPoint);
}

export const quantizedConversions: Conversions = {
  ConvInteger: convInteger,
  DequantizeLinear: dequantizeLinear,
  DynamicQuantizeLinear: (node, [x]) => node.applyAll('quantizeToFit', [x]),
  MatMulInteger: matMulInteger,
  QLinearConv(node, [x, scale, zero, weights, weightScale, weightZero, resultScale, resultZero, bias]) {
    const sums = convInteger(node, [x, weights, zero, weightZero]);
    const biased = bias ? node.add(sums, node.apply('alignWith', [bias, sums], { axis: 1 })) : sums;
    return requantized(node, biased, [scale, weightScale, resultScale], resultZero, 1);
  },
  QLinearMatMul(node, [a, aScale, aZero, b, bScale, bZero, resultScale, resultZero]) {
    // A vector of scales for the first operand lies along its rows.
    const rowScale = aScale.constant?.data.length === 1 ? aScale : node.apply('alignWith', [aScale, a], { axis: -2 });
    return requantized(
      node,
      matMulInteger(node, [a, b, aZero, bZero]),
      [rowScale, bScale, resultScale],
      resultZero,
      -1,
    );
  },
  QuantizeLinear: quantizeLinear,
};
