import type { Ref } from '@tensel/graph';
import { indicesTo, unsupported } from '@tensel/ops/internal';
import type { Node, Translator } from '../node.ts';

function scale(node: Node, x: Ref): Ref {
  const parameters = node.parameters('Scale');
  const [factors, bias] = node.translation.store.floatParts(parameters.external) ?? [parameters.scale, parameters.bias];
  const scales = node.floats(factors);
  // As a batch norm, it folds into the convolution before it.
  const [mean, variance] = [0, 1].map((value) => node.floats(factors?.map(() => value)));
  return node.channelsFirst(x, (planes) =>
    node.apply('batchNorm', [planes, scales, bias?.length ? node.floats(bias) : mean, mean, variance], { epsilon: 0 }),
  );
}

function batchNorm(node: Node, x: Ref): Ref {
  const { slope, bias, mean, variance, epsilon } = node.parameters('BatchNorm');
  const parameters = [slope, bias, mean, variance].map((values) => node.floats(values));
  return node.channelsFirst(x, (planes) => node.apply('batchNorm', [planes, ...parameters], { epsilon }));
}

function instanceNorm(node: Node, x: Ref, mean: Ref, variance: Ref): Ref {
  const { channels, slope, bias, epsilon } = node.parameters('BatchNorm');
  const [scales, shifts] = [slope, bias].map((values) => node.floats(values, [channels, 1, 1]));
  const factor = node.apply('mul', [node.apply('rsqrt', [node.apply('add', [variance, epsilon])]), scales]);
  return node.apply('add', [node.apply('mul', [node.apply('sub', [x, mean]), factor]), shifts]);
}

function moments(node: Node, x: Ref): Ref[] {
  const { dim, keepDims } = node.parameters('MomentsParam');
  const meanOf = (values: Ref, keepAxes: boolean): Ref =>
    node.apply('reduce', [values, dim], { operation: 'mean', keepAxes });
  const mean = meanOf(x, true);
  return [keepDims ? mean : meanOf(x, false), meanOf(node.apply('squaredDifference', [x, mean]), keepDims)];
}

function layerNorm(node: Node, x: Ref, residual?: Ref): Ref {
  if (residual) unsupported('LayerNorm with a residual input');
  const { axis = [], epsilon, group, useRMSNorm, external, gamma, beta } = node.parameters('LayerNorm');
  const stored = node.translation.store.floatParts(external) ?? (gamma && beta ? [gamma, beta] : []);
  const affine = stored.map((values) => node.floats(values));
  const normalize = (rows: Ref, operands: Ref[], first = -1): Ref =>
    node.apply('layerNorm', [rows, ...operands], { axis: first, epsilon, centred: !useRMSNorm });
  if (group > 1) {
    const groups = node.apply('reshape', [x, [0, group, -1]], { zeroKeeps: true });
    return node.apply('reshape', [normalize(groups, affine), node.apply('shape', [x])]);
  }
  if (node.layout === 'NC4HW4' || node.op.defaultLayout === 'NC4HW4') {
    return node.channelsLast(x, (last) => normalize(last, affine));
  }

  // The axes are taken to be neighbours, so only their number and the last of them count.
  const count = Math.max(1, axis.length);
  const last = node.translation.isStatic ? -1 : (axis.at(-1) ?? -1);
  const rotate = (value: Ref, from: number, to: number): Ref =>
    last === -1 ? value : indicesTo(count).reduce((moved) => node.apply('moveAxis', [moved], { from, to }), value);
  const rows = rotate(x, last - count + 1, -1);
  const shaped = (values: Ref): Ref => node.apply('reshape', [values, node.apply('shape', [rows], { start: -count })]);
  return rotate(normalize(rows, count > 1 ? affine.map(shaped) : affine, -count), -1, last - count + 1);
}

function normalize(node: Node, x: Ref): Ref {
  const { acrossSpatial, eps, scale: factors } = node.parameters('Normalize');
  const scales = node.floats(factors, [factors?.length ?? 0, 1, 1]);
  return node.onPlanes(x, (planes) => {
    const axes = acrossSpatial ? [1, 2, 3] : [1];
    const sums = node.apply('reduce', [node.apply('square', [planes]), axes], { operation: 'sum', keepAxes: true });
    const unit = node.apply('mul', [planes, node.apply('rsqrt', [node.apply('add', [sums, eps])])]);
    return node.apply('mul', [unit, scales]);
  });
}

function localResponseNorm(node: Node, x: Ref): Ref {
  const { regionType, localSize: size, alpha, beta, bias } = node.parameters('LRN');
  // With an axis of size 1 in the place of the channels, a window can slide along them too.
  const sizes = regionType === 0 ? [size, 1, 1] : [1, size, size];
  const padding = [...sizes.map((each) => each >> 1), ...sizes.map((each) => (each - 1) >> 1)];
  return node.onPlanes(x, (planes) => {
    const squares = node.apply('unsqueeze', [node.apply('square', [planes]), [1]]);
    const pooled = node.apply('averagePool', [squares], { sizes, padding, countPadding: true });
    const means = node.apply('squeeze', [pooled, [1]]);
    const base = node.apply('add', [node.apply('mul', [means, alpha]), bias]);
    return node.apply('mul', [planes, node.apply('pow', [base, -beta])]);
  });
}

function cosineSimilarity(node: Node, a: Ref, b: Ref, axis: Ref): Ref {
  const dot = (x: Ref, y: Ref): Ref => node.apply('reduce', [node.apply('mul', [x, y]), axis], { operation: 'sum' });
  const squares = node.apply('add', [node.apply('mul', [dot(a, a), dot(b, b)]), 1e-8]);
  return node.apply('div', [dot(a, b), node.apply('sqrt', [squares])]);
}

export const normalizationTranslators = {
  BatchNorm: batchNorm,
  CosineSimilarity: cosineSimilarity,
  InstanceNorm: instanceNorm,
  LayerNorm: layerNorm,
  LRN: localResponseNorm,
  Moments: moments,
  Normalize: normalize,
  Scale: scale,
  Softmax: (node, x) => node.apply('softmax', [x], node.parameters('Axis')),
} satisfies Record<string, Translator>;
