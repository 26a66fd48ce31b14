import type { Ref } from '@tensel/graph';
import { choose } from '@tensel/graph/internal/flatbuffers';
import { unsupported } from '@tensel/ops/internal';
import type { Node, Translator, Translators } from '../node.ts';
import { rankOf, withRank } from '../ranks.ts';
import { ArgMax, CumSum, Reduction, Tag, TopK } from '../slots.ts';

/** By number: the reduction, and what is done to the values before it. The last two are "any" and "all". */
// biome-ignore format: the order is the numbering
const REDUCTIONS = [
  ['sum'], ['sum', 'abs'], ['sum', 'square'], ['mean'], ['max'], ['min'], ['product'],
  ['max', 'notEqual'], ['min', 'notEqual'],
] as const;

/** As an `axis`, this stands for none: all of an image is searched. */
const WHOLE_IMAGE = 10000;

/** Caffe's ArgMax: the indices of the best `topK` as floats, then their values if asked for. */
function bestOfPacked(node: Node, x: Ref, axis: number): Ref {
  const fields = node.parameters(Tag.ArgMax);
  if (fields.int(ArgMax.softmaxThreshold)) unsupported('ArgMax with a softmax threshold');
  const best = (values: Ref, along: number, joinAxis = along): Ref => {
    const [tops, indices] = node.applyAll('topK', [values, [fields.int(ArgMax.topK)]], {
      axis: along,
      dtype: 'float32',
    });
    return fields.int(ArgMax.outMaxVal) ? node.apply('concat', [indices, tops], { axis: joinAxis }) : indices;
  };
  if (axis === 0) {
    // This searches the last axis that is longer than 1, as all files did before there was an `axis`.
    const lastLong = node.apply('argMax', [node.greater(node.shape(x), 1)], { axis: 0, last: true });
    return node.fitRank(best(node.fitRank(x, node.add(lastLong, 1)), -1), node.rank(x));
  }
  if (axis !== WHOLE_IMAGE) return best(x, axis);
  return node.fitRank(best(node.apply('reshape', [x, [0, 1, -1]], { zeroKeeps: true }), 2, 1), node.rank(x));
}

const search =
  (name: 'argMax' | 'argMin'): Translator =>
  (node, x) => {
    const axis = node.parameters(Tag.ArgMax).int(ArgMax.axis);
    if (node.layout === 'NC4HW4' && name === 'argMax') return bestOfPacked(node, x, axis);
    return node.apply(name, [x], { axis, dtype: 'int32' });
  };

/** A scalar is reduced as a vector of one element, and stays a scalar. */
function withAnAxis(node: Node, x: Ref, reduce: (x: Ref) => Ref): Ref {
  const result = reduce(node.fitRank(x, node.max(node.rank(x), 1)));
  return node.fitRank(result, node.min(node.rank(result), node.rank(x)));
}

export const reductionTranslators: Translators = {
  ArgMax: search('argMax'),
  ArgMin: search('argMin'),
  CumProd: (node, x) => node.apply('scan', [x, [node.axis()]], { operation: 'product' }),
  Det: (node, x) => node.applyUnlisted('determinant', [x]),

  CumSum(node, ...inputs) {
    const fields = node.optional(Tag.CumSum);
    return node.apply('scan', inputs, {
      operation: 'sum',
      exclusive: fields?.flag(CumSum.exclusive),
      reverse: fields?.flag(CumSum.reverse),
    });
  },

  Reduction(node, x, given) {
    const fields = node.parameters(Tag.Reduction);
    const axes = fields.ints(Reduction.axes);
    const keepAxes = fields.flag(Reduction.keepDims);
    const [operation, row] = choose('Reduction', fields.byte(Reduction.operation), REDUCTIONS);
    const values = row ? node.cast(node.apply(row, row === 'notEqual' ? [x, 0] : [x]), x.dtype) : x;
    const reduce = (each: Ref): Ref =>
      node.apply('reduce', [each, given ?? axes], { operation, keepAxes, emptyMeansNone: !!given });
    const listed = given ? (given.constant?.data as Int32Array | undefined) : (axes ?? []);
    const mayBeScalar = !listed || (listed.length === 1 && (listed[0] === 0 || rankOf(x) === 0));
    const result = mayBeScalar ? withAnAxis(node, values, reduce) : reduce(values);
    const count = given ? (given.constant?.data.length ?? Number.NaN) : axes?.length;
    return withRank(result, keepAxes ? rankOf(x) : count === undefined ? 0 : rankOf(x) - count);
  },

  TopKV2(node, ...inputs) {
    const largest = node.optional(Tag.TopK)?.flag(TopK.largest, true);
    return node.applyAll('topK', inputs, { largest, axis: -1, dtype: 'int32' });
  },
};
