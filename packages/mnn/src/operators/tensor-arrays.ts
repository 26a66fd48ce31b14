// TensorFlow's arrays and ONNX's sequences. An array is its elements stacked, and travels as the flow tensor.
// Whether one may grow is said only where it is made, so here any may.
import type { Ref } from '@tensel/graph';
import { FAR, stack } from '@tensel/graph/internal';
import type { Node, Split, Translators } from '../node.ts';
import { Tag, TensorArray } from '../slots.ts';
import { DataType, dtypeOf } from '../types.ts';

function partAndCount(node: Node, { x, axis, sizes }: Split, index?: Ref): Ref[] {
  return node.applyAll('part', [x, index, sizes], { axis });
}

function pick(node: Node, flow: Ref, indices: Ref, shape: number[]): Ref {
  return node.apply('gather', [flow, node.reshape(indices, shape)], { axis: 0 });
}

/** Where an element's axis lies in the stack. */
const inStack = (axis: number): number => (axis < 0 ? axis : axis + 1);

export const tensorArrayTranslators: Translators = {
  TensorArrayGather: (node, _handle, indices, flow) => pick(node, flow, indices, [-1]),
  TensorArrayScatter: (node, _handle, indices, values, flow) => node.storeSlices(flow, indices, values),
  TensorArrayWrite: (node, _handle, index, value, flow) => node.storeSlices(flow, index, node.unsqueeze(value, [0])),

  TensorArray(node, size) {
    const dtype = dtypeOf(node.parameters(Tag.TensorArray).int(TensorArray.dataType, DataType.float));
    const array = { ref: node.filled(0, dtype, node.pad(node.reshape(size, [1]), [0, 1])), layout: node.defaultLayout };
    return [array, array];
  },

  TensorArrayRead(node, _handle, index, flow) {
    const split = node.translation.splits.get(flow);
    return split ? partAndCount(node, split, index)[0] : pick(node, flow, index, []);
  },

  TensorArraySize(node, _handle, flow) {
    const split = node.translation.splits.get(flow);
    if (!split) return node.apply('shape', [flow], { end: 1, dtype: 'int32' });
    return node.reshape(node.cast(partAndCount(node, split)[1], 'int32'), [1]);
  },

  TensorArrayInsert(node, _handle, index, value, flow) {
    const array = node.cast(flow, value.dtype);
    const parts = [node.slice(array, [0], index), node.unsqueeze(value, [0]), node.slice(array, index, [FAR])];
    return node.apply('concat', parts, { axis: 0 });
  },

  TensorArraySplit(node, _handle, x, lengths) {
    const fields = node.parameters(Tag.TensorArray);
    const axis = fields.int(TensorArray.axis);
    const moved = node.moveAxis(x, axis, 0);
    const known = lengths.constant?.data as Int32Array | undefined;
    if (!fields.flag(TensorArray.keepDims, true) && (known?.every((size) => size === 1) ?? true)) return moved;
    const split = { x, axis, sizes: node.squeeze(lengths) };
    // Only equal parts fill so many times the largest.
    const counts = [partAndCount(node, split)[1], node.cast(node.reduce(lengths, undefined, 'max'), 'int64')];
    const flow = node.moveAxis(node.reshapeLeading(moved, 1, stack(node, counts, 0)), 1, inStack(axis));
    node.translation.splits.set(flow, split);
    return flow;
  },

  TensorArrayConcat(node, _handle, flow) {
    const fields = node.parameters(Tag.TensorArray);
    const axis = fields.int(TensorArray.axis);
    if (fields.flag(TensorArray.newAxis)) return node.moveAxis(flow, 0, axis);
    const split = node.translation.splits.get(flow);
    if (split?.axis === axis) return split.x;
    const moved = node.moveAxis(flow, inStack(axis), 1);
    return node.moveAxis(node.reshapeLeading(moved, 2, [-1]), 0, axis);
  },
};
