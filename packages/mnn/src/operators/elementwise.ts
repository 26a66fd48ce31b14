import type { Ref } from '@tensel/graph';
import { binaryRowAt, type DType, type ElementwiseName, invalidModel, unsupported } from '@tensel/ops/internal';
import { dtypeOf, type Node, rankOf, type Tagged, type Translator } from '../node.ts';
import type { UNARY_KINDS } from '../parameters.ts';

// biome-ignore format: a plain list
export const unaryRows: Record<(typeof UNARY_KINDS)[number], ElementwiseName> = {
  ABS: 'abs', NEG: 'neg', FLOOR: 'floor', CEIL: 'ceil', SQUARE: 'square', SQRT: 'sqrt', RSQRT: 'rsqrt', EXP: 'exp',
  LOG: 'log', SIN: 'sin', COS: 'cos', TAN: 'tan', ASIN: 'asin', ACOS: 'acos', ATAN: 'atan', RECIPROCAL: 'reciprocal',
  LOG1P: 'log1p', BNLL: 'softplus', ACOSH: 'acosh', SINH: 'sinh', ASINH: 'asinh', ATANH: 'atanh', SIGN: 'sign',
  ROUND: 'roundAway', COSH: 'cosh', ERF: 'erf', ERFC: 'erfc', ERFINV: 'erfinv', EXPM1: 'expm1', SIGMOID: 'sigmoid',
  TANH: 'tanh', HARDSWISH: 'hardSwish', GELU: 'geluTanh', GELU_STANDARD: 'gelu', SILU: 'silu',
};

const FLOORMOD = 17;

export function binaryRowOf(node: Node, code: number, dtype: DType): ElementwiseName {
  const row = binaryRowAt(code, dtype) ?? unsupported(`BinaryOp number ${code}`);
  // The converter writes ONNX's truncating remainder as FLOORMOD, counting on MNN's CPU to truncate integers.
  const truncates = code === FLOORMOD && dtype !== 'float32' && node.translation.net.source === 'onnx';
  return truncates ? 'fmod' : row;
}

function binary(node: Node, a: Ref, b: Ref): Tagged {
  const { opType, activationType } = node.parameters('BinaryOp');
  const value = node.apply(binaryRowOf(node, opType, a.dtype), [a, b]);
  const result = value.dtype === 'bool' ? node.cast(value, 'int32') : value;
  // The operand of higher rank gives the tag. A rank that only shapes would tell is taken for that of an image.
  const [first, second] = [a, b].map((x) => (Number.isNaN(rankOf(x)) ? 4 : rankOf(x)));
  const { layout } = node.inputs[second > first ? 1 : 0];
  return { ref: activationType === 1 ? node.apply('positivePart', [result]) : result, layout };
}

function eltwise(node: Node, ...inputs: Ref[]): Ref {
  const { type, coeff = [] } = node.parameters('Eltwise');
  if (coeff.length >= 2 && coeff[0] === 1 && coeff[1] === 0) return inputs[0];
  const row = ({ PROD: 'mul', SUM: 'add', MAXIMUM: 'larger', SUB: 'sub' } as const)[type];
  // MNN runs no other coefficients; they weigh the terms of a sum in Caffe, where they come from.
  const terms = inputs.map((x, index) =>
    type === 'SUM' && (coeff[index] ?? 1) !== 1 ? node.apply('mul', [x, coeff[index]]) : x,
  );
  return terms.reduce((a, b) => node.apply(row, [a, b]));
}

function leakyRelu(node: Node, x: Ref, slope: number): Ref {
  return slope === 0 ? node.apply('relu', [x]) : node.apply('prelu', [x, slope]);
}

function prelu(node: Node, x: Ref): Ref {
  const { slopeCount, slope = invalidModel('its slopes are missing') } = node.parameters('PRelu');
  if (slopeCount === 1) return leakyRelu(node, x, slope[0]);
  const slopes = node.floats(slope.subarray(0, slopeCount), [slopeCount]);
  return node.channelsLast(x, (last) => node.apply('prelu', [last, slopes]));
}

function cast(node: Node, x: Ref): Ref {
  const { to } = node.parameters('CastParam');
  return node.cast(to === 'bool' ? node.cast(x, 'bool') : x, dtypeOf(to));
}

export const elementwiseTranslators = {
  BinaryOp: binary,
  Cast: cast,
  CastLike: (node, x, like) => node.cast(x, like.dtype),
  Eltwise: eltwise,
  ELU: (node, x) => node.apply('elu', [x, node.parameters('ELU').alpha]),
  PReLU: prelu,
  ReLU: (node, x) => leakyRelu(node, x, node.op.main.Relu?.slope ?? 0),
  ReLU6(node, x) {
    const { minValue = 0, maxValue = 6 } = node.op.main.Relu6 ?? {};
    return node.apply('clip', [x, minValue, maxValue]);
  },
  Select: (node, ...inputs) => ({ ref: node.apply('where', inputs), layout: node.inputs[1].layout }),
  Selu(node, x) {
    const { alpha, scale } = node.parameters('Selu');
    return node.apply('selu', [x, alpha, scale]);
  },
  Sigmoid: (node, x) => node.apply('sigmoid', [x]),
  SpatialProduct: (node, x, plane) => node.apply('mul', [x, plane]),
  TanH: (node, x) => node.apply('tanh', [x]),
  Threshold: (node, x) => node.cast(node.apply('greater', [x, node.parameters('ELU').alpha]), x.dtype),
  UnaryOp: (node, x) => node.apply(unaryRows[node.parameters('UnaryOp').opType], [x]),
} satisfies Record<string, Translator>;
