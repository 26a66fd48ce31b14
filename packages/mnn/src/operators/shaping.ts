// Operators that change only how a tensor is seen, and those that make one from shapes.
import type { Operand, Ref } from '@tensel/graph';
import { invalidModel } from '@tensel/ops/internal';
import type { Node, Tagged, Translator } from '../node.ts';
import { constantOf, filled } from './constants.ts';

const counted =
  (name: 'rank' | 'size'): Translator =>
  (node, x) => ({
    ref: node.apply(name, [x], { dtype: 'int32' }),
    layout: node.op.defaultLayout,
  });

function shape(node: Node, x: Ref): Tagged {
  const layout = node.op.defaultLayout;
  const { hasStart, start, hasEnd, end } = node.op.main.ShapeParam ?? {};
  // To a model from TensorFlow, a packed tensor shows the shape that it had there.
  const isMoved = node.layout === 'NC4HW4' && layout === 'NHWC';
  const seen = isMoved ? node.apply('moveChannels', [node.apply('fitRank', [x, [4]])], { to: 'last' }) : x;
  const range = { start: hasStart ? start : undefined, end: hasEnd ? end : undefined };
  return { ref: node.apply('shape', [seen], { ...range, dtype: 'int32' }), layout };
}

function convertTensor(node: Node, x: Ref): Tagged {
  const { dest } = node.parameters('TensorConvertInfo');
  if ((node.layout === 'NHWC') === (dest === 'NHWC')) return { ref: x, layout: dest };
  return { ref: node.apply('moveChannels', [x], { to: dest === 'NHWC' ? 'last' : 'first' }), layout: dest };
}

function reshape(node: Node, x: Ref, given?: Ref): Ref {
  const { dims = [], dimType = 'NHWC' } = node.op.main.Reshape ?? {};
  // TensorFlow, known by the tag of the shape, means 0 when it says 0.
  const attributes = { zeroKeeps: node.inputs[1]?.layout !== 'NHWC' };
  if (node.layout !== 'NC4HW4' || dimType !== 'NHWC') return node.apply('reshape', [x, given ?? dims], attributes);
  // A given shape is in NHWC order, and a stored one in NCHW order.
  const moved = dims.length > 2 ? [...dims.toSpliced(1, 1), dims[1]] : dims;
  return node.channelsLast(x, (last) => node.apply('reshape', [last, given ?? moved], attributes));
}

function flatten(node: Node, x: Ref): Ref {
  const { axis, endAxis } = node.parameters('Flatten');
  if (endAxis === 0) return node.apply('flatten', [x], { axis });
  const after = endAxis === -1 ? [] : node.apply('shape', [x], { start: endAxis + 1 });
  const sizes = node.apply('concat', [node.apply('shape', [x], { end: axis }), [-1], after], { axis: 0 });
  return node.apply('reshape', [x, sizes]);
}

function broadcastTo(node: Node, x: Ref, sizes: Ref): Ref {
  // With an axis, shapes line up at their first axes.
  const aligned = node.op.main.Axis?.axis ? node.apply('fitRank', [x, node.apply('size', [sizes])]) : x;
  return node.apply('expand', [aligned, sizes]);
}

function padding(node: Node, x: Ref, amounts: Ref, value?: Ref): Ref {
  const pairs = node.apply('reshape', [amounts, [-1, 2]]);
  return node.apply('pad', [x, node.apply('transpose', [pairs]), value], { mode: node.op.main.PadParam?.mode });
}

function pack(node: Node, ...inputs: Ref[]): Ref {
  const { axis } = node.parameters('PackParam');
  const parts = inputs.map((x) => node.apply('unsqueeze', [x, [axis]]));
  return node.apply('concat', parts, { axis });
}

const movingBlocks =
  (name: 'depthToSpace' | 'spaceToDepth'): Translator =>
  (node, x) => {
    const { blockSize, mode } = node.parameters('DepthSpaceParam');
    return node.channelsFirst(x, (planes) => node.apply(name, [planes], { blockSize, channelsFirst: mode === 'CRD' }));
  };

const movingBatch =
  (name: 'batchToSpace' | 'spaceToBatch'): Translator =>
  (node, x, ...given) => {
    const { blockShape, padding: amounts } = node.op.main.SpaceBatch ?? {};
    const operands = given.length === 2 ? given : [constantOf(node, blockShape), constantOf(node, amounts)];
    return node.channelsLast(x, (last) => node.apply(name, [last, ...operands]));
  };

function axesOf(node: Node, given: Ref | undefined): Operand {
  const axes = node.op.main.SqueezeParam?.dims ?? given;
  return given?.constant?.data.length === 0 && axes === given ? undefined : axes;
}

function linSpace(node: Node, start: Ref, stop: Ref, count: Ref): Ref {
  const steps = node.cast(node.apply('max', [node.apply('sub', [count, 1]), 1]), 'float32');
  const step = node.apply('div', [node.apply('sub', [stop, start]), steps]);
  const places = node.cast(node.apply('range', [0, count, 1]), 'float32');
  return node.apply('add', [node.apply('mul', [places, step]), start]);
}

const identity: Translator = (node) => [...node.inputs];

export const shapingTranslators = {
  BatchToSpaceND: movingBatch('batchToSpace'),
  BroadcastTo: broadcastTo,
  Concat: (node, ...inputs) => node.apply('concat', inputs, { axis: node.op.main.Axis?.axis ?? 0 }),
  ConvertTensor: convertTensor,
  DepthToSpace: movingBlocks('depthToSpace'),
  Dropout: identity,
  ExpandDims: (node, x, axis) => node.apply('unsqueeze', [x, axis ?? [node.parameters('ExpandDims').axis]]),
  Fill: (node, sizes, value = invalidModel('input 1 is missing')) => ({
    ref: node.apply('expand', [node.apply('reshape', [value, []]), sizes]),
    layout: node.inputs[1].layout,
  }),
  Flatten: flatten,
  Identity: identity,
  LinSpace: linSpace,
  Pack: pack,
  Padding: padding,
  Permute: (node, x) => node.apply('transpose', [x, node.parameters('Permute').dims]),
  Range: (node, ...bounds) => node.apply('range', bounds),
  Rank: counted('rank'),
  Reshape: reshape,
  Shape: shape,
  Size: counted('size'),
  SpaceToBatchND: movingBatch('spaceToBatch'),
  SpaceToDepth: movingBlocks('spaceToDepth'),
  Squeeze: (node, x, axes) => node.apply('squeeze', [x, axesOf(node, axes)]),
  Tile: (node, x, repeats) => node.apply('tile', [x, repeats]),
  Transpose: (node, x, order) => node.apply('transpose', [x, order]),
  Unsqueeze: (node, x, axes) => node.apply('unsqueeze', [x, axesOf(node, axes) ?? []]),
  ZerosLike: (node, x) => filled(node, 0, x.dtype, node.apply('shape', [x])),
} satisfies Record<string, Translator>;
