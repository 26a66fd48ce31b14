// Int8 arithmetic is done in floats that hold the same integers, rounded and clamped where MNN does so.
import type { Operand, Ref } from '@tensel/graph';
import { invalidModel } from '@tensel/ops/internal';
import type { Node, Tagged, Translator } from '../node.ts';
import { typeOf } from '../schema.ts';
import { scaleBlocks, signed, weightsOf } from '../weights.ts';
import { commonOf, convolution, convolve, filterOf } from './convolution.ts';

/** The floats that an int8 tensor was cast from, so that a chain of int8 operators never casts. */
const floatSources = new WeakMap<Ref, Ref>();

function levelsOf(node: Node, x: Ref): Ref {
  return floatSources.get(x) ?? node.cast(x, 'float32');
}

function toInt8(node: Node, levels: Ref): Ref {
  const ref = node.cast(levels, 'int8');
  floatSources.set(ref, levels);
  return ref;
}

function shift(node: Node, x: Ref, amount: number): Ref {
  return amount === 0 ? x : node.apply('add', [x, amount]);
}

function roundInto(node: Node, x: Ref, lowest: number, highest: number): Ref {
  return node.apply('roundAway', [node.apply('clip', [x, lowest, highest])]);
}

/** Applies one number to all channels, or one to each. */
function perChannel(node: Node, name: 'mul' | 'sub', x: Ref, values: Float32Array | undefined): Ref {
  const operand: Operand = values?.length === 1 ? values[0] : node.floats(values);
  if (typeof operand === 'number') return node.apply(name, [x, operand]);
  return node.channelsLast(x, (last) => node.apply(name, [last, operand]));
}

function floatToInt8(node: Node, x: Ref): Ref {
  const { tensorScale, floatZeros, zeroPoint, clampMin, clampMax } = node.parameters('QuantizedFloatParam');
  const scaled = shift(node, perChannel(node, 'mul', x, tensorScale), floatZeros?.[0] ?? zeroPoint);
  return toInt8(node, roundInto(node, scaled, clampMin, clampMax));
}

function int8ToFloat(node: Node, x: Ref): Ref {
  const { tensorScale, floatZeros, zeroPoint } = node.parameters('QuantizedFloatParam');
  const levels = levelsOf(node, x);
  const centred = floatZeros ? perChannel(node, 'sub', levels, floatZeros) : shift(node, levels, -zeroPoint);
  return perChannel(node, 'mul', centred, tensorScale);
}

/** Weights and bias that take the input's levels, less its zero point, to the output's levels. */
function int8Filter(node: Node): (Float32Array | undefined)[] {
  const parameters = node.parameters('Convolution2D');
  const { symmetricQuan: int8, quanParameter: encoding } = parameters;
  if (int8?.weight && int8.bias && int8.scale) {
    // This bias was made for an input that still has its zero point, and holds that of the output.
    const { bias, scale, zeroPoint } = int8;
    const weights = scaleBlocks(signed(int8.weight), scale);
    const size = weights.length / scale.length;
    const sumOf = (channel: number): number =>
      weights.subarray(channel * size, (channel + 1) * size).reduce((sum, weight) => sum + weight, 0);
    return [weights, scale.map((factor, channel) => bias[channel] * factor + zeroPoint * sumOf(channel))];
  }
  const isFloatOut = int8?.outputDataType === 'float';
  const { scaleIn = 0, scaleOut: statedOut = 0 } = encoding ?? {};
  const scaleOut = isFloatOut ? 1 : statedOut;
  if (!scaleIn || !scaleOut) invalidModel('the scales of its input and output are missing');
  const zero = isFloatOut ? 0 : (int8?.outputZeroPoint ?? 0);
  const [weights, bias = new Float32Array(commonOf(node).outputCount)] = weightsOf(parameters, node.translation.store);
  return [weights?.map((weight) => (weight * scaleIn) / scaleOut), bias.map((value) => value / scaleOut + zero)];
}

function convInt8(node: Node, x: Ref): Ref {
  // In a model that is quantised throughout, the tensors around it are floats with grids.
  if (x.dtype === 'float32') return convolution(node, x);
  const { symmetricQuan } = node.parameters('Convolution2D');
  const { zeroPoint = 0, outputZeroPoint = 0, clampMin = -128, clampMax = 127, outputDataType } = symmetricQuan ?? {};
  const { relu, relu6 } = commonOf(node);
  const filter = filterOf(node, int8Filter(node));
  const sums = node.onPlanes(shift(node, levelsOf(node, x), -zeroPoint), (planes) => convolve(node, planes, filter));
  if (outputDataType !== 'float') {
    // Sums of scaled weights land on no exact halves, so the rounding that is one instruction will do.
    const clamped = node.apply('clip', [sums, relu || relu6 ? outputZeroPoint : clampMin, clampMax]);
    return toInt8(node, node.apply('roundEven', [clamped]));
  }
  return relu || relu6 ? node.apply('clip', [sums, 0, relu6 ? 6 : Infinity]) : sums;
}

function eltwiseInt8(node: Node, a: Ref, b: Ref): Ref {
  const { first, second, output } = node.parameters('EltwiseInt8');
  const sum = node.apply('add', [
    perChannel(node, 'mul', levelsOf(node, a), first?.tensorScale),
    perChannel(node, 'mul', levelsOf(node, b), second?.tensorScale),
  ]);
  const scaled = perChannel(node, 'mul', sum, output?.tensorScale);
  return toInt8(node, node.apply('trunc', [node.apply('clip', [scaled, -127, 127])]));
}

/** Operators that only move or pick values, and so hand their input's grid on. */
const KEEPING_GRID =
  /^(ConvertTensor|Flatten|Identity|Padding|Permute|Pooling|Interp|ReLU6?|Reshape|Slice|SliceTf|Squeeze|StridedSlice|Transpose|Unsqueeze)$/;

function runsInInt8({ op, inputs }: Node): boolean {
  const { Convolution2D, UnaryOp } = op.main;
  const type = typeOf(op);
  if (Convolution2D) return !type.startsWith('Deconvolution') && inputs.length === 1 && !Convolution2D.weight;
  if (UnaryOp) return UnaryOp.tableInt8 !== undefined;
  return ['BinaryOp', 'Interp', 'LayerNorm', 'PReLU', 'Pooling', 'Scale', 'Softmax'].includes(type);
}

function snapToGrid(node: Node, tensor: Tagged): Tagged {
  if (!tensor.grid || tensor.isOnGrid) return tensor;
  const { scale, zero, min, max } = tensor.grid;
  const levels = roundInto(node, shift(node, node.apply('mul', [tensor.ref, 1 / scale]), zero), min, max);
  return { ...tensor, ref: node.apply('mul', [shift(node, levels, -zero), scale]), isOnGrid: true };
}

/**
 * A model that is quantised throughout keeps float operators and gives its tensors grids. MNN runs an operator in
 * int8 where it can and all its tensors have one; that equals the float operator between two roundings.
 */
export function withGrids(node: Node, translate: (inputs: Ref[]) => Tagged[]): Tagged[] {
  const { inputs, description, op } = node;
  const inherited = inputs[0]?.grid && KEEPING_GRID.test(typeOf(op)) ? inputs[0].grid : undefined;
  const grid = description?.quantInfo ?? inherited;
  const isInt8 = (each: Tagged['grid']): boolean => !!each?.scale && (each.type === 'int8' || each.type === 'invalid');
  const isRounded =
    isInt8(grid) && inputs.every((input) => isInt8(input.grid) && input.ref.dtype === 'float32') && runsInInt8(node);
  const results = translate(inputs.map((input) => (isRounded ? snapToGrid(node, input) : input).ref));
  return results.map(({ ref, layout }) =>
    isRounded && ref.dtype === 'float32' ? snapToGrid(node, { ref, layout, grid }) : { ref, layout, grid: inherited },
  );
}

export const int8Translators = {
  ConvInt8: convInt8,
  DepthwiseConvInt8: convInt8,
  EltwiseInt8: eltwiseInt8,
  FloatToInt8: floatToInt8,
  Int8ToFloat: int8ToFloat,
} satisfies Record<string, Translator>;
