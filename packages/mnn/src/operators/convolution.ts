import type { Operand, Ref } from '@tensel/graph';
import { invalidModel, sizeOf } from '@tensel/ops/internal';
import { type Node, rankOf, type Translator } from '../node.ts';
import type { ParametersOf } from '../parameters.ts';
import { typeOf } from '../schema.ts';
import { weightsOf } from '../weights.ts';
import { filled } from './constants.ts';

type Common = NonNullable<ParametersOf<'Convolution2D'>['common']>;

interface Sliding {
  strides: number[];
  dilations: number[];
  padding: readonly number[] | 'same-upper';
}

export function commonOf(node: Node): Common {
  return node.parameters('Convolution2D').common ?? invalidModel('its window is missing');
}

function statedPadding({ pads = [], padY, padX }: Common): number[] {
  const [top = padY, left = padX, bottom = top, right = left] = pads;
  return [top, left, bottom, right];
}

function slidingOf(common: Common): Sliding {
  const { padMode, strideY, strideX, dilateY, dilateX } = common;
  const padding = { CAFFE: statedPadding(common), VALID: [0, 0, 0, 0], SAME: 'same-upper' as const }[padMode];
  return { strides: [strideY, strideX], dilations: [dilateY, dilateX], padding };
}

function groupsOf(node: Node): number {
  const { group, outputCount } = commonOf(node);
  return typeOf(node.op).includes('Depthwise') ? outputCount || group : Math.max(1, group);
}

function activate(node: Node, x: Ref, { relu, relu6 }: Pick<Common, 'relu' | 'relu6'>): Ref {
  if (relu6) return node.apply('clip', [x, 0, 6]);
  return relu ? node.apply('positivePart', [x]) : x;
}

/** The weights and the bias as operands. Files leave `inputCount` at 0, so the number of weights has to tell. */
export function filterOf(node: Node, [weights, bias]: (Float32Array | undefined)[]): (Ref | undefined)[] {
  const { outputCount, kernelY, kernelX } = commonOf(node);
  const groups = groupsOf(node);
  const groupInputs = (weights?.length ?? 0) / (outputCount * kernelY * kernelX);
  const channels = typeOf(node.op).startsWith('Deconvolution')
    ? [groupInputs * groups, outputCount / groups]
    : [outputCount, groupInputs];
  return [
    node.floats(weights, [...channels, kernelY, kernelX]),
    bias?.length ? node.floats(bias.subarray(0, outputCount), [outputCount]) : undefined,
  ];
}

function operandsOf(node: Node, [weights, bias]: Ref[]): (Ref | undefined)[] {
  if (!weights) return filterOf(node, weightsOf(node.parameters('Convolution2D'), node.translation.store));
  if (!typeOf(node.op).includes('Depthwise')) return [weights, bias];
  const { kernelY, kernelX } = commonOf(node);
  return [node.apply('reshape', [weights, [-1, 1, kernelY, kernelX]]), bias];
}

export function convolve(node: Node, planes: Ref, filter: (Ref | undefined)[]): Ref {
  return node.apply('conv', [planes, ...filter], { ...slidingOf(commonOf(node)), groups: groupsOf(node) });
}

export function convolution(node: Node, x: Ref, ...given: Ref[]): Ref {
  const { quanParameter: encoding } = node.parameters('Convolution2D');
  const filter = operandsOf(node, given);
  let input = x;
  if (encoding?.hasScaleInt && encoding.scaleIn === 0) {
    // The first int8 models quantised the input within the convolution.
    const { quantScale, aMin, aMax } = encoding;
    const levels = node.apply('clip', [node.apply('mul', [x, quantScale]), aMin, aMax]);
    input = node.apply('div', [node.apply('roundAway', [levels]), quantScale]);
  }
  return node.onPlanes(input, (planes) => activate(node, convolve(node, planes, filter), commonOf(node)));
}

function deconvolution(node: Node, x: Ref, ...given: Ref[]): Ref {
  const common = commonOf(node);
  let sizes: Operand;
  if (common.hasOutputShape) {
    sizes = node.translation.isStatic
      ? node.description?.blob?.dims?.slice(2)
      : node.apply('slice', [given.pop(), [1], [3]]);
  }
  const filter = operandsOf(node, given);
  const attributes = { ...slidingOf(common), groups: groupsOf(node), outputPadding: common.outPads };
  if (common.padMode !== 'SAME') attributes.padding = statedPadding(common);
  else if (!sizes) {
    // The result is `stride` times the input, and MNN centres it as if there were no dilation.
    const { strides, dilations } = attributes;
    const window = [common.kernelY, common.kernelX];
    const before = window.map((size, axis) => Math.trunc((size - strides[axis]) / 2));
    const after = window.map((size, axis) => (size - 1) * dilations[axis] + 1 - strides[axis] - before[axis]);
    Object.assign(attributes, { padding: [...before, ...after], outputPadding: undefined });
  }
  return node.onPlanes(x, (planes) => {
    const operands = [planes, filter[0], filter[1]];
    const result = sizes
      ? node.apply('convTransposeTo', [...operands, sizes], attributes)
      : node.apply('convTranspose', operands, attributes);
    return activate(node, result, common);
  });
}

function convolution3D(node: Node, x: Ref): Ref {
  const { common = invalidModel('its window is missing'), weight, bias } = node.parameters('Convolution3D');
  const { kernels = [], pads = [0, 0, 0], strides, dilates, padMode, outputCount, group } = common;
  const shape = [outputCount, (weight?.length ?? 0) / outputCount / sizeOf(kernels), ...kernels];
  const stated = padMode === 'CAFFE' ? [...pads, ...pads].slice(0, 6) : undefined;
  const padding = padMode === 'SAME' ? 'same-upper' : stated;
  const filter = [node.floats(weight, shape), bias && node.floats(bias)];
  return node.channelsFirst(x, (volume) =>
    activate(
      node,
      node.apply('conv', [volume, ...filter], { strides, dilations: dilates, padding, groups: group }),
      common,
    ),
  );
}

/** `[batch, channels, taps, windows]` */
function unfold(node: Node, planes: Ref): Ref {
  const common = commonOf(node);
  const { strides, ...sliding } = slidingOf(common);
  return node.apply('unfold', [planes, [common.kernelY, common.kernelX], strides], sliding);
}

function im2col(node: Node, x: Ref): Ref {
  return node.apply('flatten', [node.apply('transpose', [unfold(node, x), [1, 2, 0, 3]])], { axis: 2 });
}

function col2im(node: Node, columns: Ref, sizes: Ref): Ref {
  const common = commonOf(node);
  const batch = node.apply('expand', [columns, [1, 1, 1]]);
  return node.apply('fold', [batch, sizes, [common.kernelY, common.kernelX]], slidingOf(common));
}

function dilation(node: Node, x: Ref): Ref {
  const common = commonOf(node);
  const sizes = [common.kernelY, common.kernelX];
  const weights = node.floats(node.parameters('Convolution2D').weight, [common.outputCount, sizeOf(sizes), 1]);
  return node.onPlanes(x, (planes) => {
    const isInside = unfold(node, filled(node, 1, 'float32', node.apply('shape', [planes])));
    const sums = node.apply('where', [isInside, node.apply('add', [unfold(node, planes), weights]), -Infinity]);
    // Only the shape of this pooling is used, so it never runs.
    const shape = node.apply('shape', [node.apply('maxPool', [planes], { ...slidingOf(common), sizes })]);
    return node.apply('reshape', [node.apply('reduce', [sums, [2]], { operation: 'max' }), shape]);
  });
}

function innerProduct(node: Node, x: Ref): Ref {
  const { outputCount, weight, bias } = node.parameters('InnerProduct');
  const weights = node.apply('transpose', [node.floats(weight, [outputCount, (weight?.length ?? 0) / outputCount])]);
  const product = node.apply('matmul', [node.apply('flatten', [x], { axis: 1 }), weights]);
  const result = bias ? node.apply('add', [product, node.floats(bias, [outputCount])]) : product;
  return node.apply('fitRank', [result, node.apply('rank', [x])]);
}

function matmul(node: Node, a: Ref, b: Ref, bias?: Ref): Ref {
  const { transposeA, transposeB } = node.op.main.BatchMatMulParam ?? node.parameters('MatMul');
  const oriented = (x: Ref, isTransposed: boolean): Ref =>
    isTransposed && rankOf(x) !== 1 ? node.apply('moveAxis', [x], { from: -1, to: -2 }) : x;
  const product = node.apply('matmul', [oriented(a, transposeA), oriented(b, transposeB)]);
  // MNN has no scalar product: two vectors give a vector.
  const result = rankOf(a) === 1 && rankOf(b) === 1 ? node.apply('reshape', [product, [1]]) : product;
  return bias ? node.apply('add', [result, bias]) : result;
}

export const convolutionTranslators = {
  BatchMatMul: matmul,
  Col2Im: col2im,
  Convolution: convolution,
  Convolution3D: convolution3D,
  ConvolutionDepthwise: convolution,
  Deconvolution: deconvolution,
  DeconvolutionDepthwise: deconvolution,
  Dilation2D: dilation,
  Im2Col: im2col,
  InnerProduct: innerProduct,
  MatMul: matmul,
} satisfies Record<string, Translator>;
