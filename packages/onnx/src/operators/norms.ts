import type { Ref } from '@tensel/graph';
import { moments } from '@tensel/graph/internal';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

const epsilonOf = (node: OnnxNode): number => node.number('epsilon', 1e-5);

/** The result has the scale's type. */
const rmsNorm: Conversion = (node, [x, scale]) => {
  const attributes = { axis: node.number('axis', -1), epsilon: epsilonOf(node), centred: false };
  const wide = x.dtype === 'float16' || scale.dtype === 'float64' ? node.cast(x, scale.dtype) : x;
  return node.cast(node.apply('layerNorm', [wide, scale], attributes), scale.dtype);
};

/** The `p`-norm, where `sum` adds up over whatever the operator spans. */
export function lpNorm(node: OnnxNode, x: Ref, sum: (powers: Ref) => Ref): Ref {
  const p = node.number('p', 2);
  const total = sum(node.pow(node.abs(x), p));
  return p === 2 ? node.sqrt(total) : node.pow(total, 1 / p);
}

/** Before opset 14, a batch norm asked for training by naming further outputs, whether or not anything read them. */
function isTraining(node: OnnxNode): boolean {
  if (node.flag('training_mode')) return true;
  return node.opset < 14 && !node.flag('is_test') && node.stored.outputs.slice(1).some(Boolean);
}

export const normConversions: Conversions = {
  BatchNormalization(node, [x, scale, bias, ...running]) {
    const epsilon = epsilonOf(node);
    const momentum = node.number('momentum', 0.9);
    // The parameters' shape says the same.
    node.attribute('spatial');
    const normalize = (statistics: Ref[]): Ref => node.apply('batchNorm', [x, scale, bias, ...statistics], { epsilon });
    if (!isTraining(node)) return normalize(running);
    const byChannel = node.apply('flatten', [node.moveAxis(x, 1, 0)], { axis: 1 });
    const current = moments(node, byChannel, [1], false);
    const updated = running.map((old, index) =>
      node.affine(old, momentum, node.mul(node.cast(current[index], old.dtype), 1 - momentum)),
    );
    return [normalize(current), ...updated];
  },
  GroupNormalization: (node, inputs) =>
    node.apply('groupNorm', inputs, { epsilon: epsilonOf(node), groups: node.number('num_groups') }),
  InstanceNormalization: (node, inputs) => node.apply('groupNorm', inputs, { epsilon: epsilonOf(node) }),
  LayerNormalization(node, inputs) {
    const axis = node.number('axis', -1);
    const epsilon = epsilonOf(node);
    const result = node.apply('layerNorm', inputs, { axis, epsilon });
    if (!node.isUsed(1, 2)) return [result];
    const x = node.cast(inputs[0], node.dtype('stash_type', 'float32'));
    const end = axis < 0 ? node.integer(0) : node.rank(x);
    const [mean, variance] = moments(node, x, node.range(axis, end, 1), true);
    return [result, mean, node.rsqrt(node.add(variance, epsilon))];
  },
  LpNormalization(node, [x]) {
    const axes = [node.number('axis', -1)];
    const norm = lpNorm(node, x, (powers) => node.reduce(powers, axes, 'sum', true));
    return node.where(node.equal(norm, 0), 0, node.div(x, norm));
  },
  LRN: (node, [x]) =>
    node.apply('localResponseNorm', [x], {
      size: node.number('size'),
      alpha: node.number('alpha', 1e-4),
      beta: node.number('beta', 0.75),
      bias: node.number('bias', 1),
    }),
  MeanVarianceNormalization(node, [x]) {
    const [mean, variance] = moments(node, x, node.numbers('axes') ?? [0, 2, 3], true);
    return node.div(node.sub(x, mean), node.add(node.sqrt(variance), 1e-9));
  },
  RMSNormalization: rmsNorm,
  // ONNX Runtime's optimiser writes this one into ONNX's own domain.
  SimplifiedLayerNormalization: rmsNorm,
};
