import type { AttributesOf, Ref } from '@tensel/graph';
import { isFloat } from '@tensel/ops/internal';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

type Operation = AttributesOf<'reduce'>['operation'];
type Reduce = (value: Ref, operation: Operation, keepAxes?: boolean) => Ref;

const reduction =
  (build: (node: OnnxNode, x: Ref, reduce: Reduce) => Ref): Conversion =>
  (node, [x, given]) => {
    const axes = node.numbers('axes') ?? given;
    const emptyMeansNone = node.flag('noop_with_empty_axes');
    const keeps = node.flag('keepdims', true);
    return build(node, x, (value, operation, keepAxes = keeps) =>
      node.apply('reduce', [value, axes], { operation, keepAxes, emptyMeansNone }),
    );
  };

const plain = (operation: Operation): Conversion => reduction((_node, x, reduce) => reduce(x, operation));

function logSumExp(node: OnnxNode, given: Ref, reduce: Reduce): Ref {
  const x = isFloat(given.dtype) ? given : node.cast(given, 'float64');
  const largest = reduce(x, 'max', true);
  // Taking out the largest keeps exp in range, but an infinite one would leave NaN.
  const shift = node.where(node.isInf(largest), 0, largest);
  const total = reduce(node.exp(node.sub(x, shift)), 'sum', true);
  return node.cast(reduce(node.add(node.log(total), shift), 'sum'), given.dtype);
}

const search =
  (name: 'argMax' | 'argMin'): Conversion =>
  (node, [x]) =>
    node.apply(name, [x], {
      axis: node.number('axis', 0),
      keepAxes: node.flag('keepdims', true),
      last: node.flag('select_last_index'),
    });

/** Before opset 13 these operators worked along all the axes from `axis` on. QLinearSoftmax states its opset. */
const alongRows =
  (build: (node: OnnxNode, x: Ref, axis: number) => Ref): Conversion =>
  (node, [x]) => {
    const isOld = node.number('opset', node.opset) < 13;
    const axis = node.number('axis', isOld ? 1 : -1);
    if (!isOld || axis === -1) return build(node, x, axis);
    return node.reshape(build(node, node.apply('flatten', [x], { axis }), 1), node.shape(x));
  };

const running =
  (operation: 'sum' | 'product'): Conversion =>
  (node, inputs) =>
    node.apply('scan', inputs, { operation, exclusive: node.flag('exclusive'), reverse: node.flag('reverse') });

export const reductionConversions: Conversions = {
  ArgMax: search('argMax'),
  ArgMin: search('argMin'),
  CumProd: running('product'),
  CumSum: running('sum'),
  Hardmax: alongRows((node, x, axis) => {
    const best = node.apply('argMax', [x], { axis, keepAxes: true });
    return node.cast(node.equal(node.apply('positions', [x], { axis }), best), x.dtype);
  }),
  LogSoftmax: alongRows((node, x, axis) => node.apply('softmax', [x], { axis, log: true })),
  ReduceL1: reduction((node, x, reduce) => reduce(node.abs(x), 'sum')),
  ReduceL2: reduction((node, x, reduce) => node.sqrt(reduce(node.square(x), 'sum'))),
  ReduceLogSum: reduction((node, x, reduce) => node.log(reduce(x, 'sum'))),
  ReduceLogSumExp: reduction(logSumExp),
  ReduceMax: plain('max'),
  ReduceMean: plain('mean'),
  ReduceMin: plain('min'),
  ReduceProd: plain('product'),
  ReduceSum: plain('sum'),
  ReduceSumSquare: reduction((node, x, reduce) => reduce(node.square(x), 'sum')),
  Softmax: alongRows((node, x, axis) => node.apply('softmax', [x], { axis })),
  TopK(node, [x, k]) {
    // Sorted results also serve a model that does not ask for them.
    node.attribute('sorted');
    const count = node.opset < 10 ? [node.number('k')] : k;
    return node.applyAll('topK', [x, count], { axis: node.number('axis', -1), largest: node.flag('largest', true) });
  },
};
