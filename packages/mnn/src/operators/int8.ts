// Int8 layers are float operators between roundings and clamps. The graph's passes turn their products into steps on bytes.
import type { Ref } from '@tensel/graph';
import { choose, type Table } from '@tensel/graph/internal/flatbuffers';
import { invalidModel, isFloat, rangeOf } from '@tensel/ops/internal';
import { countOf } from '../filter.ts';
import type { Node, TaggedRef, Translator, Translators } from '../node.ts';
import {
  Convolution,
  Dequantize,
  Description,
  EltwiseInt8,
  Encoding,
  Grid,
  Int8,
  LiteGrid,
  Tag,
  Unary,
  Window,
} from '../slots.ts';
import { DataType, isInt8Level } from '../types.ts';
import { copyLevels, inBlocks, weightsOf } from '../weights.ts';
import { convolution, convolve, filterOf } from './convolution.ts';
import { windowOf } from './window.ts';

const levelsOf = (node: Node, x: Ref): Ref => node.cast(x, 'float32');
const toInt8 = (node: Node, levels: Ref): Ref => node.cast(levels, 'int8');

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

/** What takes the input's levels to the output's. */
interface Int8Filter {
  readonly operands: ReturnType<typeof weightsOf>;
  /** The factor that the weights' own scales lack. */
  readonly scale: number;
}

function int8Filter(node: Node, fields: Table, int8: Table | undefined): Int8Filter {
  const levels = int8?.bytes(Int8.weight);
  const sums = int8?.ints(Int8.bias);
  const scales = int8?.floats(Int8.scale);
  if (int8 && levels && sums && scales) {
    // This bias was made for an input that still has its zero point, and holds that of the output.
    const weights = inBlocks(copyLevels(node, levels), scales);
    const size = levels.length / scales.length;
    const zeroPoint = int8.byte(Int8.zeroPoint);
    const totalOf = (channel: number): number =>
      weights.values.subarray(channel * size, (channel + 1) * size).reduce((sum, level) => sum + level, 0);
    const bias = scales.map((scale, channel) => (sums[channel] + (zeroPoint && zeroPoint * totalOf(channel))) * scale);
    return { operands: [weights, bias], scale: 1 };
  }
  const encoding = fields.table(Convolution.encoding);
  const scaleIn = encoding?.float(Encoding.scaleIn);
  const scaleOut = givesFloats(int8) ? 1 : encoding?.float(Encoding.scaleOut);
  if (!scaleIn || !scaleOut) invalidModel('the scales of its input and output are missing');
  const zero = givesFloats(int8) ? 0 : (int8?.byte(Int8.outputZeroPoint) ?? 0);
  const [weights, given] = weightsOf(node);
  const bias =
    given ?? new Float32Array(Math.max(0, Math.min(countOf(weights), windowOf(node).int(Window.outputCount))));
  return { operands: [weights, bias.map((value) => value / scaleOut + zero)], scale: scaleIn / scaleOut };
}

function convInt8(node: Node, x: Ref): Ref {
  // In a model that is quantised throughout, the tensors around it are floats with grids.
  if (x.dtype === 'float32') return convolution(node, x);
  const fields = node.parameters(Tag.Convolution);
  const int8 = fields.table(Convolution.int8);
  const level = (slot: Int8, fallback = 0): number => int8?.byte(slot, fallback) ?? fallback;
  const isRelu6 = windowOf(node).flag(Window.relu6);
  const isRelu = isRelu6 || windowOf(node).flag(Window.relu);
  const { operands, scale } = int8Filter(node, fields, int8);
  const filter = filterOf(node, operands, 'bytes');
  return node.onPlanes(x, (planes) => {
    const sums = convolve(node, node.dequantized(planes, scale, level(Int8.zeroPoint)), filter);
    if (givesFloats(int8)) return isRelu ? node.clip(sums, 0, isRelu6 ? 6 : Infinity) : sums;
    const lowest = isRelu ? level(Int8.outputZeroPoint) : level(Int8.clampMin, -128);
    return node.quantized(node.clip(sums, lowest, level(Int8.clampMax, 127)), 1, 0);
  });
}

/** The levels span the tensor's own range, which need not hold 0. The scale and the zero point are vectors of one float. */
function dynamicQuant(node: Node, x: Ref): Ref[] {
  const [least, most] = (['min', 'max'] as const).map((operation) => node.reduce(x, undefined, operation));
  // MNN has no result for a tensor whose values are all the same.
  const range = node.where(node.equal(least, most), 1, node.sub(most, least));
  const zeroPoint = node.sub(node.roundAway(node.div(node.mul(least, -255), range)), 128);
  const exact = node.affine(x, node.div(255, range), zeroPoint);
  const parameters = [node.div(range, 255), zeroPoint].map((each) => node.reshape(each, [1]));
  return [toInt8(node, node.roundAway(node.clip(exact, -128, 127))), ...parameters];
}

/** TFLite's has a scale and a zero point. TensorFlow's takes the range of the results as inputs. */
function dequantize(node: Node, x: Ref, ...range: Ref[]): Ref {
  const fields = node.parameters(Tag.Dequantize);
  const levels = levelsOf(node, x);
  if (choose('source', fields.byte(Dequantize.source), ['tensorflow', 'tflite']) === 'tflite') {
    const grid = fields.table(Dequantize.grid) ?? invalidModel('its scale is missing');
    return node.mul(shift(node, levels, -grid.int(LiteGrid.zeroPoint)), grid.float(LiteGrid.scale));
  }
  if (isFloat(x.dtype) || range.length < 2) invalidModel('it needs integers, and the two ends of their range');
  const [lowest, highest] = rangeOf(x.dtype).map(Number);
  const [least, most] = range.map((end) => node.reshape(end, []));
  const mode = choose('mode', fields.byte(Dequantize.mode), ['min-combined', 'min-first', 'scaled']);
  if (mode === 'scaled') {
    const scale = node.div(most, highest);
    return node.mul(levels, lowest === 0 ? scale : node.max(node.div(least, lowest), scale));
  }
  const scale = node.div(node.sub(most, least), highest - lowest);
  const onGrid = node.where(node.equal(least, most), least, node.mul(node.roundAway(node.div(least, scale)), scale));
  return node.affine(shift(node, levels, -lowest), scale, mode === 'min-first' ? onGrid : least);
}

/** Operators that only move values, which so stay on their grid. */
const MOVING =
  /^(ConvertTensor|Flatten|Identity|Permute|Reshape|Slice|SliceTf|Squeeze|StridedSlice|Transpose|Unsqueeze)$/;
/** These hand their input's grid on as well. */
const KEEPING_GRID = /^(Interp|Padding|Pooling|ReLU6?)$/;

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

function limitsOf(grid: Table): number[] {
  return [grid.float(Grid.zero), grid.float(Grid.min, -128), grid.float(Grid.max, 127), grid.float(Grid.scale)];
}

function snapToGrid(node: Node, tensor: TaggedRef, isProduct = false): TaggedRef {
  const { ref, grid } = tensor;
  if (!grid || tensor.isOnGrid) return tensor;
  const [zero, lowest, highest, scale] = limitsOf(grid);
  const fitsBytes = scale > 0 && [zero, lowest, highest].every(isInt8Level);
  const onGrid = (real: Ref): TaggedRef => ({ ...tensor, ref: real, isOnGrid: true });
  if (fitsBytes && isProduct) {
    const clipped = node.clip(ref, (lowest - zero) * scale, (highest - zero) * scale);
    return onGrid(node.dequantized(node.quantized(clipped, scale, zero), scale, zero));
  }
  const levels = node.roundAway(node.clip(shift(node, node.mul(ref, 1 / scale), zero), lowest, highest));
  return onGrid(
    fitsBytes ? node.dequantized(toInt8(node, levels), scale, zero) : node.mul(shift(node, levels, -zero), scale),
  );
}

/**
 * A model that is quantised throughout keeps float operators and gives its tensors grids. MNN runs an operator in
 * int8 where it can and all its tensors have one; that equals the float operator between two roundings.
 */
export function withGrids(node: Node, translate: Translator): TaggedRef[] {
  const { inputs, description, op } = node;
  const inherited = MOVING.test(op.type) || KEEPING_GRID.test(op.type) ? inputs[0]?.grid : undefined;
  const grid = description?.table(Description.grid) ?? inherited;
  const isRounded =
    isInt8(grid) && inputs.every((input) => isInt8(input.grid) && input.ref.dtype === 'float32') && runsInInt8(node);
  const isOnGrid =
    MOVING.test(op.type) &&
    op.outputs.length === 1 &&
    inputs[0]?.isOnGrid &&
    `${grid && limitsOf(grid)}` === `${inherited && limitsOf(inherited)}`;
  const refs = inputs.map((input) => (isRounded ? snapToGrid(node, input) : input).ref);
  return [translate(node, ...refs)].flat().map((result) => {
    const { ref, layout } = 'ref' in result ? result : { ref: result, layout: node.layout };
    return isRounded && ref.dtype === 'float32'
      ? snapToGrid(node, { ref, layout, grid }, node.optional(Tag.Convolution) !== undefined)
      : { ref, layout, grid: inherited, isOnGrid };
  });
}

export const int8Translators: Translators = {
  ConvInt8: convInt8,
  DepthwiseConvInt8: convInt8,
  Dequantize: dequantize,
  DynamicQuant: dynamicQuant,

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
