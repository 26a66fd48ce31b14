import type { Ref } from '@tensel/graph';
import { choose, type Table } from '@tensel/graph/internal/flatbuffers';
import {
  arrayTypes,
  binaryOperationOf,
  binaryRow,
  type DType,
  type ElementwiseName,
  invalidModel,
  narrow,
  sizeOf,
  unsupported,
} from '@tensel/ops/internal';
import type { Node, Translators } from '../node.ts';
import { rankOf } from '../ranks.ts';
import { Binary, Cast, Eltwise, Elu, Prelu, Relu, Relu6, Selu, Tag, Unary } from '../slots.ts';
import { DataType, dtypeOf } from '../types.ts';

// biome-ignore format: the order is the numbering
const UNARY_ROWS: ElementwiseName[] = [
  'abs', 'neg', 'floor', 'ceil', 'square', 'sqrt', 'rsqrt', 'exp', 'log', 'sin', 'cos', 'tan', 'asin', 'acos', 'atan',
  'reciprocal', 'log1p', 'softplus', 'acosh', 'sinh', 'asinh', 'atanh', 'sign', 'roundAway', 'cosh', 'erf', 'erfc',
  'erfinv', 'expm1', 'sigmoid', 'tanh', 'hardSwish', 'geluTanh', 'gelu', 'silu',
];

export function unaryRowOf(fields: Table): ElementwiseName {
  return choose('UnaryOp', fields.int(Unary.opType), UNARY_ROWS);
}

export function binaryRowOf(node: Node, code: number, dtype: DType): ElementwiseName {
  const operation = binaryOperationOf(code) ?? unsupported(`BinaryOp number ${code}`);
  // The converter writes ONNX's truncating remainder as FLOORMOD, counting on MNN's CPU to truncate integers.
  const truncates = operation === 'FLOORMOD' && dtype !== 'float32' && node.translation.isFromOnnx;
  return truncates ? 'fmod' : binaryRow(operation, dtype);
}

function leakyRelu(node: Node, x: Ref, slope: number): Ref {
  return slope === 0 ? node.relu(x) : node.prelu(x, slope);
}

/** A constant's bytes, taken for another type. */
function withBitsOf(node: Node, x: Ref, dtype: DType): Ref {
  if (x.dtype === dtype) return x;
  const { constant = unsupported(`Select between ${x.dtype} and ${dtype}, neither of them constant`) } = x;
  const data = new arrayTypes[dtype](sizeOf(constant.shape));
  // The constant itself may not have been decoded yet.
  node.defer(1, () => {
    const { buffer, byteOffset, byteLength } = narrow(constant).data;
    new Uint8Array(data.buffer).set(new Uint8Array(buffer, byteOffset, Math.min(byteLength, data.byteLength)));
  });
  return node.builder.constant({ dtype, shape: [...constant.shape], data });
}

export const elementwiseTranslators: Translators = {
  CastLike: (node, x, like) => node.cast(x, like.dtype),
  ELU: (node, x) => node.elu(x, node.parameters(Tag.Elu).float(Elu.alpha)),
  ReLU: (node, x) => leakyRelu(node, x, node.optional(Tag.Relu)?.float(Relu.slope) ?? 0),
  Sigmoid: (node, x) => node.sigmoid(x),
  SpatialProduct: (node, x, plane) => node.mul(x, plane),
  TanH: (node, x) => node.tanh(x),
  Threshold: (node, x) => node.cast(node.greater(x, node.parameters(Tag.Elu).float(Elu.alpha)), x.dtype),
  UnaryOp: (node, x) => node.apply(unaryRowOf(node.parameters(Tag.Unary)), [x]),

  BinaryOp(node, a, b) {
    const fields = node.parameters(Tag.Binary);
    const value = node.apply(binaryRowOf(node, fields.int(Binary.opType), a.dtype), [a, b]);
    const result = value.dtype === 'bool' ? node.cast(value, 'int32') : value;
    // The operand of higher rank gives the tag. A rank that only shapes would tell is taken for that of an image.
    const [first, second] = [a, b].map((x) => (Number.isNaN(rankOf(x)) ? 4 : rankOf(x)));
    const { layout } = node.inputs[second > first ? 1 : 0];
    return { ref: fields.int(Binary.activationType) === 1 ? node.positivePart(result) : result, layout };
  },

  Cast(node, x) {
    const to = node.parameters(Tag.Cast).int(Cast.to);
    return node.cast(to === DataType.bool ? node.cast(x, 'bool') : x, dtypeOf(to));
  },

  Eltwise(node, ...inputs) {
    const fields = node.parameters(Tag.Eltwise);
    const row = choose('Eltwise', fields.byte(Eltwise.type), ['mul', 'add', 'larger', 'sub']);
    const weights = fields.floats(Eltwise.coefficients) ?? [];
    if (weights[0] === 1 && weights[1] === 0) return inputs[0];
    // MNN runs no other coefficients; they weigh the terms of a sum in Caffe, where they come from.
    return inputs
      .map((x, index) => (row === 'add' && (weights[index] ?? 1) !== 1 ? node.mul(x, weights[index]) : x))
      .reduce((a, b) => node.apply(row, [a, b]));
  },

  PReLU(node, x) {
    const fields = node.parameters(Tag.Prelu);
    const count = fields.int(Prelu.slopeCount);
    const slopes = fields.floats(Prelu.slope) ?? invalidModel('its slopes are missing');
    if (count === 1) return leakyRelu(node, x, slopes[0]);
    return node.channelsLast(x, (last) => node.prelu(last, node.floats(slopes.subarray(0, count), [count])));
  },

  ReLU6(node, x) {
    const fields = node.optional(Tag.Relu6);
    return node.clip(x, fields?.float(Relu6.minValue) ?? 0, fields?.float(Relu6.maxValue, 6) ?? 6);
  },

  /** MNN copies bits, so the converter masks floats with an integer 0. */
  Select(node, condition, a, b) {
    const choices = b.constant ? [a, withBitsOf(node, b, a.dtype)] : [withBitsOf(node, a, b.dtype), b];
    return { ref: node.where(condition, ...choices), layout: node.inputs[1].layout };
  },

  Selu(node, x) {
    const fields = node.parameters(Tag.Selu);
    return node.selu(x, fields.float(Selu.alpha), fields.float(Selu.scale));
  },
};
