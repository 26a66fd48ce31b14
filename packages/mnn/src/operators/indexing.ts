// Operators that pick or place elements.
import type { AttributesOf, Ref } from '@tensel/graph';
import { binaryRowAt, unsupported } from '@tensel/ops/internal';
import type { Node, Tagged, Translator } from '../node.ts';
import { filled } from './constants.ts';

const FAR = 2 ** 31;

function slice(node: Node, x: Ref, given?: Ref): Ref[] {
  const { axis, slicePoints: points = [], sourceType } = node.parameters('Slice');
  const attributes = { axis, count: node.outputCount };
  if (sourceType === 'caffe' && points.length > 0) {
    const cuts = points.slice(0, node.outputCount - 1);
    return node.applyAll('cut', [x, [...cuts.map((cut, index) => cut - (cuts[index - 1] ?? 0)), -1]], attributes);
  }
  if (given || points.length > 1) return node.applyAll('cut', [x, given ?? points], attributes);
  // A single point is the size of a part to Torch, and the number of parts to TensorFlow.
  const size = sourceType === 'torch' ? points[0] : undefined;
  return node.applyAll('cut', [x], { ...attributes, size, parts: sourceType === 'tensorflow' ? points[0] : undefined });
}

function stridedSlice(node: Node, x: Ref, starts: Ref, ends: Ref, fourth?: Ref, fifth?: Ref): Ref {
  const { fromType, ...masks } = node.parameters('StridedSliceParam');
  const operands = [x, starts, ends, fourth, fifth];
  if (fromType !== 1) return node.apply('maskedSlice', operands, masks);
  if (Object.values(masks).some((mask) => mask !== 0)) unsupported('StridedSlice with both axes and masks');
  return node.apply('slice', operands);
}

function crop(node: Node, x: Ref, like: Ref): Ref {
  const { axis, offset = [0] } = node.parameters('Crop');
  return node.apply('sliceBySize', [x, offset, node.apply('shape', [like], { start: axis })], { axis });
}

function unpack(node: Node, x: Ref): Ref[] {
  const { axis } = node.parameters('Axis');
  const parts = node.applyAll('cut', [x], { axis, count: node.outputCount, size: 1 });
  return parts.map((part) => node.apply('squeeze', [part, [axis]]));
}

function gather(node: Node, x: Ref, indices?: Ref, axis?: Ref): Ref {
  if (!indices) unsupported('Gather from a table in another file');
  const stated = node.op.main.Axis;
  return node.apply('gather', [x, indices, stated ? undefined : axis], stated ?? { axis: 0 });
}

function gatherND(node: Node, x: Ref, indices: Ref): Ref {
  // The converter has added each batch's offset to its indices, so the batch axes are part of the first indexed one.
  const batchAxes = node.op.main.Axis?.axis ?? 0;
  const merged = node.apply('concat', [[-1], node.apply('shape', [x], { start: batchAxes + 1 })], { axis: 0 });
  return node.apply('gatherND', [batchAxes > 0 ? node.apply('reshape', [x, merged]) : x, indices]);
}

/** How a scatter combines values, from the number of a binary operation. A negative one replaces. */
function combiningOf(code: number): AttributesOf<'scatterND'>['operation'] {
  if (code < 0) return 'replace';
  const name = binaryRowAt(code, 'float32') ?? '';
  const operations = { add: 'sum', mul: 'product', larger: 'max', smaller: 'min' } as const;
  return operations[name as keyof typeof operations] ?? unsupported(`scattering with operation ${name || code}`);
}

function scatterNd(node: Node, indices: Ref, updates: Ref, shape: Ref, data?: Ref): Tagged {
  const operation = combiningOf(node.op.main.BinaryOp?.opType ?? -1);
  const target = data ? node.apply('expand', [data, shape]) : filled(node, 0, updates.dtype, shape);
  return { ref: node.apply('scatterND', [target, indices, updates], { operation }), layout: node.inputs[1].layout };
}

function scatterElements(node: Node, x: Ref, indices: Ref, updates: Ref, axis?: Ref): Ref {
  const operation = combiningOf(node.parameters('BinaryOp').opType);
  return node.apply('scatterElements', [x, indices, updates, axis], { axis: 0, operation });
}

function positionsAlong(node: Node, x: Ref, axis: number): Ref {
  return node.cast(node.apply('positions', [x], { axis }), 'int32');
}

/** For each element of the last two axes, its column less its row. */
function diagonalsOf(node: Node, x: Ref): Ref {
  return node.apply('sub', [positionsAlong(node, x, -1), positionsAlong(node, x, -2)]);
}

function matrixBandPart(node: Node, x: Ref, lower: Ref, upper: Ref): Ref {
  const above = diagonalsOf(node, x);
  const isWithin = (distance: Ref, bound: Ref): Ref =>
    node.apply('or', [node.apply('less', [bound, 0]), node.apply('lessEqual', [distance, bound])]);
  const isKept = node.apply('and', [isWithin(node.apply('neg', [above]), lower), isWithin(above, upper)]);
  return node.apply('where', [isKept, x, 0]);
}

function eyeLike(node: Node, x: Ref, diagonal?: Ref): Ref {
  const ones = node.cast(node.apply('equal', [diagonalsOf(node, x), diagonal ?? 0]), x.dtype);
  return node.apply('expand', [ones, node.apply('shape', [x])]);
}

function oneHot(node: Node, indices: Ref, depth: Ref, on: Ref, off: Ref): Ref {
  const isHot = node.apply('equal', [
    node.apply('unsqueeze', [node.cast(indices, 'int32'), [-1]]),
    node.apply('range', [0, depth, 1]),
  ]);
  const last = node.apply('where', [isHot, on, off]);
  return node.apply('moveAxis', [last], { from: -1, to: node.parameters('OneHotParam').axis });
}

function reverseSequence(node: Node, x: Ref, lengths: Ref): Ref {
  const { batchDim, seqDim } = node.parameters('ReverseSequenceParam');
  const move = (value: Ref, from: number, to: number): Ref => node.apply('moveAxis', [value], { from, to });
  const seqAfterMove = seqDim < batchDim ? seqDim + 1 : seqDim;
  const sequences = move(move(x, batchDim, 0), seqAfterMove, 1);
  const places = node.apply('reshape', [positionsAlong(node, sequences, 1), [-1]]);
  const ends = node.apply('reshape', [node.cast(lengths, 'int32'), [-1, 1]]);
  const mirrored = node.apply('sub', [node.apply('sub', [ends, 1]), places]);
  const sources = node.apply('where', [node.apply('less', [places, ends]), mirrored, places]);
  const reversed = node.apply('gatherND', [sequences, node.apply('unsqueeze', [sources, [-1]])], { batchAxes: 1 });
  return move(move(reversed, 1, seqAfterMove), 0, batchDim);
}

function unravelIndex(node: Node, indices: Ref, sizes: Ref): Ref {
  const strides = node.apply('scan', [sizes, [0]], { operation: 'product', exclusive: true, reverse: true });
  const column = (values: Ref): Ref => node.apply('reshape', [values, [-1, 1]]);
  const row = node.apply('reshape', [indices, [-1]]);
  return node.apply('fmod', [node.apply('div', [row, column(strides)]), column(sizes)]);
}

function where(node: Node, x: Ref): Ref {
  const coordinates = node.apply('nonZero', [node.apply('greater', [x, 0])]);
  return node.cast(node.apply('transpose', [coordinates]), 'int32');
}

function unique(node: Node, x: Ref): Ref[] {
  const flat = node.apply('reshape', [x, [-1]]);
  const [firsts, inverse, counts] = node.applyAll('unique', [flat], { sorted: true });
  const lists = node.outputCount > 2 ? [firsts, inverse, counts] : [inverse];
  return [node.apply('gather', [flat, firsts], { axis: 0 }), ...lists.map((list) => node.cast(list, 'int32'))];
}

export const indexingTranslators = {
  Crop: crop,
  EyeLike: eyeLike,
  Gather: gather,
  GatherElements: (node, x, indices, axis) => node.apply('gatherElements', [x, indices, axis], { axis: 0 }),
  GatherND: gatherND,
  GatherV2: gather,
  MatrixBandPart: matrixBandPart,
  OneHot: oneHot,
  Reverse: (node, x, axis) => node.apply('slice', [x, [-1], [-FAR], axis, [-1]]),
  ReverseSequence: reverseSequence,
  ScatterElements: scatterElements,
  ScatterNd: scatterNd,
  Slice: slice,
  SliceTf: (node, x, starts, sizes) => node.apply('sliceBySize', [x, starts, sizes]),
  StridedSlice: stridedSlice,
  Unique: unique,
  Unpack: unpack,
  UnravelIndex: unravelIndex,
  Where: where,
} satisfies Record<string, Translator>;
