// The element-wise operators. A row is all there is to one: every backend emits its expression.
import { isFloatType } from '../scalar.ts';
import type { DType } from '../tensor.ts';
import { call, convert, type Expression, literal, select, type Term } from './expression.ts';

export interface Row {
  readonly operands: number;
  readonly expression: (...operands: Expression[]) => Expression;
  /** `float` rows compute integers in float64 and truncate; `integer` rows refuse floats. */
  readonly domain?: 'float' | 'integer';
  /** The result's dtype, where it is not that of the operands. */
  readonly result?: DType;
  /** An operand whose dtype need not be that of the others. */
  readonly independent?: number;
}

type Build = Row['expression'];
type Plain = Parameters<typeof call>[0];

const any = (expression: Build): Row => ({ operands: expression.length, expression });
const float = (expression: Build): Row => ({ ...any(expression), domain: 'float' });
const integer = (expression: Build): Row => ({ ...any(expression), domain: 'integer' });
const test = (expression: Build): Row => ({ ...any(expression), result: 'bool' });

const one =
  (instruction: Plain) =>
  (x: Term): Expression =>
    call(instruction, x);
const two =
  (instruction: Plain) =>
  (a: Term, b: Term): Expression =>
    call(instruction, a, b);

const [add, sub, mul, div, rem] = (['add', 'sub', 'mul', 'div', 'rem'] as const).map(two);
const [equal, less, lessEqual] = (['equal', 'less', 'lessEqual'] as const).map(two);
const [and, or, xor, smaller, larger] = (['and', 'or', 'xor', 'smaller', 'larger'] as const).map(two);
const [neg, abs, exp, tanh] = (['neg', 'abs', 'exp', 'tanh'] as const).map(one);

const not = (truth: Expression): Expression => xor(truth, 1);
const truthOf = (x: Expression): Expression => not(equal(x, 0));
const clip = (x: Expression, low: Term, high: Term): Expression => smaller(larger(x, low), high);
const square = (x: Expression): Expression => mul(x, x);
const logisticScaled = (scale: Term, x: Expression): Expression => div(scale, add(1, exp(neg(x))));
const softplus = (x: Expression): Expression => add(larger(x, 0), call('log1p', exp(neg(abs(x)))));
const elu = (x: Expression, alpha: Expression): Expression => select(less(x, 0), mul(alpha, call('expm1', x)), x);

const rounding = (instruction: Plain): Row => any((x) => (isFloatType(x.type) ? call(instruction, x) : x));
const floatTest = (instruction: Plain): Row =>
  test((x) => (isFloatType(x.type) ? call(instruction, x) : literal(0, 'i32')));

/** Whether a truncated remainder is not 0 and lies on the other side of 0 from its divisor. */
const opposes = (remainder: Expression, b: Expression): Expression =>
  or(and(less(remainder, 0), less(0, b)), and(less(0, remainder), less(b, 0)));

/** The exact remainder with the divisor's sign. */
function divisorSignedMod(a: Expression, b: Expression): Expression {
  const remainder = rem(a, b);
  return select(opposes(remainder, b), add(remainder, b), remainder);
}

function floorDiv(a: Expression, b: Expression): Expression {
  if (isFloatType(a.type)) return convert(call('floor', div(convert(a, 'f64'), convert(b, 'f64'))), a.type);
  return sub(div(a, b), convert(opposes(rem(a, b), b), a.type));
}

function floorMod(a: Expression, b: Expression): Expression {
  return isFloatType(a.type) ? sub(a, mul(call('floor', div(a, b)), b)) : divisorSignedMod(a, b);
}

function pow(base: Expression, exponent: Expression): Expression {
  if (exponent.kind === 'literal') {
    const power = Number(exponent.value);
    if (power === 1) return base;
    if (power === 2) return square(base);
    if (power === 3) return mul(square(base), base);
  }
  const y = convert(exponent, base.type);
  // Here C's pow gives 1 and JavaScript's gives NaN.
  const isOne = or(equal(base, 1), and(equal(base, -1), call('isInf', y)));
  return select(isOne, 1, call('pow', base, y));
}

function geluTanh(x: Expression): Expression {
  // (1 + tanh(u)) / 2 is the logistic function of 2u.
  const factor = 2 * Math.sqrt(2 / Math.PI);
  return logisticScaled(x, mul(x, add(factor, mul(0.044715 * factor, square(x)))));
}

function erfc(x: Expression): Expression {
  // Past 2, where 1 - erf(x) has few digits left, Laplace's continued fraction converges fast.
  let tail = x;
  for (let term = 12; term > 0; term--) tail = add(x, div(term / 2, tail));
  const far = div(exp(neg(square(x))), mul(tail, Math.sqrt(Math.PI)));
  return select(less(2, x), far, sub(1, call('erf', x)));
}

/** Winitzki's estimate, which is good to 2e-3, then a step of Halley's method. */
function erfinv(x: Expression): Expression {
  const size = abs(x);
  const logarithm = add(call('log1p', size), call('log1p', neg(size)));
  const spread = div(select(less(size, 0.5), call('log1p', neg(square(size))), logarithm), -0.147);
  const shift = sub(2 / (Math.PI * 0.147), mul(spread, 0.147 / 2));
  const guess = call('sqrt', div(spread, add(call('sqrt', add(square(shift), spread)), shift)));
  const excess = select(less(size, 0.5), sub(call('erf', guess), size), sub(sub(1, size), erfc(guess)));
  const step = mul(mul(excess, Math.sqrt(Math.PI) / 2), exp(square(guess)));
  const root = select(equal(size, 1), Infinity, sub(guess, div(step, add(1, mul(guess, step)))));
  return select(less(x, 0), neg(root), root);
}

export const elementwiseRows = {
  add: any(add),
  sub: any(sub),
  mul: any(mul),
  div: any(div),
  floorDiv: any(floorDiv),
  /** With the dividend's sign. */
  fmod: any(rem),
  /** With the divisor's sign; for floats, `a - floor(a / b) * b` rounded at each step. */
  floorMod: any(floorMod),
  /** With the divisor's sign, and no rounding on the way. */
  divisorSignedMod: any(divisorSignedMod),
  remainder: float(two('remainder')),
  remquoQuotient: { ...float(two('remquoQuotient')), result: 'int32' },
  pow: { ...float(pow), independent: 1 },
  atan2: float(two('atan2')),
  squaredDifference: any((a, b) => square(sub(a, b))),
  min: any(two('min')),
  max: any(two('max')),
  /** `b < a ? b : a` */
  smaller: any(smaller),
  /** `a < b ? b : a` */
  larger: any(larger),

  equal: test(equal),
  notEqual: test((a, b) => not(equal(a, b))),
  less: test(less),
  lessEqual: test(lessEqual),
  greater: test((a, b) => less(b, a)),
  greaterEqual: test((a, b) => lessEqual(b, a)),
  isNaN: floatTest('isNaN'),
  isInf: floatTest('isInf'),
  not: test((x) => equal(x, 0)),
  and: test((a, b) => and(truthOf(a), truthOf(b))),
  or: test((a, b) => or(truthOf(a), truthOf(b))),
  xor: test((a, b) => xor(truthOf(a), truthOf(b))),
  where: { ...any((condition, a, b) => select(equal(condition, 0), b, a)), independent: 0 },

  bitwiseAnd: integer(and),
  bitwiseOr: integer(or),
  bitwiseXor: integer(xor),
  bitwiseNot: integer((x) => xor(x, -1)),
  shiftLeft: integer(two('shiftLeft')),
  shiftRight: integer(two('shiftRight')),

  neg: any(neg),
  abs: any(abs),
  square: any(square),
  sign: any((x) => select(less(0, x), literal(1, x.type), select(less(x, 0), -1, x))),
  floor: rounding('floor'),
  ceil: rounding('ceil'),
  trunc: rounding('trunc'),
  roundEven: rounding('roundEven'),
  /** Halves go away from 0. */
  roundAway: float((x) => {
    const whole = call('trunc', x);
    return select(lessEqual(0.5, abs(sub(x, whole))), select(less(x, 0), sub(whole, 1), add(whole, 1)), whole);
  }),
  reciprocal: float((x) => div(1, x)),
  sqrt: float(one('sqrt')),
  rsqrt: float((x) => div(1, call('sqrt', x))),
  exp: float(exp),
  expm1: float(one('expm1')),
  log: float(one('log')),
  log1p: float(one('log1p')),
  sin: float(one('sin')),
  cos: float(one('cos')),
  tan: float(one('tan')),
  asin: float(one('asin')),
  acos: float(one('acos')),
  atan: float(one('atan')),
  sinh: float(one('sinh')),
  cosh: float(one('cosh')),
  tanh: float(tanh),
  asinh: float(one('asinh')),
  acosh: float(one('acosh')),
  atanh: float(one('atanh')),
  erf: float(one('erf')),
  erfc: float(erfc),
  erfinv: float(erfinv),

  relu: any((x) => larger(x, 0)),
  /** `x > 0 ? x : 0`, so NaN gives 0. */
  positivePart: any((x) => larger(0, x)),
  prelu: any((x, slope) => select(less(x, 0), mul(x, slope), x)),
  thresholdedRelu: any((x, threshold) => select(less(threshold, x), x, 0)),
  clip: any(clip),
  affine: any((x, scale, shift) => add(mul(x, scale), shift)),
  scaledTanh: float((x, outer, inner) => mul(outer, tanh(mul(inner, x)))),
  sigmoid: float((x) => logisticScaled(1, x)),
  silu: float((x) => logisticScaled(x, x)),
  mulSilu: float((a, gate) => mul(a, logisticScaled(gate, gate))),
  hardSigmoid: float((x, alpha, beta) => clip(add(mul(x, alpha), beta), 0, 1)),
  hardSwish: float((x) => mul(x, clip(add(mul(x, 1 / 6), 0.5), 0, 1))),
  gelu: float((x) => mul(mul(x, 0.5), add(1, call('erf', mul(x, Math.SQRT1_2))))),
  geluTanh: float(geluTanh),
  elu: float(elu),
  selu: float((x, alpha, gamma) => mul(gamma, elu(x, alpha))),
  softplus: float(softplus),
  softsign: float((x) => div(x, add(1, abs(x)))),
  mish: float((x) => mul(x, tanh(softplus(x)))),
} satisfies Record<string, Row>;

export type ElementwiseName = keyof typeof elementwiseRows;
