// Operators that pick elements by their places or values.
import type { Operand, Ref } from '@tensel/graph';
import { diagonalsOf, FAR, oneHot, reverseSequences } from '@tensel/graph/internal';
import { choose } from '@tensel/graph/internal/flatbuffers';
import { unsupported } from '@tensel/ops/internal';
import { asLongAs, firstOf, forAxesOf } from '../lenience.ts';
import type { Node, Translators } from '../node.ts';
import { rankOf } from '../ranks.ts';
import { Crop, OneHot, ReverseSequence, Slice, StridedSlice, Tag } from '../slots.ts';

/** Of a slice that lists its axes: the starts, but for the last ones, whose axes the tensor lacks. */
function onAxesOf(node: Node, x: Ref, starts: Ref, axes: Ref): Operand {
  const known = axes.constant?.data as Int32Array | undefined;
  if (known?.every((axis) => axis <= 0 || axis < rankOf(x))) return starts;
  const isThere = node.less(node.cast(asLongAs(node, starts, axes), 'int64'), node.rank(x));
  return firstOf(node, starts, node.reduce(node.cast(isThere, 'int64'), undefined, 'sum'));
}

export const indexingTranslators: Translators = {
  Reverse: (node, x, axis) => node.slice(x, [-1], [-FAR], axis, [-1]),
  SliceTf: (node, ...inputs) => node.sliceBySize(...inputs),

  Crop(node, x, like) {
    const fields = node.parameters(Tag.Crop);
    const axis = fields.int(Crop.axis, 2);
    const sizes = node.apply('shape', [like], { start: axis });
    return node.apply('sliceBySize', [x, fields.ints(Crop.offset) ?? [0], sizes], { axis });
  },

  EyeLike(node, x, diagonal) {
    return node.expand(node.cast(node.equal(diagonalsOf(node, x, 'int32'), diagonal ?? 0), x.dtype), node.shape(x));
  },

  MatrixBandPart(node, x, lower, upper) {
    const above = diagonalsOf(node, x, 'int32');
    const isWithin = (distance: Ref, bound: Ref): Ref => node.or(node.less(bound, 0), node.lessEqual(distance, bound));
    return node.where(node.and(isWithin(node.neg(above), lower), isWithin(above, upper)), x, 0);
  },

  OneHot(node, indices, depth, on, off) {
    return oneHot(
      node,
      [node.cast(indices, 'int32'), depth, off, on],
      node.parameters(Tag.OneHot).int(OneHot.axis, -1),
    );
  },

  ReverseSequence(node, x, lengths) {
    const fields = node.parameters(Tag.ReverseSequence);
    const ends = node.cast(lengths, 'int32');
    return reverseSequences(node, x, ends, fields.int(ReverseSequence.batchDim), fields.int(ReverseSequence.seqDim));
  },

  /** The values that the second tensor lacks, and their places. */
  SetDiff1D(node, x, others) {
    const [values, removed] = [x, others].map((each) => node.reshape(each, [-1]));
    const [firsts, groups] = node.applyAll('unique', [node.apply('concat', [removed, values], { axis: 0 })]);
    const count = node.shape(removed);
    const firstPlaces = node.apply('gather', [firsts, node.slice(groups, count, [FAR])], { axis: 0 });
    const places = node.reshape(node.nonZero(node.greaterEqual(firstPlaces, count)), [-1]);
    return [node.apply('gather', [values, places], { axis: 0 }), node.cast(places, 'int32')];
  },

  Slice(node, x, given) {
    const fields = node.parameters(Tag.Slice);
    const points = fields.ints(Slice.points) ?? [];
    const source = choose('source', fields.byte(Slice.source), ['caffe', 'tensorflow', 'tflite', 'onnx', 'torch']);
    const attributes = { axis: fields.int(Slice.axis), count: node.op.outputs.length };
    if (source === 'caffe' && points.length > 0) {
      const sizes = points.slice(0, attributes.count - 1).map((cut, index) => cut - (points[index - 1] ?? 0));
      return node.applyAll('cut', [x, [...sizes, -1]], attributes);
    }
    if (given || points.length > 1) return node.applyAll('cut', [x, given ?? points], attributes);
    // A single point is the size of a part to Torch, and the number of parts to TensorFlow.
    const size = source === 'torch' ? points[0] : undefined;
    return node.applyAll('cut', [x], { ...attributes, size, parts: source === 'tensorflow' ? points[0] : undefined });
  },

  StridedSlice(node, x, given, ...rest) {
    const fields = node.parameters(Tag.StridedSlice);
    const masks = {
      beginMask: fields.int(StridedSlice.beginMask),
      endMask: fields.int(StridedSlice.endMask),
      ellipsisMask: fields.int(StridedSlice.ellipsisMask),
      newAxisMask: fields.int(StridedSlice.newAxisMask),
      shrinkMask: fields.int(StridedSlice.shrinkMask),
    };
    if (fields.int(StridedSlice.fromType) !== 1) {
      const [ends, steps, update] = rest;
      const starts = masks.ellipsisMask || masks.newAxisMask ? given : forAxesOf(node, x, given);
      const bounds = [ends, steps].map((list) => asLongAs(node, starts, list));
      return node.apply('maskedSlice', [x, starts, ...bounds, update], masks);
    }
    if (Object.values(masks).some(Boolean)) unsupported('StridedSlice with both axes and masks');
    const [, axes] = rest;
    const starts = axes ? onAxesOf(node, x, given, axes) : forAxesOf(node, x, given);
    return node.slice(x, starts, ...rest.map((list) => asLongAs(node, starts, list)));
  },

  Unique(node, x) {
    const flat = node.reshape(x, [-1]);
    const results = node.applyAll('unique', [flat], { sorted: true });
    const lists = node.op.outputs.length > 2 ? results : [results[1]];
    return [node.apply('gather', [flat, results[0]], { axis: 0 }), ...lists.map((list) => node.cast(list, 'int32'))];
  },

  Unpack(node, x) {
    const axis = node.axis();
    const parts = node.applyAll('cut', [x], { axis, count: node.op.outputs.length, size: 1 });
    return parts.map((part) => node.squeeze(part, [axis]));
  },

  UnravelIndex(node, indices, sizes) {
    const column = node.reshape(sizes, [-1, 1]);
    const strides = node.apply('scan', [column, [0]], { operation: 'product', exclusive: true, reverse: true });
    return node.fmod(node.div(node.reshape(indices, [-1]), strides), column);
  },

  Where(node, x) {
    const rows = node.cast(node.transpose(node.nonZero(node.greater(x, 0))), 'int32');
    if (node.optional(Tag.Extra)) return rows;
    // In old files the result has a row for every element, and MNN leaves the spare ones unwritten.
    const spare = node.sub(node.size(x), node.apply('shape', [rows], { end: 1 }));
    return node.pad(rows, node.pad(spare, [1, 0]), undefined, [0]);
  },
};
