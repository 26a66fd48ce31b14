// Convolution, pooling and matrix products.
import type { AttributesOf, Ref } from '@tensel/graph';
import type { Conversions, OnnxNode } from '../node.ts';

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
  return factor === 1 ? x : node.apply('mul', [x, factor]);
}

export function gemm(node: OnnxNode, [a, b, c]: Ref[]): Ref {
  // Opset 6 had to announce what later ones always do.
  node.attribute('broadcast');
  const transposing = { transposeA: node.flag('transA'), transposeB: node.flag('transB') };
  const product = scaled(node, node.apply('matmul', [a, b], transposing), node.number('alpha', 1));
  const beta = node.number('beta', 1);
  return c && beta !== 0 ? node.apply('add', [product, scaled(node, c, beta)]) : product;
}

export const layerConversions: Conversions = {
  AveragePool: (node, [x]) =>
    node.apply('averagePool', [x], { ...pooling(node), countPadding: node.flag('count_include_pad') }),
  BatchNormalization(node, inputs) {
    node.attribute('momentum');
    node.attribute('spatial');
    return node.apply('batchNorm', inputs, { epsilon: node.number('epsilon', 1e-5) });
  },
  Conv: (node, inputs) => node.apply('conv', inputs, convolving(node)),
  ConvTranspose: (node, inputs) =>
    node.apply('convTranspose', inputs, {
      ...convolving(node),
      outputPadding: node.numbers('output_padding'),
      outputSizes: node.numbers('output_shape'),
    }),
  Gemm: gemm,
  GlobalAveragePool: (node, [x]) => node.apply('globalPool', [x], { operation: 'mean' }),
  GlobalMaxPool: (node, [x]) => node.apply('globalPool', [x], { operation: 'max' }),
  MatMul: (node, inputs) => node.apply('matmul', inputs),
  MaxPool(node, [x]) {
    node.attribute('storage_order');
    return node.apply('maxPool', [x], pooling(node));
  },
};
