import type { Ref } from '@tensel/graph';
import { unsupported } from '@tensel/ops/internal';
import { type Node, rankOf, type Translator, withRank } from '../node.ts';

/** The reduction behind each kind, and what is done to the values before it. */
const REDUCTIONS = {
  SUM: ['sum'],
  ASUM: ['sum', 'abs'],
  SUMSQ: ['sum', 'square'],
  MEAN: ['mean'],
  MAXIMUM: ['max'],
  MINIMUM: ['min'],
  PROD: ['product'],
  ANY: ['max', 'notEqual'],
  ALL: ['min', 'notEqual'],
} as const;

function reduction(node: Node, x: Ref, given?: Ref): Ref {
  const { operation: kind, dim, keepDims: keepAxes } = node.parameters('ReductionParam');
  const [operation, row] = REDUCTIONS[kind];
  const values = row ? node.cast(node.apply(row, row === 'notEqual' ? [x, 0] : [x]), x.dtype) : x;
  const result = node.apply('reduce', [values, given ?? dim], { operation, keepAxes, emptyMeansNone: !!given });
  const count = given ? (given.constant?.data.length ?? Number.NaN) : dim?.length;
  return withRank(result, keepAxes ? rankOf(x) : count === undefined ? 0 : rankOf(x) - count);
}

/** Caffe's ArgMax: the indices of the best `topK` as floats, then their values if asked for. */
function bestOfPacked(node: Node, x: Ref): Ref {
  const { axis, topK, outMaxVal, softmaxThreshold } = node.parameters('ArgMax');
  if (softmaxThreshold) unsupported('ArgMax with a softmax threshold');
  const best = (values: Ref, along: number, joinAxis = along): Ref => {
    const [tops, indices] = node.applyAll('topK', [values, [topK]], { axis: along, dtype: 'float32' });
    return outMaxVal ? node.apply('concat', [indices, tops], { axis: joinAxis }) : indices;
  };
  if (axis === 0) {
    // This searches the last axis that is longer than 1, as all files did before there was an `axis`.
    const isLong = node.apply('greater', [node.apply('shape', [x]), 1]);
    const lastLong = node.apply('argMax', [isLong], { axis: 0, last: true });
    const trimmed = node.apply('fitRank', [x, node.apply('add', [lastLong, 1])]);
    return node.apply('fitRank', [best(trimmed, -1), node.apply('rank', [x])]);
  }
  // 10000 stands for no axis: all of an image is searched.
  if (axis !== 10000) return best(x, axis);
  const result = best(node.apply('reshape', [x, [0, 1, -1]], { zeroKeeps: true }), 2, 1);
  return node.apply('fitRank', [result, node.apply('rank', [x])]);
}

const search =
  (name: 'argMax' | 'argMin'): Translator =>
  (node, x) => {
    if (node.layout === 'NC4HW4' && name === 'argMax') return bestOfPacked(node, x);
    return node.apply(name, [x], { axis: node.parameters('ArgMax').axis, dtype: 'int32' });
  };

export const reductionTranslators = {
  ArgMax: search('argMax'),
  ArgMin: search('argMin'),
  CumProd: (node, x) => node.apply('scan', [x, [node.parameters('Axis').axis]], { operation: 'product' }),
  CumSum: (node, x, axis) => node.apply('scan', [x, axis], { ...node.op.main.CumSum, operation: 'sum' }),
  Reduction: reduction,
  TopKV2: (node, x, k, axis) =>
    node.applyAll('topK', [x, k, axis], { ...node.op.main.TopKV2, axis: -1, dtype: 'int32' }),
} satisfies Record<string, Translator>;
