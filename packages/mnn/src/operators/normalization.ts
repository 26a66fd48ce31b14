import type { Ref } from '@tensel/graph';
import { moments } from '@tensel/graph/internal';
import { floatsIn, type Table } from '@tensel/graph/internal/flatbuffers';
import { indicesTo, unsupported } from '@tensel/ops/internal';
import type { Node, Translators } from '../node.ts';
import { BatchNorm, GroupNorm, LayerNorm, Lrn, Moments, Normalize, Scale, Tag } from '../slots.ts';

function batchNorm(node: Node, x: Ref, parameters: (Float32Array | undefined)[], epsilon: number): Ref {
  const operands = parameters.map((values) => node.floats(values));
  return node.channelsFirst(x, (planes) => node.apply('batchNorm', [planes, ...operands], { epsilon }));
}

/** A norm's scale and shift, or neither. */
function affineOf(node: Node, fields: Table, slots: typeof LayerNorm | typeof GroupNorm): Ref[] {
  const inline = [fields.floats(slots.gamma), fields.floats(slots.beta)];
  const external = node.translation.store.parts(fields, slots.external)?.map(floatsIn);
  return (external ?? (inline.every(Boolean) ? inline : [])).map((values) => node.floats(values));
}

function layerNorm(node: Node, x: Ref): Ref {
  const fields = node.parameters(Tag.LayerNorm);
  const affine = affineOf(node, fields, LayerNorm);
  const normalize = (rows: Ref, operands: Ref[], axis = -1): Ref =>
    node.apply('layerNorm', [rows, ...operands], {
      axis,
      epsilon: fields.float(LayerNorm.epsilon),
      centred: !fields.flag(LayerNorm.useRmsNorm),
    });
  const group = fields.int(LayerNorm.group);
  if (group > 1) {
    const groups = node.apply('reshape', [x, [0, group, -1]], { zeroKeeps: true });
    return node.reshape(normalize(groups, affine), node.shape(x));
  }
  if (node.layout === 'NC4HW4' || node.defaultLayout === 'NC4HW4') {
    return node.channelsLast(x, (last) => normalize(last, affine));
  }

  // The axes are taken to be neighbours, so only their number and the last of them count.
  const axes = fields.ints(LayerNorm.axis) ?? [];
  const count = Math.max(1, axes.length);
  const last = node.translation.isStatic ? -1 : (axes.at(-1) ?? -1);
  const rotate = (value: Ref, from: number, to: number): Ref =>
    last === -1 ? value : indicesTo(count).reduce((moved) => node.moveAxis(moved, from, to), value);
  const rows = rotate(x, last - count + 1, -1);
  const shaped = (values: Ref): Ref => node.reshape(values, node.apply('shape', [rows], { start: -count }));
  return rotate(normalize(rows, count > 1 ? affine.map(shaped) : affine, -count), -1, last - count + 1);
}

export const normalizationTranslators: Translators = {
  Softmax: (node, x) => node.apply('softmax', [x], { axis: node.axis() }),

  BatchNorm(node, x) {
    const fields = node.parameters(Tag.BatchNorm);
    const slots = [BatchNorm.slope, BatchNorm.bias, BatchNorm.mean, BatchNorm.variance];
    const parameters = slots.map((slot) => fields.floats(slot));
    return batchNorm(node, x, parameters, fields.float(BatchNorm.epsilon, 0.001));
  },

  CosineSimilarity(node, a, b, axis) {
    const dot = (x: Ref, y: Ref): Ref => node.reduce(node.mul(x, y), axis, 'sum');
    return node.div(dot(a, b), node.sqrt(node.add(node.mul(dot(a, a), dot(b, b)), 1e-8)));
  },

  InstanceNorm(node, x, mean, variance) {
    const fields = node.parameters(Tag.BatchNorm);
    const [scales, shifts] = [BatchNorm.slope, BatchNorm.bias].map((slot) =>
      node.floats(fields.floats(slot), [fields.int(BatchNorm.channels), 1, 1]),
    );
    const factor = node.mul(node.rsqrt(node.add(variance, fields.float(BatchNorm.epsilon, 0.001))), scales);
    return node.add(node.mul(node.sub(x, mean), factor), shifts);
  },

  /** The second input, `[batch, channels]`, is added first: diffusion models give their time step so. */
  GroupNorm(node, x, addend) {
    const fields = node.parameters(Tag.GroupNorm);
    const sum = addend ? node.add(x, node.apply('alignWith', [addend, x], { axis: 0 })) : x;
    const result = node.apply('groupNorm', [sum, ...affineOf(node, fields, GroupNorm)], {
      epsilon: fields.float(GroupNorm.epsilon),
      groups: fields.int(GroupNorm.group, 1),
    });
    return fields.int(GroupNorm.hasSwish) ? node.mul(result, node.sigmoid(result)) : result;
  },

  /** With a residual, the results are the sum and its norm. */
  LayerNorm(node, x, residual) {
    if (!residual) return layerNorm(node, x);
    if (node.op.outputs.length !== 2) unsupported('LayerNorm with a residual input and no output for the sum');
    const sum = node.add(x, residual);
    return [sum, layerNorm(node, sum)];
  },

  LRN(node, x) {
    const fields = node.parameters(Tag.Lrn);
    const size = fields.int(Lrn.localSize);
    // With an axis of size 1 in the place of the channels, a window can slide along them too.
    const sizes = fields.int(Lrn.regionType) === 0 ? [size, 1, 1] : [1, size, size];
    const padding = [...sizes.map((each) => each >> 1), ...sizes.map((each) => (each - 1) >> 1)];
    return node.onPlanes(x, (planes) => {
      const squares = node.unsqueeze(node.square(planes), [1]);
      const means = node.squeeze(node.apply('averagePool', [squares], { sizes, padding, countPadding: true }), [1]);
      const base = node.add(node.mul(means, fields.float(Lrn.alpha)), fields.float(Lrn.bias, 1));
      return node.mul(planes, node.pow(base, -fields.float(Lrn.beta)));
    });
  },

  Moments(node, x) {
    const fields = node.parameters(Tag.Moments);
    return moments(node, x, fields.ints(Moments.axes), fields.flag(Moments.keepDims, true));
  },

  Normalize(node, x) {
    const fields = node.parameters(Tag.Normalize);
    const scales = node.reshape(node.floats(fields.floats(Normalize.scale)), [-1, 1, 1]);
    return node.onPlanes(x, (planes) => {
      const sums = node.reduce(node.square(planes), fields.int(Normalize.acrossSpatial) ? [1, 2, 3] : [1], 'sum', true);
      return node.mul(node.mul(planes, node.rsqrt(node.add(sums, fields.float(Normalize.eps)))), scales);
    });
  },

  /** As a batch norm, it folds into the convolution before it. */
  Scale(node, x) {
    const fields = node.parameters(Tag.Scale);
    const external = node.translation.store.parts(fields, Scale.external)?.map(floatsIn);
    const [scales, bias] = external ?? [fields.floats(Scale.scale), fields.floats(Scale.bias)];
    const zeros = scales?.map(() => 0);
    const ones = scales?.map(() => 1);
    return batchNorm(node, x, [scales, bias?.length ? bias : zeros, zeros, ones], 0);
  },
};
