// Int8 arithmetic is done in floats that hold the same integers, rounded and clamped where MNN does so.
import type { Ref } from '@tensel/graph';
import { invalidModel } from '@tensel/ops/internal';
import type { Table } from '../flatbuffers.ts';
import type { Node, TaggedRef, Translator, Translators } from '../node.ts';
import { Convolution, Description, EltwiseInt8, Encoding, Grid, Int8, Tag, Unary, Window } from '../slots.ts';
import { DataType } from '../types.ts';
import { scaleBlocks, signed, weightsOf } from '../weights.ts';
import { convolution, convolve, filterOf } from './convolution.ts';
import { windowOf } from './window.ts';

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
  return amount === 0 ? x : node.add(x, amount);
}

/** Applies one number to all channels, or one to each. */
function perChannel(node: Node, name: 'mul' | 'sub', x: Ref, values: Float32Array | undefined): Ref {
  if (values?.length === 1) return node.apply(name, [x, values[0]]);
  return node.channelsLast(x, (last) => node.apply(name, [last, node.floats(values)]));
}

function scaled(node: Node, x: Ref, int8: Table | undefined): Ref {
  return perChannel(node, 'mul', x, int8?.floats(Int8.tensorScale));
}

const givesFloats = (int8: Table | undefined): boolean => int8?.int(Int8.outputDataType) === DataType.float;

function rescaled(node: Node, weights: Float32Array, factor: number, divisor: number): Float32Array {
  const results = new Float32Array(weights.length);
  node.defer(weights.length, (start, end) => {
    for (let place = start; place < end; place++) results[place] = (weights[place] * factor) / divisor;
  });
  return results;
}

/** Weights and bias that take the input's levels, less its zero point, to the output's levels. */
function int8Filter(node: Node, fields: Table, int8: Table | undefined): (Float32Array | undefined)[] {
  const levels = int8?.bytes(Int8.weight);
  const sums = int8?.ints(Int8.bias);
  const scales = int8?.floats(Int8.scale);
  if (int8 && levels && sums && scales) {
    // This bias was made for an input that still has its zero point, and holds that of the output.
    const weights = scaleBlocks(node, signed(levels), scales);
    const size = weights.length / scales.length;
    const totals = new Float64Array(scales.length);
    const bias = new Float32Array(scales.length);
    const zeroPoint = int8.byte(Int8.zeroPoint);
    node.defer(weights.length, (start, end) => {
      for (let place = start; place < end; place++) totals[Math.floor(place / size)] += weights[place];
    });
    node.defer(bias.length, (start, end) => {
      for (let channel = start; channel < end; channel++) {
        bias[channel] = sums[channel] * scales[channel] + zeroPoint * totals[channel];
      }
    });
    return [weights, bias];
  }
  const encoding = fields.table(Convolution.encoding);
  const scaleIn = encoding?.float(Encoding.scaleIn);
  const scaleOut = givesFloats(int8) ? 1 : encoding?.float(Encoding.scaleOut);
  if (!scaleIn || !scaleOut) invalidModel('the scales of its input and output are missing');
  const zero = givesFloats(int8) ? 0 : (int8?.byte(Int8.outputZeroPoint) ?? 0);
  const [weights, bias = weights?.subarray(0, windowOf(node).int(Window.outputCount)).map(() => 0)] = weightsOf(node);
  return [weights && rescaled(node, weights, scaleIn, scaleOut), bias?.map((value) => value / scaleOut + zero)];
}

function convInt8(node: Node, x: Ref): Ref {
  // In a model that is quantised throughout, the tensors around it are floats with grids.
  if (x.dtype === 'float32') return convolution(node, x);
  const fields = node.parameters(Tag.Convolution);
  const int8 = fields.table(Convolution.int8);
  const level = (slot: Int8, fallback = 0): number => int8?.byte(slot, fallback) ?? fallback;
  const isRelu6 = windowOf(node).flag(Window.relu6);
  const isRelu = isRelu6 || windowOf(node).flag(Window.relu);
  const filter = filterOf(node, int8Filter(node, fields, int8));
  const centred = shift(node, levelsOf(node, x), -level(Int8.zeroPoint));
  const sums = node.onPlanes(centred, (planes) => convolve(node, planes, filter));
  if (givesFloats(int8)) return isRelu ? node.clip(sums, 0, isRelu6 ? 6 : Infinity) : sums;
  const lowest = isRelu ? level(Int8.outputZeroPoint) : level(Int8.clampMin, -128);
  // Sums of scaled weights land on no exact halves, so the rounding that is one instruction will do.
  return toInt8(node, node.roundEven(node.clip(sums, lowest, level(Int8.clampMax, 127))));
}

/** Operators that only move or pick values, and so hand their input's grid on. */
const KEEPING_GRID =
  /^(ConvertTensor|Flatten|Identity|Padding|Permute|Pooling|Interp|ReLU6?|Reshape|Slice|SliceTf|Squeeze|StridedSlice|Transpose|Unsqueeze)$/;

function runsInInt8(node: Node): boolean {
  const { type, inputs } = node.op;
  const fields = node.optional(Tag.Convolution);
  if (fields) return !type.startsWith('Deconvolution') && inputs.length === 1 && !fields.floats(Convolution.weight);
  if (node.optional(Tag.Unary)?.bytes(Unary.tableInt8)) return true;
  return /^(BinaryOp|Interp|LayerNorm|PReLU|Pooling|Scale|Softmax)$/.test(type);
}

function isInt8(grid: Table | undefined): boolean {
  return !!grid?.float(Grid.scale) && [DataType.int8, DataType.invalid].includes(grid.int(Grid.type));
}

function snapToGrid(node: Node, tensor: TaggedRef): TaggedRef {
  const { ref, grid } = tensor;
  if (!grid || tensor.isOnGrid) return tensor;
  const scale = grid.float(Grid.scale);
  const zero = grid.float(Grid.zero);
  const exact = shift(node, node.mul(ref, 1 / scale), zero);
  const levels = node.roundAway(node.clip(exact, grid.float(Grid.min, -128), grid.float(Grid.max, 127)));
  return { ...tensor, ref: node.mul(shift(node, levels, -zero), scale), isOnGrid: true };
}

/**
 * A model that is quantised throughout keeps float operators and gives its tensors grids. MNN runs an operator in
 * int8 where it can and all its tensors have one; that equals the float operator between two roundings.
 */
export function withGrids(node: Node, translate: Translator): TaggedRef[] {
  const { inputs, description, op } = node;
  const inherited = KEEPING_GRID.test(op.type) ? inputs[0]?.grid : undefined;
  const grid = description?.table(Description.grid) ?? inherited;
  const isRounded =
    isInt8(grid) && inputs.every((input) => isInt8(input.grid) && input.ref.dtype === 'float32') && runsInInt8(node);
  const refs = inputs.map((input) => (isRounded ? snapToGrid(node, input) : input).ref);
  return [translate(node, ...refs)].flat().map((result) => {
    const { ref, layout } = 'ref' in result ? result : { ref: result, layout: node.layout };
    return isRounded && ref.dtype === 'float32'
      ? snapToGrid(node, { ref, layout, grid })
      : { ref, layout, grid: inherited };
  });
}

export const int8Translators: Translators = {
  ConvInt8: convInt8,
  DepthwiseConvInt8: convInt8,

  EltwiseInt8(node, a, b) {
    const fields = node.parameters(Tag.EltwiseInt8);
    const sum = node.add(
      scaled(node, levelsOf(node, a), fields.table(EltwiseInt8.first)),
      scaled(node, levelsOf(node, b), fields.table(EltwiseInt8.second)),
    );
    return toInt8(node, node.trunc(node.clip(scaled(node, sum, fields.table(EltwiseInt8.output)), -127, 127)));
  },

  FloatToInt8(node, x) {
    const int8 = node.parameters(Tag.Int8);
    const exact = shift(node, scaled(node, x, int8), int8.floats(Int8.floatZeros)?.[0] ?? int8.byte(Int8.zeroPoint));
    return toInt8(
      node,
      node.roundAway(node.clip(exact, int8.byte(Int8.clampMin, -128), int8.byte(Int8.clampMax, 127))),
    );
  },

  Int8ToFloat(node, x) {
    const int8 = node.parameters(Tag.Int8);
    const zeros = int8.floats(Int8.floatZeros);
    const levels = levelsOf(node, x);
    const centred = zeros ? perChannel(node, 'sub', levels, zeros) : shift(node, levels, -int8.byte(Int8.zeroPoint));
    return scaled(node, centred, int8);
  },
};
