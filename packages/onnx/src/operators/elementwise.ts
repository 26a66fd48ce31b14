import type { Ref } from '@tensel/graph';
import { arrayTypes, type ElementwiseName, isFloat } from '@tensel/ops/internal';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

/** Before opset 7, the second operand could be lined up with an axis of the first. */
function aligned(node: OnnxNode, [a, b]: Ref[]): Ref[] {
  const axis = node.optionalNumber('axis');
  return [a, node.flag('broadcast') && axis !== undefined ? node.apply('alignWith', [b, a], { axis }) : b];
}

/** Attributes, with their defaults, follow the inputs as further operands. */
export const row =
  (name: ElementwiseName, defaults: Record<string, number> = {}): Conversion =>
  (node, inputs) =>
    node.apply(name, [
      ...(node.opset < 7 && inputs.length === 2 ? aligned(node, inputs) : inputs),
      ...Object.entries(defaults).map(([attribute, fallback]) => node.number(attribute, fallback)),
    ]);

const fold = (node: OnnxNode, name: ElementwiseName, inputs: Ref[]): Ref =>
  inputs.reduce((a, b) => node.apply(name, [a, b]));

function clip(node: OnnxNode, [x, ...bounds]: Ref[]): Ref {
  const [low, high] = node.opset < 11 ? [node.optionalNumber('min'), node.optionalNumber('max')] : bounds;
  if (low !== undefined && high !== undefined) return node.apply('clip', [x, low, high]);
  if (low !== undefined) return node.apply('larger', [x, low]);
  return high === undefined ? x : node.apply('smaller', [x, high]);
}

function shift(node: OnnxNode, [x, count]: Ref[]): Ref {
  const shifted = node.apply(node.choice('direction', { LEFT: 'shiftLeft', RIGHT: 'shiftRight' }), [x, count]);
  const bits = 8 * arrayTypes[x.dtype].BYTES_PER_ELEMENT;
  return node.apply('where', [node.apply('less', [count, bits]), shifted, 0]);
}

function isInfinite(node: OnnxNode, [x]: Ref[]): Ref {
  const [negative, positive] = [node.flag('detect_negative', true), node.flag('detect_positive', true)];
  const withoutNegative = negative ? x : node.apply('larger', [x, 0]);
  return node.apply('isInf', [positive ? withoutNegative : node.apply('smaller', [withoutNegative, 0])]);
}

function shrink(node: OnnxNode, [x]: Ref[]): Ref {
  const [bias, threshold] = [node.number('bias', 0), node.number('lambd', 0.5)];
  const value = isFloat(x.dtype) ? x : node.cast(x, 'float64');
  const above = node.apply('where', [node.apply('greater', [value, threshold]), node.apply('sub', [value, bias]), 0]);
  const isBelow = node.apply('less', [value, -threshold]);
  return node.cast(node.apply('where', [isBelow, node.apply('add', [value, bias]), above]), x.dtype);
}

export function swish(node: OnnxNode, x: Ref, alpha: number): Ref {
  if (alpha === 1) return node.apply('silu', [x]);
  return node.apply('mul', [x, node.apply('sigmoid', [node.apply('mul', [x, alpha])])]);
}

function dropout(node: OnnxNode, [x, ratio, training]: Ref[]): Ref[] {
  node.attribute('ratio');
  node.attribute('seed');
  const isZero = (value: Ref | undefined): boolean => Number(value?.constant?.data[0]) === 0;
  if (training && !isZero(training) && !isZero(ratio)) node.refuse('training_mode');
  const kept = node.cast(node.floats([1], []), node.opset < 10 ? x.dtype : 'bool');
  return [x, node.apply('expand', [kept, node.apply('shape', [x])])];
}

/** The operators whose row has their own name. */
const NAMESAKES = (
  'Abs Acos Acosh Add And Asin Asinh Atan Atanh BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Cos Cosh Div Equal ' +
  'Erf Exp Floor Greater HardSwish IsNaN Less Log Mish Mul Neg Not Or Pow Reciprocal Relu Sigmoid Sign Sin Sinh ' +
  'Softplus Softsign Sqrt Sub Tan Tanh Where Xor'
).split(' ');

export const elementwiseConversions: Conversions = {
  ...Object.fromEntries(
    NAMESAKES.map((name) => [name, row((name[0].toLowerCase() + name.slice(1)) as ElementwiseName)]),
  ),
  Affine: row('affine', { alpha: 1, beta: 0 }),
  BitShift: shift,
  Cast: (node, [x]) => node.cast(x, node.dtype('to')),
  CastLike: (node, [x, like]) => node.cast(x, like.dtype),
  Celu(node, [x]) {
    const alpha = node.number('alpha', 1);
    const curve = node.apply('mul', [node.apply('expm1', [node.apply('div', [x, alpha])]), alpha]);
    return node.apply('add', [node.apply('relu', [x]), node.apply('smaller', [curve, 0])]);
  },
  Clip: clip,
  Dropout: dropout,
  Elu: row('elu', { alpha: 1 }),
  Gelu: (node, [x]) => node.apply(node.choice('approximate', { none: 'gelu', tanh: 'geluTanh' }), [x]),
  GreaterOrEqual: row('greaterEqual'),
  HardSigmoid: row('hardSigmoid', { alpha: 0.2, beta: 0.5 }),
  Identity: (_node, [x]) => x,
  ImageScaler(node, [x]) {
    const bias = node.apply('alignWith', [node.cast(node.floats(node.numbers('bias') ?? [0]), x.dtype), x], {
      axis: 1,
    });
    return node.apply('affine', [x, node.number('scale', 1), bias]);
  },
  IsInf: isInfinite,
  LeakyRelu: row('prelu', { alpha: 0.01 }),
  LessOrEqual: row('lessEqual'),
  Max: (node, inputs) => fold(node, 'max', inputs),
  Mean: (node, inputs) => node.apply('div', [fold(node, 'add', inputs), inputs.length]),
  Min: (node, inputs) => fold(node, 'min', inputs),
  Mod: (node, inputs) => node.apply(node.flag('fmod') ? 'fmod' : 'divisorSignedMod', inputs),
  PRelu(node, [x, slope]) {
    // Before opset 7 a vector of slopes lay along the channels.
    const isPerChannel = node.opset < 7 && (slope.constant?.shape.length ?? 1) === 1;
    return node.apply('prelu', [x, isPerChannel ? node.apply('alignWith', [slope, x], { axis: 1 }) : slope]);
  },
  Round: row('roundEven'),
  ScaledTanh: row('scaledTanh', { alpha: 1, beta: 1 }),
  Selu: row('selu', { alpha: 1.6732632423543772, gamma: 1.0507009873554805 }),
  Shrink: shrink,
  Sum: (node, inputs) => fold(node, 'add', inputs),
  SwiGLU: (node, [gate, value]) => node.apply('mul', [swish(node, gate, node.number('alpha', 1)), value]),
  Swish: (node, [x]) => swish(node, x, node.number('alpha', 1)),
  ThresholdedRelu: row('thresholdedRelu', { alpha: 1 }),
};
