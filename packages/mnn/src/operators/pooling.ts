import type { Ref } from '@tensel/graph';
import type { Node, Translator } from '../node.ts';

function poolAll(node: Node, x: Ref, operation: 'max' | 'mean'): Ref {
  return node.channelsFirst(x, (planes) => node.apply('globalPool', [planes], { operation }));
}

function pooling(node: Node, x: Ref): Ref {
  const pool = node.parameters('Pool');
  const { type: operation, padType, pads, padY, padX, countType } = pool;
  if (pool.isGlobal) return poolAll(node, x, operation);
  // `pads` holds top, left, bottom and right, or only top and bottom.
  const [top = 0, left = 0, bottom = 0, right = 0] =
    pads?.length === 2 ? [pads[0], 0, pads[1]] : (pads ?? [padY, padX, padY, padX]);
  const stated = pads?.length === 4 ? [top, left] : [padY, padX];
  const attributes = {
    operation,
    sizes: [pool.kernelY, pool.kernelX],
    strides: [pool.strideY, pool.strideX],
    totalPadding: [top + bottom, left + right],
    before: { CAFFE: stated, VALID: [0, 0], SAME: 'same' as const }[padType],
    ceil: padType === 'CAFFE' && pool.ceilModel,
    countPadding: countType === 'default' ? padType === 'CAFFE' && !pads : countType === 'include-padding',
  };
  if (x.dtype === 'float32' || operation === 'max') {
    return node.onPlanes(x, (planes) => node.apply('clampedPool', [planes], attributes));
  }
  const means = node.onPlanes(node.cast(x, 'float32'), (planes) => node.apply('clampedPool', [planes], attributes));
  return node.cast(means, x.dtype);
}

function pooling3D(node: Node, x: Ref): Ref {
  const { isGlobal, type, padType, kernels = [], strides = [], pads = [0, 0, 0] } = node.parameters('Pool3D');
  if (isGlobal) return poolAll(node, x, type);
  // MNN pools planes and then depth, and counts the padding of planes only.
  const poolAxes = (volume: Ref, isDepth: boolean): Ref => {
    const only = (list: readonly number[], others: number): number[] =>
      [0, 1, 2].map((axis) => ((axis === 0) === isDepth ? list[axis] : others));
    const stated = padType === 'CAFFE' ? [...only(pads, 0), ...only(pads, 0)] : undefined;
    const padding = padType === 'SAME' ? ('same-upper' as const) : stated;
    const window = { sizes: only(kernels, 1), strides: only(strides, 1), padding };
    if (type === 'max') return node.apply('maxPool', [volume], window);
    return node.apply('averagePool', [volume], { ...window, countPadding: padType === 'CAFFE' && !isDepth });
  };
  return node.channelsFirst(x, (volume) => poolAxes(poolAxes(volume, false), true));
}

export const poolingTranslators = {
  Pooling: pooling,
  Pooling3D: pooling3D,
} satisfies Record<string, Translator>;
