import type { Ref } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

const epsilonOf = (node: OnnxNode): number => node.number('epsilon', 1e-5);

/** The mean, and the mean square of what is left without it. */
function moments(node: OnnxNode, x: Ref, axes: Ref | number[], keepAxes = true): Ref[] {
  const mean = node.apply('reduce', [x, axes], { operation: 'mean', keepAxes: true });
  const squares = node.apply('squaredDifference', [x, mean]);
  return [x, squares].map((value) => node.apply('reduce', [value, axes], { operation: 'mean', keepAxes }));
}

function batchNorm(node: OnnxNode, [x, scale, bias, ...running]: Ref[]): Ref[] {
  const [epsilon, momentum] = [epsilonOf(node), node.number('momentum', 0.9)];
  // The parameters' shape says the same.
  node.attribute('spatial');
  if (!node.flag('training_mode')) return [node.apply('batchNorm', [x, scale, bias, ...running], { epsilon })];
  const byChannel = node.apply('flatten', [node.apply('moveAxis', [x], { from: 1, to: 0 })], { axis: 1 });
  const current = moments(node, byChannel, [1], false);
  const updated = running.map((old, index) =>
    node.apply('affine', [old, momentum, node.apply('mul', [node.cast(current[index], old.dtype), 1 - momentum])]),
  );
  return [node.apply('batchNorm', [x, scale, bias, ...current], { epsilon }), ...updated];
}

function layerNorm(node: OnnxNode, inputs: Ref[]): Ref[] {
  const [axis, epsilon] = [node.number('axis', -1), epsilonOf(node)];
  const result = node.apply('layerNorm', inputs, { axis, epsilon });
  if (!node.wants(1) && !node.wants(2)) return [result];
  const x = node.cast(inputs[0], node.dtype('stash_type', 'float32'));
  const end = axis < 0 ? node.integer(0) : node.apply('rank', [x]);
  const [mean, variance] = moments(node, x, node.apply('range', [axis, end, 1]));
  return [result, mean, node.apply('rsqrt', [node.apply('add', [variance, epsilon])])];
}

const rmsNorm: Conversion = (node, [x, scale]) =>
  node.apply('layerNorm', [x, scale], { axis: node.number('axis', -1), epsilon: epsilonOf(node), centred: false });

/** The `p`-norm, where `sum` adds up over whatever the operator spans. */
export function lpNorm(node: OnnxNode, x: Ref, sum: (powers: Ref) => Ref): Ref {
  const p = node.number('p', 2);
  const total = sum(node.apply('pow', [node.apply('abs', [x]), p]));
  return p === 2 ? node.apply('sqrt', [total]) : node.apply('pow', [total, 1 / p]);
}

export const normConversions: Conversions = {
  BatchNormalization: batchNorm,
  GroupNormalization: (node, inputs) =>
    node.apply('groupNorm', inputs, { epsilon: epsilonOf(node), groups: node.number('num_groups') }),
  InstanceNormalization: (node, inputs) => node.apply('groupNorm', inputs, { epsilon: epsilonOf(node) }),
  LayerNormalization: layerNorm,
  LpNormalization(node, [x]) {
    const axes = [node.number('axis', -1)];
    const norm = lpNorm(node, x, (powers) =>
      node.apply('reduce', [powers, axes], { operation: 'sum', keepAxes: true }),
    );
    return node.apply('where', [node.apply('equal', [norm, 0]), 0, node.apply('div', [x, norm])]);
  },
  LRN: (node, [x]) =>
    node.apply('localResponseNorm', [x], {
      size: node.number('size'),
      alpha: node.number('alpha', 1e-4),
      beta: node.number('beta', 0.75),
      bias: node.number('bias', 1),
    }),
  MeanVarianceNormalization(node, [x]) {
    const [mean, variance] = moments(node, x, node.numbers('axes') ?? [0, 2, 3]);
    return node.apply('div', [node.apply('sub', [x, mean]), node.apply('add', [node.apply('sqrt', [variance]), 1e-9])]);
  },
  RMSNormalization: rmsNorm,
  // ONNX Runtime's optimiser writes this one into ONNX's own domain.
  SimplifiedLayerNormalization: rmsNorm,
};
