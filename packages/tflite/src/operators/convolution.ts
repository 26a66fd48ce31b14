// TFLite has its channels last, and the graph second. Moving them is only a view, and between two layers not even that.
import type { Operand, Ref } from '@tensel/graph';
import { choose } from '@tensel/graph/internal/flatbuffers';
import { invalidModel } from '@tensel/ops/internal';
import type { Node, Translators } from '../node.ts';
import { Conv2d, Conv3d, Depthwise, TransposeConv } from '../slots.ts';

interface Sliding {
  strides: number[];
  dilations: number[];
  padding: 'same-upper' | undefined;
}

/** Every table of options that has a padding starts with it. */
export function slidingOf({ options }: Node, strides: readonly number[], dilations: readonly number[] = []): Sliding {
  return {
    strides: strides.map((slot) => options.int(slot)),
    dilations: strides.map((_, axis) => (axis < dilations.length ? options.int(dilations[axis], 1) : 1)),
    padding: choose('padding', options.byte(0), ['same-upper', 'valid']) === 'valid' ? undefined : 'same-upper',
  };
}

const sliding3d = (node: Node): Sliding =>
  slidingOf(
    node,
    [Conv3d.strideZ, Conv3d.strideY, Conv3d.strideX],
    [Conv3d.dilationZ, Conv3d.dilationY, Conv3d.dilationX],
  );

/** Whatever the option says, the padding is what the result's sizes leave, with an odd one at the end. */
function convolveTo(node: Node, operands: readonly Operand[], shape: Ref, sliding: Sliding): Ref {
  const sizes = node.slice(shape, [1], [-1]);
  return node.apply('convTransposeTo', [...operands, sizes], { ...sliding, padding: 'same-upper' });
}

export const convolutionTranslators: Translators = {
  CONV_2D(node) {
    const sliding = slidingOf(node, [Conv2d.strideY, Conv2d.strideX], [Conv2d.dilationY, Conv2d.dilationX]);
    const [channels, perGroup] = [node.sizeAt(0, 3), node.sizeAt(1, 3)];
    const groups = channels && perGroup ? Math.ceil(channels / perGroup) : 1;
    const sums = node.apply('conv', [node.planes(), node.weights(1, [0, 3, 1, 2]), node.bias(2)], {
      ...sliding,
      groups,
    });
    return node.fromPlanes(node.activate(sums, Conv2d.activation));
  },

  DEPTHWISE_CONV_2D(node) {
    const sliding = slidingOf(node, [Depthwise.strideY, Depthwise.strideX], [Depthwise.dilationY, Depthwise.dilationX]);
    // Converters have written a multiplier of 0 or -1, so the shapes come first.
    const groups = node.sizeAt(0, 3) ?? (node.sizeAt(1, 3) ?? 0) / Math.max(1, node.options.int(Depthwise.multiplier));
    const sums = node.apply('conv', [node.planes(), node.weights(1, [3, 0, 1, 2]), node.bias(2)], {
      ...sliding,
      groups,
    });
    return node.fromPlanes(node.activate(sums, Depthwise.activation));
  },

  CONV_3D(node) {
    const sums = node.apply('conv', [node.planes(), node.weights(1, [4, 3, 0, 1, 2]), node.bias(2)], sliding3d(node));
    return node.fromPlanes(node.activate(sums, Conv3d.activation));
  },

  TRANSPOSE_CONV(node, shape) {
    const operands = [node.planes(2), node.weights(1, [3, 0, 1, 2]), node.bias(3, 2)];
    const sums = convolveTo(node, operands, shape, slidingOf(node, [TransposeConv.strideY, TransposeConv.strideX]));
    return node.fromPlanes(node.activate(sums, TransposeConv.activation));
  },

  CONV_3D_TRANSPOSE(node, shape) {
    const operands = [node.planes(2), node.weights(1, [4, 3, 0, 1, 2]), node.bias(3, 2)];
    return node.fromPlanes(node.activate(convolveTo(node, operands, shape, sliding3d(node)), Conv3d.activation));
  },

  /** MediaPipe's. Its options are a C struct: the padding, of which 1 is `SAME`, and the strides across and down. */
  Convolution2DTransposeBias(node) {
    const bytes = node.context.file.customOptionsOf(node.op);
    if (bytes.length < 12) invalidModel('its options are cut short');
    const [padding, across, down] = new Int32Array(bytes.slice(0, 12).buffer);
    const operands = [node.planes(), node.weights(1, [3, 0, 1, 2]), node.bias(2)];
    const sliding = { strides: [down, across], padding: padding === 1 ? ('same-upper' as const) : undefined };
    return node.fromPlanes(node.apply('convTranspose', operands, sliding));
  },
};
