// TensorFlow's arrays, which its loops fill. An array is its elements stacked, and travels as the flow tensor.
import type { Ref } from '@tensel/graph';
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

export const tensorArrayTranslators = {
  TensorArray: create,
  TensorArrayGather: (node, _handle, indices, flow) => pick(node, flow, indices, [-1]),
  TensorArrayRead: (node, _handle, index, flow) => pick(node, flow, index, []),
  TensorArrayScatter: (node, _handle, indices, values, flow) => store(node, flow, indices, values),
  TensorArraySize: (node, _handle, flow) => node.apply('shape', [flow], { end: 1, dtype: 'int32' }),
  TensorArrayWrite: (node, _handle, index, value, flow) =>
    store(node, flow, index, node.apply('unsqueeze', [value, [0]])),
} satisfies Record<string, Translator>;
