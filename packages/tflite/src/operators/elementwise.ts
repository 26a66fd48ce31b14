import type { Ref } from '@tensel/graph';
import { type ElementwiseName, invalidModel } from '@tensel/ops/internal';
import type { Node, Translator, Translators } from '../node.ts';
import { Arithmetic, Bucketize, FakeQuant, Gelu, LeakyRelu } from '../slots.ts';

// biome-ignore format: a plain list
const PLAIN: Readonly<Record<string, ElementwiseName>> = {
  ABS: 'abs', ATAN2: 'atan2', BITWISE_XOR: 'bitwiseXor', CEIL: 'ceil', COS: 'cos', EQUAL: 'equal', EXP: 'exp', FLOOR: 'floor',
  FLOOR_DIV: 'floorDiv', FLOOR_MOD: 'divisorSignedMod', GREATER: 'greater', GREATER_EQUAL: 'greaterEqual',
  HARD_SWISH: 'hardSwish', LESS: 'less', LESS_EQUAL: 'lessEqual', LOG: 'log', LOGICAL_AND: 'and', LOGICAL_NOT: 'not',
  LOGICAL_OR: 'or', LOGISTIC: 'sigmoid', MAXIMUM: 'larger', MINIMUM: 'smaller', NEG: 'neg', NOT_EQUAL: 'notEqual',
  POW: 'pow', PRELU: 'prelu', RELU: 'relu', RIGHT_SHIFT: 'shiftRight', ROUND: 'roundEven', RSQRT: 'rsqrt',
  SELECT_V2: 'where', SIGN: 'sign', SIN: 'sin', SQRT: 'sqrt', SQUARE: 'square', SQUARED_DIFFERENCE: 'squaredDifference',
  TANH: 'tanh',
};

const plain =
  (name: ElementwiseName): Translator =>
  (node, ...inputs) =>
    node.apply(name, inputs);

const arithmetic =
  (name: ElementwiseName): Translator =>
  (node, a, b) =>
    node.activate(node.apply(name, [a, b]), Arithmetic.activation);

/** Rounds to the levels of a range, which is first moved so that 0 is one of them. */
function fakeQuant(node: Node, x: Ref): Ref {
  const [min, max] = [FakeQuant.min, FakeQuant.max].map((slot) => node.options.float(slot));
  const steps = 2 ** node.options.int(FakeQuant.bits) - 1;
  if (!(min < max && steps > 0)) invalidModel('its range is empty');
  const scale = Math.fround(Math.fround(max - min) / steps);
  const zero = Math.min(Math.max(Math.round(Math.fround(-min / scale)), 0), steps);
  const [low, high] = [-zero * scale, (steps - zero) * scale];
  return node.affine(node.roundAway(node.mul(node.sub(node.clip(x, low, high), low), 1 / scale)), scale, low);
}

export const elementwiseTranslators: Translators = {
  ...Object.fromEntries(Object.entries(PLAIN).map(([type, name]) => [type, plain(name)])),
  ADD: arithmetic('add'),
  DIV: arithmetic('div'),
  MUL: arithmetic('mul'),
  SUB: arithmetic('sub'),
  ADD_N: (node, ...inputs) => inputs.reduce((sum, x) => node.add(sum, x)),
  BUCKETIZE(node, x) {
    const data = node.options.floats(Bucketize.boundaries) ?? new Float32Array();
    const boundaries = node.builder.constant({ dtype: 'float32', shape: [data.length], data });
    const [value, bound] = [node.unsqueeze(x, [-1]), boundaries].map((each) =>
      x.dtype === 'float32' ? each : node.cast(each, 'float64'),
    );
    return node.reduce(node.cast(node.not(node.less(value, bound)), 'int32'), [-1], 'sum');
  },
  /** Sparse constants are dense by the time that an operator sees them. */
  DENSIFY: (node) => node.value(0),
  DEQUANTIZE: (node, x) => ({ ref: node.cast(x, node.outputType()), compact: node.value(0) }),
  ELU: (node, x) => node.elu(x, 1),
  FAKE_QUANT: fakeQuant,
  GELU: (node, x) => (node.options.flag(Gelu.isApproximate) ? node.geluTanh(x) : node.gelu(x)),
  LEAKY_RELU: (node, x) => node.prelu(x, node.options.float(LeakyRelu.alpha)),
  QUANTIZE: (_node, x) => x,
  RELU_0_TO_1: (node, x) => node.clip(x, 0, 1),
  RELU6: (node, x) => node.clip(x, 0, 6),
  RELU_N1_TO_1: (node, x) => node.clip(x, -1, 1),
  /** A vector of conditions picks along the first axis. */
  SELECT: (node, condition, a, b) => node.where(node.apply('alignWith', [condition, a], { axis: 0 }), a, b),
};
