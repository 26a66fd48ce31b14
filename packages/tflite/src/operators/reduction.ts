import type { AttributesOf } from '@tensel/graph';
import type { Translator, Translators } from '../node.ts';
import { Arithmetic, Cumsum, Reducer, Softmax } from '../slots.ts';

/** The least length that a vector is divided by. */
const L2_EPSILON = 1e-6;

const reducing =
  (operation: AttributesOf<'reduce'>['operation']): Translator =>
  (node, x, axes) =>
    node.apply('reduce', [x, axes], {
      operation,
      keepAxes: node.options.flag(Reducer.keepsAxes),
      emptyMeansNone: true,
    });

/** Levels have the order of their values. */
const searching =
  (name: 'argMax' | 'argMin'): Translator =>
  (node, _x, axis) =>
    node.apply(name, [node.value(0).ref], { axis: node.axisIn(axis), dtype: node.outputType() });

export const reductionTranslators: Translators = {
  MEAN: reducing('mean'),
  REDUCE_ALL: reducing('min'),
  REDUCE_ANY: reducing('max'),
  REDUCE_MAX: reducing('max'),
  REDUCE_MIN: reducing('min'),
  REDUCE_PROD: reducing('product'),
  SUM: reducing('sum'),
  ARG_MAX: searching('argMax'),
  ARG_MIN: searching('argMin'),

  CUMSUM(node, x, axis) {
    const [exclusive, reverse] = [Cumsum.exclusive, Cumsum.reverse].map((slot) => node.options.flag(slot));
    return node.apply('scan', [x, axis], { operation: 'sum', exclusive, reverse });
  },
  L2_NORMALIZATION(node, x) {
    const length = node.sqrt(node.reduce(node.square(x), [-1], 'sum', true));
    return node.activate(node.div(x, node.larger(length, L2_EPSILON)), Arithmetic.activation);
  },
  LOG_SOFTMAX: (node, x) => node.apply('softmax', [x], { axis: -1, log: true }),
  SOFTMAX(node, x) {
    const beta = node.options.float(Softmax.beta);
    return node.apply('softmax', [beta === 1 ? x : node.mul(x, beta)], { axis: -1 });
  },
  TOPK_V2: (node, x, k) => node.applyAll('topK', [x, k], { axis: -1, dtype: node.outputType(1) }),
};
