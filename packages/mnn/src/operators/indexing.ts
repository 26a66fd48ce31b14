// Operators that pick or place elements.
import type { AttributesOf, Ref } from '@tensel/graph';
import { diagonalsOf, FAR, oneHot, reverseSequences } from '@tensel/graph/internal';
import { choose } from '@tensel/graph/internal/flatbuffers';
import { binaryOperationOf, unsupported } from '@tensel/ops/internal';
import type { Node, Translators } from '../node.ts';
import { Binary, Crop, OneHot, ReverseSequence, Slice, StridedSlice, Tag } from '../slots.ts';

function gather(node: Node, x: Ref, indices?: Ref, given?: Ref): Ref {
  if (!indices) unsupported('Gather from a table in another file');
  const axis = node.optionalAxis();
  return node.apply('gather', [x, indices, axis === undefined ? given : undefined], { axis: axis ?? 0 });
}

/** How a scatter combines values, from the number of a binary operation. A negative one replaces. */
function combiningOf(code: number): AttributesOf<'scatterND'>['operation'] {
  if (code < 0) return 'replace';
  const name = binaryOperationOf(code) ?? code;
  const operations = { ADD: 'sum', MUL: 'product', MAXIMUM: 'max', MINIMUM: 'min' } as const;
  return operations[name as keyof typeof operations] ?? unsupported(`scattering with operation ${name}`);
}

export const indexingTranslators: Translators = {
  Gather: gather,
  GatherV2: gather,
  GatherElements: (node, ...inputs) => node.apply('gatherElements', inputs, { axis: 0 }),
  Reverse: (node, x, axis) => node.slice(x, [-1], [-FAR], axis, [-1]),
  SliceTf: (node, ...inputs) => node.sliceBySize(...inputs),
  Where: (node, x) => node.cast(node.transpose(node.nonZero(node.greater(x, 0))), 'int32'),

  Crop(node, x, like) {
    const fields = node.parameters(Tag.Crop);
    const axis = fields.int(Crop.axis, 2);
    const sizes = node.apply('shape', [like], { start: axis });
    return node.apply('sliceBySize', [x, fields.ints(Crop.offset) ?? [0], sizes], { axis });
  },

  EyeLike(node, x, diagonal) {
    return node.expand(node.cast(node.equal(diagonalsOf(node, x, 'int32'), diagonal ?? 0), x.dtype), node.shape(x));
  },

  GatherND(node, x, indices) {
    // The converter has added each batch's offset to its indices, so the batch axes are part of the first indexed one.
    const batchAxes = node.optionalAxis() ?? 0;
    return node.gatherND(batchAxes > 0 ? node.reshapeLeading(x, batchAxes + 1, [-1]) : x, indices);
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

  ScatterElements(node, ...inputs) {
    const operation = combiningOf(node.parameters(Tag.Binary).int(Binary.opType));
    return node.apply('scatterElements', inputs, { axis: 0, operation });
  },

  ScatterNd(node, indices, updates, shape, data) {
    const operation = combiningOf(node.optional(Tag.Binary)?.int(Binary.opType) ?? -1);
    const target = data ? node.expand(data, shape) : node.filled(0, updates.dtype, shape);
    return { ref: node.apply('scatterND', [target, indices, updates], { operation }), layout: node.inputs[1].layout };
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

  StridedSlice(node, ...inputs) {
    const fields = node.parameters(Tag.StridedSlice);
    const masks = {
      beginMask: fields.int(StridedSlice.beginMask),
      endMask: fields.int(StridedSlice.endMask),
      ellipsisMask: fields.int(StridedSlice.ellipsisMask),
      newAxisMask: fields.int(StridedSlice.newAxisMask),
      shrinkMask: fields.int(StridedSlice.shrinkMask),
    };
    if (fields.int(StridedSlice.fromType) !== 1) return node.apply('maskedSlice', inputs, masks);
    if (Object.values(masks).some(Boolean)) unsupported('StridedSlice with both axes and masks');
    return node.slice(...inputs);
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
};
