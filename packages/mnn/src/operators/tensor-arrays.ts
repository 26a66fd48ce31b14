// TensorFlow's arrays and ONNX's sequences. An array is its elements stacked, and travels as the flow tensor.
import type { Ref } from '@tensel/graph';
import { unsupported } from '@tensel/ops/internal';
import { dtypeOf, type Node, type Tagged, type Translator } from '../node.ts';
import { filled } from './constants.ts';

function create(node: Node, size: Ref): Tagged[] {
  const shape = node.apply('pad', [node.apply('reshape', [size, [1]]), [0, 1]]);
  const ref = filled(node, 0, dtypeOf(node.parameters('TensorArray').dataType), shape);
  const array = { ref, layout: node.op.defaultLayout };
  return [array, array];
}

const pick = (node: Node, flow: Ref, indices: Ref, shape: number[]): Ref =>
  node.apply('gather', [flow, node.apply('reshape', [indices, shape])], { axis: 0 });

// Whether an array may grow is said only where it is made, so here any may.
const store = (node: Node, flow: Ref, indices: Ref, values: Ref): Ref =>
  node.apply('storeSlices', [flow, indices, values]);

function insert(node: Node, _handle: Ref, index: Ref, value: Ref, flow: Ref): Ref {
  const [before, after] = [
    [[0], index],
    [index, [2 ** 31]],
  ].map((bounds) => node.apply('slice', [flow, ...bounds]));
  const parts = [before, node.apply('unsqueeze', [value, [0]]), after].map((part) => node.cast(part, value.dtype));
  return node.apply('concat', parts, { axis: 0 });
}

function split(node: Node, _handle: Ref, x: Ref, lengths: Ref): Ref {
  const { axis, keepDims } = node.parameters('TensorArray');
  const sizes = [...new Set(lengths.constant?.data as Int32Array | undefined)];
  if (sizes.length !== 1) unsupported('TensorArraySplit into parts that may differ in size');
  const moved = node.apply('moveAxis', [x], { from: axis, to: 0 });
  if (!keepDims && sizes[0] === 1) return moved;
  const shape = node.apply('concat', [[-1, sizes[0]], node.apply('shape', [moved], { start: 1 })], { axis: 0 });
  return node.apply('moveAxis', [node.apply('reshape', [moved, shape])], { from: 1, to: axis < 0 ? axis : axis + 1 });
}

function join(node: Node, _handle: Ref, flow: Ref): Ref {
  const { axis, newAxis } = node.parameters('TensorArray');
  if (newAxis) return node.apply('moveAxis', [flow], { from: 0, to: axis });
  const moved = node.apply('moveAxis', [flow], { from: axis < 0 ? axis : axis + 1, to: 1 });
  const shape = node.apply('concat', [[-1], node.apply('shape', [moved], { start: 2 })], { axis: 0 });
  return node.apply('moveAxis', [node.apply('reshape', [moved, shape])], { from: 0, to: axis });
}

export const tensorArrayTranslators = {
  TensorArray: create,
  TensorArrayConcat: join,
  TensorArrayInsert: insert,
  TensorArraySplit: split,
  TensorArrayGather: (node, _handle, indices, flow) => pick(node, flow, indices, [-1]),
  TensorArrayRead: (node, _handle, index, flow) => pick(node, flow, index, []),
  TensorArrayScatter: (node, _handle, indices, values, flow) => store(node, flow, indices, values),
  TensorArraySize: (node, _handle, flow) => node.apply('shape', [flow], { end: 1, dtype: 'int32' }),
  TensorArrayWrite: (node, _handle, index, value, flow) =>
    store(node, flow, index, node.apply('unsqueeze', [value, [0]])),
} satisfies Record<string, Translator>;
