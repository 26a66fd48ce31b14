import type { Ref } from '@tensel/graph';
import type { Conversions, OnnxNode } from '../node.ts';

function negativeLogLikelihood(node: OnnxNode, [scores, labels, classWeights]: Ref[]): Ref {
  const ignored = node.optionalNumber('ignore_index');
  const counts = ignored === undefined ? node.equal(labels, labels) : node.notEqual(labels, ignored);
  const classes = node.where(counts, labels, 0);
  const picked = node.apply('gatherElements', [scores, node.unsqueeze(classes, [1])], { axis: 1 });
  const weights = classWeights
    ? node.where(counts, node.apply('gather', [classWeights, classes], { axis: 0 }), 0)
    : node.cast(counts, scores.dtype);
  const weighted = node.mul(node.squeeze(picked, [1]), weights);
  const losses = node.where(counts, node.neg(weighted), 0);
  const reduction = node.word('reduction', 'mean', 'sum', 'none');
  if (reduction === 'none') return losses;
  const total = node.reduce(losses, undefined, 'sum');
  return reduction === 'sum' ? total : node.div(total, node.reduce(weights, undefined, 'sum'));
}

export const lossConversions: Conversions = {
  NegativeLogLikelihoodLoss: negativeLogLikelihood,
  SoftmaxCrossEntropyLoss(node, [scores, ...rest]) {
    const logarithms = node.apply('softmax', [scores], { axis: 1, log: true });
    return [negativeLogLikelihood(node, [logarithms, ...rest]), logarithms];
  },
};
