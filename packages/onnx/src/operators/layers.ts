// Convolution, pooling and matrix products.
import type { AttributesOf, Ref } from '@tensel/graph';
import type { Conversions, OnnxNode } from '../node.ts';
import { lpNorm } from './norms.ts';

function sliding(node: OnnxNode): Omit<AttributesOf<'conv'>, 'groups'> {
  const padding = node.choice('auto_pad', {
    NOTSET: node.numbers('pads'),
    VALID: undefined,
    SAME_UPPER: 'same-upper',
    SAME_LOWER: 'same-lower',
  });
  return { strides: node.numbers('strides'), dilations: node.numbers('dilations'), padding };
}

export function convolving(node: OnnxNode): AttributesOf<'conv'> {
  // The weights' shape says the same.
  node.attribute('kernel_shape');
  return { ...sliding(node), groups: node.number('group', 1) };
}

export function pooling(node: OnnxNode): AttributesOf<'maxPool'> {
  const sizes = node.numbers('kernel_shape') ?? node.lacks('kernel_shape');
  return { ...sliding(node), sizes, ceil: node.flag('ceil_mode') };
}

export function scaled(node: OnnxNode, x: Ref, factor: number): Ref {
  return factor === 1 ? x : node.mul(x, factor);
}

export function transposing(node: OnnxNode): AttributesOf<'matmul'> {
  return { transposeA: node.flag('transA'), transposeB: node.flag('transB') };
}

export function gemm(node: OnnxNode, [a, b, c]: Ref[]): Ref {
  // Opset 6 had to announce what later ones always do.
  node.attribute('broadcast');
  const product = scaled(node, node.apply('matmul', [a, b], transposing(node)), node.number('alpha', 1));
  const beta = node.number('beta', 1);
  return c && beta !== 0 ? node.add(product, scaled(node, c, beta)) : product;
}

export const layerConversions: Conversions = {
  AveragePool: (node, [x]) =>
    node.apply('averagePool', [x], { ...pooling(node), countPadding: node.flag('count_include_pad') }),
  Col2Im: (node, inputs) => node.apply('fold', inputs, sliding(node)),
  Conv: (node, inputs) => node.apply('conv', inputs, convolving(node)),
  ConvTranspose: (node, inputs) =>
    node.apply('convTranspose', inputs, {
      ...convolving(node),
      outputPadding: node.numbers('output_padding'),
      outputSizes: node.numbers('output_shape'),
    }),
  DeformConv: (node, inputs) =>
    node.apply('deformConv', inputs, { ...convolving(node), offsetGroups: node.number('offset_group', 1) }),
  Det: (node, [x]) => node.applyUnlisted('determinant', [x]),
  Einsum: (node, inputs) =>
    node.apply('einsum', inputs, { equation: node.string('equation') ?? node.lacks('equation') }),
  Gemm: gemm,
  GlobalAveragePool: (node, [x]) => node.apply('globalPool', [x], { operation: 'mean' }),
  GlobalLpPool: (node, [x]) => lpNorm(node, x, (powers) => node.apply('globalPool', [powers], { operation: 'sum' })),
  GlobalMaxPool: (node, [x]) => node.apply('globalPool', [x], { operation: 'max' }),
  LpPool: (node, [x]) => lpNorm(node, x, (powers) => node.apply('sumPool', [powers], pooling(node))),
  MatMul: (node, inputs) => node.matmul(...inputs),
  MaxPool(node, [x]) {
    const attributes = { ...pooling(node), columnMajor: node.flag('storage_order') };
    return [node.apply('maxPool', [x], attributes), node.apply('maxPoolIndices', [x], attributes)];
  },
  /** As in ONNX Runtime, the indices are places in the given shape, where there is one. */
  MaxUnpool(node, [x, indices, outputShape]) {
    const { sizes, strides = sizes.map(() => 1) } = pooling(node);
    const pads = node.numbers('pads');
    const extra = sizes.map((size, axis) => size - strides[axis] - (pads ? pads[axis] + pads[sizes.length + axis] : 0));
    const shape = outputShape ?? node.affine(node.shape(x), [1, 1, ...strides], [0, 0, ...extra]);
    const zeros = node.filled(0, x.dtype, shape);
    const flat = [zeros, indices, x].map((value) => node.reshape(value, [-1]));
    return node.reshape(node.apply('scatterElements', flat, { axis: 0 }), shape);
  },
};
