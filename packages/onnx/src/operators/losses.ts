import type { Ref } from '@tensel/graph';
import type { Conversions, OnnxNode } from '../node.ts';

function negativeLogLikelihood(node: OnnxNode, [scores, labels, classWeights]: Ref[]): Ref {
  const ignored = node.optionalNumber('ignore_index');
  const counts =
    ignored === undefined ? node.apply('equal', [labels, labels]) : node.apply('notEqual', [labels, ignored]);
  const classes = node.apply('where', [counts, labels, 0]);
  const picked = node.apply('gatherElements', [scores, node.apply('unsqueeze', [classes, [1]])], { axis: 1 });
  const weights = classWeights
    ? node.apply('where', [counts, node.apply('gather', [classWeights, classes], { axis: 0 }), 0])
    : node.cast(counts, scores.dtype);
  const weighted = node.apply('mul', [node.apply('squeeze', [picked, [1]]), weights]);
  const losses = node.apply('where', [counts, node.apply('neg', [weighted]), 0]);
  const reduction = node.word('reduction', 'mean', 'sum', 'none');
  if (reduction === 'none') return losses;
  const [total, weight] = [losses, weights].map((value) => node.apply('reduce', [value], { operation: 'sum' }));
  return reduction === 'sum' ? total : node.apply('div', [total, weight]);
}

export const lossConversions: Conversions = {
  NegativeLogLikelihoodLoss: negativeLogLikelihood,
  SoftmaxCrossEntropyLoss(node, [scores, ...rest]) {
    const logarithms = node.apply('softmax', [scores], { axis: 1, log: true });
    return [negativeLogLikelihood(node, [logarithms, ...rest]), logarithms];
  },
};
