import type { Ref } from '@tensel/graph';
import { arrayTypes, type ElementwiseName, isFloat } from '@tensel/ops/internal';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';
import { BFLOAT16 } from '../tensors.ts';

/** Before opset 7, the second operand could be lined up with an axis of the first. */
function aligned(node: OnnxNode, [a, b]: Ref[]): Ref[] {
  const axis = node.optionalNumber('axis');
  return [a, node.flag('broadcast') && axis !== undefined ? node.apply('alignWith', [b, a], { axis }) : b];
}

/** `alpha` and `beta`, where they have defaults, follow the inputs as further operands. */
const row =
  (name: ElementwiseName, ...defaults: number[]): Conversion =>
  (node, inputs) =>
    node.apply(name, [
      ...(node.opset < 7 && inputs.length === 2 ? aligned(node, inputs) : inputs),
      ...defaults.map((fallback, index) => node.number(['alpha', 'beta'][index], fallback)),
    ]);

const joined = (node: OnnxNode, name: ElementwiseName, inputs: Ref[]): Ref =>
  inputs.reduce((a, b) => node.apply(name, [a, b]));

/** The sum of those that are given. */
export const sumOf = (node: OnnxNode, ...terms: (Ref | undefined)[]): Ref =>
  joined(
    node,
    'add',
    terms.filter((term) => term !== undefined),
  );

export function swish(node: OnnxNode, x: Ref, alpha: number): Ref {
  if (alpha === 1) return node.silu(x);
  return node.mul(x, node.sigmoid(node.mul(x, alpha)));
}

/** What recurrent and fused layers can also name: a row, and the defaults of `alpha` and `beta`. */
export const ACTIVATIONS: Record<string, [ElementwiseName, ...number[]]> = {
  Affine: ['affine', 1, 0],
  Elu: ['elu', 1],
  HardSigmoid: ['hardSigmoid', 0.2, 0.5],
  LeakyRelu: ['prelu', 0.01],
  Relu: ['relu'],
  ScaledTanh: ['scaledTanh', 1, 1],
  Sigmoid: ['sigmoid'],
  Softplus: ['softplus'],
  Softsign: ['softsign'],
  Tanh: ['tanh'],
  ThresholdedRelu: ['thresholdedRelu', 1],
};

/** The other operators whose row has their own name. */
const NAMESAKES = (
  'Abs Acos Acosh Add And Asin Asinh Atan Atanh BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Cos Cosh Div Equal ' +
  'Erf Exp Floor Greater HardSwish IsNaN Less Log Mish Mul Neg Not Or Pow Reciprocal Sign Sin Sinh Sqrt Sub Tan ' +
  'Where Xor'
).split(' ');

export const elementwiseConversions: Conversions = {
  ...Object.fromEntries(
    NAMESAKES.map((name) => [name, row((name[0].toLowerCase() + name.slice(1)) as ElementwiseName)]),
  ),
  ...Object.fromEntries(Object.entries(ACTIVATIONS).map(([name, activation]) => [name, row(...activation)])),
  BitShift(node, [x, count]) {
    const shifted = node.apply(node.choice('direction', { LEFT: 'shiftLeft', RIGHT: 'shiftRight' }), [x, count]);
    const bits = 8 * arrayTypes[x.dtype].BYTES_PER_ELEMENT;
    return node.where(node.less(count, bits), shifted, 0);
  },
  Cast(node, [x]) {
    const result = node.cast(x, node.dtype('to'));
    return node.number('to') === BFLOAT16 ? node.applyUnlisted('roundToBfloat16', [result]) : result;
  },
  CastLike: (node, [x, like]) => node.cast(x, like.dtype),
  Celu(node, [x]) {
    const alpha = node.number('alpha', 1);
    const curve = node.mul(node.expm1(node.div(x, alpha)), alpha);
    return node.add(node.relu(x), node.smaller(curve, 0));
  },
  Clip(node, [x, ...bounds]) {
    const [low, high] = node.opset < 11 ? [node.optionalNumber('min'), node.optionalNumber('max')] : bounds;
    if (low === undefined) return high === undefined ? x : node.smaller(x, high);
    return high === undefined ? node.larger(x, low) : node.clip(x, low, high);
  },
  Gelu: (node, [x]) => node.apply(node.choice('approximate', { none: 'gelu', tanh: 'geluTanh' }), [x]),
  GreaterOrEqual: row('greaterEqual'),
  Identity: (_node, [x]) => x,
  ImageScaler(node, [x]) {
    const bias = node.apply('alignWith', [node.cast(node.floats(node.numbers('bias') ?? [0]), x.dtype), x], {
      axis: 1,
    });
    return node.affine(x, node.number('scale', 1), bias);
  },
  IsInf(node, [x]) {
    const withoutNegative = node.flag('detect_negative', true) ? x : node.larger(x, 0);
    return node.isInf(node.flag('detect_positive', true) ? withoutNegative : node.smaller(withoutNegative, 0));
  },
  LessOrEqual: row('lessEqual'),
  Max: (node, inputs) => joined(node, 'max', inputs),
  Mean: (node, inputs) => node.div(joined(node, 'add', inputs), inputs.length),
  Min: (node, inputs) => joined(node, 'min', inputs),
  Mod: (node, inputs) => node.apply(node.flag('fmod') ? 'fmod' : 'divisorSignedMod', inputs),
  PRelu(node, [x, slope]) {
    // Before opset 7 a vector of slopes lay along the channels.
    const isPerChannel = node.opset < 7 && (slope.constant?.shape.length ?? 1) === 1;
    return node.prelu(x, isPerChannel ? node.apply('alignWith', [slope, x], { axis: 1 }) : slope);
  },
  Round: row('roundEven'),
  Selu: (node, [x]) => node.selu(x, node.number('alpha', 1.6732632423543772), node.number('gamma', 1.0507009873554805)),
  Shrink(node, [x]) {
    const bias = node.number('bias', 0);
    const threshold = node.number('lambd', 0.5);
    const value = isFloat(x.dtype) ? x : node.cast(x, 'float64');
    const above = node.where(node.greater(value, threshold), node.sub(value, bias), 0);
    const isBelow = node.less(value, -threshold);
    return node.cast(node.where(isBelow, node.add(value, bias), above), x.dtype);
  },
  Sum: (node, inputs) => joined(node, 'add', inputs),
  SwiGLU: (node, [gate, value]) => node.mul(swish(node, gate, node.number('alpha', 1)), value),
  Swish: (node, [x]) => swish(node, x, node.number('alpha', 1)),
};
