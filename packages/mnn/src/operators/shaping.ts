// Operators that change only how a tensor is seen, and those that make one from shapes.
import type { Operand, Ref } from '@tensel/graph';
import { stack } from '@tensel/graph/internal';
import { choose } from '@tensel/graph/internal/flatbuffers';
import { forAxesOf } from '../lenience.ts';
import type { Node, Translator, Translators } from '../node.ts';
import { lengthOf, rankOf, withRank } from '../ranks.ts';
import {
  Convert,
  DepthSpace,
  ExpandDims,
  Flatten,
  Pack,
  Pad,
  Permute,
  Reshape,
  Shape,
  SpaceBatch,
  Squeeze,
  Tag,
} from '../slots.ts';
import { layoutIn } from '../types.ts';
import { constantOf } from './constants.ts';

const counted =
  (name: 'rank' | 'size'): Translator =>
  (node, x) => ({ ref: node.apply(name, [x], { dtype: 'int32' }), layout: node.defaultLayout });

const movingBlocks =
  (name: 'depthToSpace' | 'spaceToDepth'): Translator =>
  (node, x) => {
    const fields = node.parameters(Tag.DepthSpace);
    const blockSize = fields.int(DepthSpace.blockSize);
    const channelsFirst = choose('block mode', fields.byte(DepthSpace.mode), [false, true]);
    return node.channelsFirst(x, (planes) => node.apply(name, [planes], { blockSize, channelsFirst }));
  };

const movingBatch =
  (name: 'batchToSpace' | 'spaceToBatch'): Translator =>
  (node, x, ...given) => {
    const stored = (slot: SpaceBatch): Ref => constantOf(node, node.parameters(Tag.SpaceBatch).table(slot));
    const operands = given.length === 2 ? given : [SpaceBatch.blockShape, SpaceBatch.padding].map(stored);
    return node.channelsLast(x, (last) => node.apply(name, [last, ...operands]));
  };

/** An empty list counts as none. */
function axesOf(node: Node, given: Ref | undefined): Operand {
  const axes = node.optional(Tag.Squeeze)?.ints(Squeeze.axes) ?? given;
  return lengthOf(axes) === 0 ? undefined : axes;
}

const identity: Translator = (node) => [...node.inputs];

export const shapingTranslators: Translators = {
  BatchToSpaceND: movingBatch('batchToSpace'),
  SpaceToBatchND: movingBatch('spaceToBatch'),
  DepthToSpace: movingBlocks('depthToSpace'),
  SpaceToDepth: movingBlocks('spaceToDepth'),
  Dropout: identity,
  Identity: identity,
  Rank: counted('rank'),
  Size: counted('size'),
  Range: (node, ...inputs) => node.range(...inputs),
  Tile: (node, x, repeats) => node.tile(x, forAxesOf(node, x, repeats)),
  Transpose: (node, ...inputs) => node.transpose(...inputs),
  Permute: (node, x) => node.transpose(x, forAxesOf(node, x, node.parameters(Tag.Permute).ints(Permute.dims))),
  Squeeze: (node, x, axes) => node.squeeze(x, axesOf(node, axes)),
  Unsqueeze: (node, x, axes) => node.unsqueeze(x, axesOf(node, axes) ?? []),
  ExpandDims: (node, x, axis) => node.unsqueeze(x, axis ?? [node.parameters(Tag.ExpandDims).int(ExpandDims.axis)]),
  ZerosLike: (node, x) => node.filled(0, x.dtype, node.shape(x)),
  Fill: (node, sizes, value) => ({ ref: node.expand(node.reshape(value, []), sizes), layout: node.inputs[1].layout }),
  // With an axis, shapes line up at their first axes.
  BroadcastTo: (node, x, sizes) => node.expand(node.optionalAxis() ? node.fitRank(x, node.size(sizes)) : x, sizes),

  /** The parts take the first one's rank, with or without last axes of size 1. */
  Concat(node, ...inputs) {
    const rank = node.max(node.rank(inputs[0]), 1);
    const parts = inputs.map((part) => node.fitRank(part, rank));
    return withRank(node.apply('concat', parts, { axis: node.optionalAxis() ?? 0 }), Math.max(rankOf(inputs[0]), 1));
  },

  ConvertTensor(node, x) {
    const layout = layoutIn(node.parameters(Tag.Convert), Convert.dest);
    const isLast = layout === 'NHWC';
    return { ref: (node.layout === 'NHWC') === isLast ? x : node.moveChannels(x, isLast ? 'last' : 'first'), layout };
  },

  Flatten(node, x) {
    const fields = node.parameters(Tag.Flatten);
    const axis = fields.int(Flatten.axis);
    const endAxis = fields.int(Flatten.endAxis);
    if (endAxis === 0) return node.apply('flatten', [x], { axis });
    const after = endAxis === -1 ? [] : node.apply('shape', [x], { start: endAxis + 1 });
    return node.reshape(x, node.apply('concat', [node.apply('shape', [x], { end: axis }), [-1], after], { axis: 0 }));
  },

  LinSpace(node, start, stop, count) {
    const step = node.div(node.sub(stop, start), node.cast(node.max(node.sub(count, 1), 1), 'float32'));
    return node.add(node.mul(node.cast(node.range(0, count, 1), 'float32'), step), start);
  },

  Pack(node, first, ...others) {
    const parts = [first, ...others.map((part) => node.reshape(part, node.shape(first)))];
    return stack(node, parts, node.parameters(Tag.Pack).int(Pack.axis));
  },

  Padding(node, x, amounts, value) {
    const code = node.optional(Tag.Pad)?.byte(Pad.mode) ?? 0;
    const mode = choose('padding mode', code, ['constant', 'reflect', 'symmetric', 'edge']);
    return node.apply('pad', [x, node.transpose(node.reshape(forAxesOf(node, x, amounts, 2), [-1, 2])), value], {
      mode,
    });
  },

  Reshape(node, x, given) {
    const fields = node.optional(Tag.Reshape);
    const dims = fields?.ints(Reshape.dims) ?? [];
    // TensorFlow, known by the tag of the shape, means 0 when it says 0.
    const reshape = (value: Ref, stored: Operand): Ref =>
      node.apply('reshape', [value, given ?? stored], {
        zeroKeeps: node.inputs[1]?.layout !== 'NHWC',
        infersZero: true,
      });
    if (node.layout !== 'NC4HW4' || (fields && layoutIn(fields, Reshape.layout) !== 'NHWC')) return reshape(x, dims);
    // A given shape is in NHWC order, and a stored one in NCHW order.
    return node.channelsLast(x, (last) => reshape(last, dims.length > 2 ? [...dims.toSpliced(1, 1), dims[1]] : dims));
  },

  Shape(node, x) {
    const fields = node.optional(Tag.Shape);
    const layout = node.defaultLayout;
    // To a model from TensorFlow, a packed tensor shows the shape that it had there.
    const seen = node.layout === 'NC4HW4' && layout === 'NHWC' ? node.moveChannels(node.fitRank(x, [4]), 'last') : x;
    const start = fields?.flag(Shape.hasStart) ? fields.int(Shape.start) : undefined;
    const end = fields?.flag(Shape.hasEnd) ? fields.int(Shape.end) : undefined;
    return { ref: node.apply('shape', [seen], { start, end, dtype: 'int32' }), layout };
  },
};
