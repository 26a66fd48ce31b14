import type { Ref } from '@tensel/graph';
import type { Table } from '@tensel/graph/internal/flatbuffers';
import { sizeOf } from '@tensel/ops/internal';
import { countOf, type Partner, weightsAs } from '../filter.ts';
import type { Node, Translators } from '../node.ts';
import { rankOf } from '../ranks.ts';
import {
  BatchMatMul,
  Convolution,
  Convolution3D,
  Encoding,
  InnerProduct,
  MatMul,
  Tag,
  Window,
  Window3D,
} from '../slots.ts';
import { isInt8Level } from '../types.ts';
import { weightsOf } from '../weights.ts';
import { kernelOf, paddingIn, slidingOf, statedPadding, windowOf } from './window.ts';

function groupsOf(node: Node): number {
  const group = windowOf(node).int(Window.group, 1);
  return node.op.type.includes('Depthwise') ? windowOf(node).int(Window.outputCount) || group : Math.max(1, group);
}

/** The flag for ReLU6 follows that for ReLU. */
function activate(node: Node, x: Ref, window: Table, slotOfRelu: number): Ref {
  if (window.flag(slotOfRelu + 1)) return node.clip(x, 0, 6);
  return window.flag(slotOfRelu) ? node.positivePart(x) : x;
}

/** The weights and the bias as operands. Files leave `inputCount` at 0, so the number of weights has to tell. */
export function filterOf(
  node: Node,
  [weights, bias]: ReturnType<typeof weightsOf>,
  partner: Partner,
): (Ref | undefined)[] {
  const outputCount = windowOf(node).int(Window.outputCount);
  const groups = groupsOf(node);
  const groupInputs = countOf(weights) / (outputCount * sizeOf(kernelOf(node)));
  const channels = partner === 'transposed' ? [groupInputs * groups, outputCount / groups] : [outputCount, groupInputs];
  return [
    weightsAs(node, weights, [...channels, ...kernelOf(node)], partner),
    bias?.length ? node.floats(bias.subarray(0, outputCount), [outputCount]) : undefined,
  ];
}

function operandsOf(node: Node, [weights, bias]: Ref[], partner: Partner): (Ref | undefined)[] {
  if (!weights) return filterOf(node, weightsOf(node), partner);
  // The converter gives the data of a 1-D layer a fourth axis, but not its weights.
  const isDepthwise = node.op.type.includes('Depthwise');
  const filter = isDepthwise ? node.reshape(weights, [-1, 1, ...kernelOf(node)]) : node.fitRank(weights, [4]);
  return [filter, bias && node.reshape(bias, [-1])];
}

export function convolve(node: Node, planes: Ref, filter: (Ref | undefined)[]): Ref {
  return node.apply('conv', [planes, ...filter], { ...slidingOf(node), groups: groupsOf(node) });
}

export function convolution(node: Node, x: Ref, ...given: Ref[]): Ref {
  const encoding = node.parameters(Tag.Convolution).table(Convolution.encoding);
  let input = x;
  if (encoding?.flag(Encoding.hasScaleInt) && encoding.float(Encoding.scaleIn) === 0) {
    // The first int8 models quantised the input within the convolution.
    const scale = encoding.float(Encoding.quantScale);
    const [lowest, highest] = [encoding.int(Encoding.aMin), encoding.int(Encoding.aMax)];
    const levels = node.roundAway(node.clip(node.mul(x, scale), lowest, highest));
    input =
      isInt8Level(lowest) && isInt8Level(highest)
        ? node.dequantized(node.cast(levels, 'int8'), 1 / scale, 0)
        : node.div(levels, scale);
  }
  const filter = operandsOf(node, given, input !== x || node.inputs[0].grid ? 'bytes' : 'floats');
  return node.onPlanes(input, (planes) => activate(node, convolve(node, planes, filter), windowOf(node), Window.relu));
}

function deconvolution(node: Node, x: Ref, ...given: Ref[]): Ref {
  const window = windowOf(node);
  const sizes =
    window.flag(Window.hasOutputShape) &&
    (node.translation.isStatic ? node.describedSizes() : node.slice(given.pop(), [1], [3]));
  const filter = operandsOf(node, given, 'transposed');
  const attributes = { ...slidingOf(node), groups: groupsOf(node), outputPadding: window.ints(Window.outPads) };
  if (attributes.padding !== 'same-upper') attributes.padding = statedPadding(window);
  else if (!sizes) {
    // The result is `stride` times the input, and MNN centres it as if there were no dilation.
    const { strides, dilations } = attributes;
    const before = kernelOf(node).map((size, axis) => Math.trunc((size - strides[axis]) / 2));
    const after = kernelOf(node).map((size, axis) => (size - 1) * dilations[axis] + 1 - strides[axis] - before[axis]);
    attributes.padding = [...before, ...after];
    attributes.outputPadding = undefined;
  }
  return node.onPlanes(x, (planes) => {
    const result = sizes
      ? node.apply('convTransposeTo', [planes, ...filter, sizes], attributes)
      : node.apply('convTranspose', [planes, ...filter], attributes);
    return activate(node, result, window, Window.relu);
  });
}

/** `[batch, channels, taps, windows]` */
function unfold(node: Node, planes: Ref): Ref {
  const sliding = slidingOf(node);
  return node.apply('unfold', [planes, kernelOf(node), sliding.strides], sliding);
}

function matmul(node: Node, a: Ref, b: Ref, bias?: Ref): Ref {
  const batched = node.optional(Tag.BatchMatMul);
  const product = node.apply('matmul', [a, b], {
    transposeA: batched?.flag(BatchMatMul.transposeA) ?? node.parameters(Tag.MatMul).flag(MatMul.transposeA),
    transposeB: batched?.flag(BatchMatMul.transposeB) ?? node.parameters(Tag.MatMul).flag(MatMul.transposeB),
  });
  // MNN has no scalar product: two vectors give a vector.
  const result = rankOf(a) === 1 && rankOf(b) === 1 ? node.reshape(product, [1]) : product;
  return bias ? node.add(result, bias) : result;
}

export const convolutionTranslators: Translators = {
  BatchMatMul: matmul,
  MatMul: matmul,
  Convolution: convolution,
  ConvolutionDepthwise: convolution,
  Deconvolution: deconvolution,
  DeconvolutionDepthwise: deconvolution,
  Col2Im: (node, columns, sizes) =>
    node.apply('fold', [node.expand(columns, [1, 1, 1]), sizes, kernelOf(node)], slidingOf(node)),
  Im2Col: (node, x) => node.apply('flatten', [node.transpose(unfold(node, x), [1, 2, 0, 3])], { axis: 2 }),

  Convolution3D(node, x) {
    const fields = node.parameters(Tag.Convolution3D);
    const window = windowOf(node, Tag.Convolution3D);
    const weights = fields.floats(Convolution3D.weight);
    const bias = fields.floats(Convolution3D.bias);
    const kernel = window.ints(Window3D.kernels) ?? [];
    const pads = window.ints(Window3D.pads) ?? [0, 0, 0];
    const outputCount = window.int(Window3D.outputCount);
    const shape = [outputCount, (weights?.length ?? 0) / outputCount / sizeOf(kernel), ...kernel];
    return node.channelsFirst(x, (volume) => {
      const result = node.apply('conv', [volume, node.floats(weights, shape), bias && node.floats(bias)], {
        strides: window.ints(Window3D.strides),
        dilations: window.ints(Window3D.dilates),
        padding: paddingIn(window, Window3D.padMode, [...pads, ...pads].slice(0, 6)),
        groups: window.int(Window3D.group, 1),
      });
      return activate(node, result, window, Window3D.relu);
    });
  },

  Dilation2D(node, x) {
    const sizes = kernelOf(node);
    const stored = node.parameters(Tag.Convolution).floats(Convolution.weight);
    const weights = node.floats(stored, [windowOf(node).int(Window.outputCount), sizeOf(sizes), 1]);
    return node.onPlanes(x, (planes) => {
      const isInside = unfold(node, node.filled(1, 'float32', node.shape(planes)));
      const sums = node.where(isInside, node.add(unfold(node, planes), weights), -Infinity);
      // Only the shape of this pooling is used, so it never runs.
      const shape = node.shape(node.apply('maxPool', [planes], { ...slidingOf(node), sizes }));
      return node.reshape(node.reduce(sums, [2], 'max'), shape);
    });
  },

  InnerProduct(node, x) {
    const fields = node.parameters(Tag.InnerProduct);
    const outputCount = fields.int(InnerProduct.outputCount);
    const stored = fields.floats(InnerProduct.weight);
    const bias = fields.floats(InnerProduct.bias);
    const weights = node.floats(stored, [outputCount, (stored?.length ?? 0) / outputCount]);
    const product = node.apply('matmul', [node.apply('flatten', [x], { axis: 1 }), weights], { transposeB: true });
    return node.fitRank(bias ? node.add(product, node.floats(bias, [outputCount])) : product, node.rank(x));
  },
};
