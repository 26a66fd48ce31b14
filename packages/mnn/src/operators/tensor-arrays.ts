// TensorFlow's arrays and ONNX's sequences. An array is its elements stacked, and travels as the flow tensor.
// Whether one may grow is said only where it is made, so here any may.
import { FAR } from '@tensel/graph/internal';
import { unsupported } from '@tensel/ops/internal';
import type { Translator, Translators } from '../node.ts';
import { Tag, TensorArray } from '../slots.ts';
import { DataType, dtypeOf } from '../types.ts';

const picking =
  (shape: number[]): Translator =>
  (node, _handle, indices, flow) =>
    node.apply('gather', [flow, node.reshape(indices, shape)], { axis: 0 });

/** Where an element's axis lies in the stack. */
const inStack = (axis: number): number => (axis < 0 ? axis : axis + 1);

export const tensorArrayTranslators: Translators = {
  TensorArrayGather: picking([-1]),
  TensorArrayRead: picking([]),
  TensorArraySize: (node, _handle, flow) => node.apply('shape', [flow], { end: 1, dtype: 'int32' }),
  TensorArrayScatter: (node, _handle, indices, values, flow) => node.storeSlices(flow, indices, values),
  TensorArrayWrite: (node, _handle, index, value, flow) => node.storeSlices(flow, index, node.unsqueeze(value, [0])),

  TensorArray(node, size) {
    const dtype = dtypeOf(node.parameters(Tag.TensorArray).int(TensorArray.dataType, DataType.float));
    const array = { ref: node.filled(0, dtype, node.pad(node.reshape(size, [1]), [0, 1])), layout: node.defaultLayout };
    return [array, array];
  },

  TensorArrayInsert(node, _handle, index, value, flow) {
    const array = node.cast(flow, value.dtype);
    const parts = [node.slice(array, [0], index), node.unsqueeze(value, [0]), node.slice(array, index, [FAR])];
    return node.apply('concat', parts, { axis: 0 });
  },

  TensorArraySplit(node, _handle, x, lengths) {
    const fields = node.parameters(Tag.TensorArray);
    const axis = fields.int(TensorArray.axis);
    const sizes = [...new Set(lengths.constant?.data as Int32Array | undefined)];
    if (sizes.length !== 1) unsupported('TensorArraySplit into parts that may differ in size');
    const moved = node.moveAxis(x, axis, 0);
    if (!fields.flag(TensorArray.keepDims, true) && sizes[0] === 1) return moved;
    return node.moveAxis(node.reshapeLeading(moved, 1, [-1, sizes[0]]), 1, inStack(axis));
  },

  TensorArrayConcat(node, _handle, flow) {
    const fields = node.parameters(Tag.TensorArray);
    const axis = fields.int(TensorArray.axis);
    if (fields.flag(TensorArray.newAxis)) return node.moveAxis(flow, 0, axis);
    const moved = node.moveAxis(flow, inStack(axis), 1);
    return node.moveAxis(node.reshapeLeading(moved, 2, [-1]), 0, axis);
  },
};
