// What each instruction means. Results are rounded or wrapped into their type after every instruction.
import { nearestHalf } from '@tensel/formats/internal';
import { exactRemquo } from '@tensel/math/internal';
import { fitters, isBigType, isFloatType, rangeOf, type Scalar, type ScalarType } from '../scalar.ts';
import { erf } from './erf.ts';

/** Float instructions that mean what `Math` means by the same name. */
export const mathInstructions = [
  'floor',
  'ceil',
  'trunc',
  'sqrt',
  'exp',
  'expm1',
  'log',
  'log1p',
  'pow',
  'sin',
  'cos',
  'tan',
  'asin',
  'acos',
  'atan',
  'atan2',
  'sinh',
  'cosh',
  'tanh',
  'asinh',
  'acosh',
  'atanh',
] as const;

export type MathInstruction = (typeof mathInstructions)[number];

// Written for numbers; those in `common` work on two bigints as they stand.
type Meaning = (a: number, b: number, c: number) => number;
export type ScalarFunction = (a: Scalar, b: Scalar, c: Scalar) => Scalar;

const common = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  neg: (a) => -a,
  abs: (a) => (a <= 0 ? -a : a),
  /** `min` and `max` propagate NaN. */
  min: (a, b) => (b < a ? b : a),
  max: (a, b) => (a < b ? b : a),
  /** `smaller` and `larger` keep their first argument unless the second beats it. */
  smaller: (a, b) => (b < a ? b : a),
  larger: (a, b) => (a < b ? b : a),
  equal: (a, b) => Number(a === b),
  less: (a, b) => Number(a < b),
  lessEqual: (a, b) => Number(a <= b),
  /** Integers truncate, and give 0 for a zero divisor. */
  div: (a, b) => (b ? a / b : 0),
  /** Truncated remainder. Integers give the dividend for a zero divisor. */
  rem: (a, b) => (b ? a % b : a),
  select: (condition, a, b) => (condition ? a : b),
} satisfies Record<string, Meaning>;

const bitwise = {
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  /** Shift counts are taken modulo the width. */
  shiftLeft: (a, b) => a << b,
  shiftRight: (a, b) => a >> b,
} satisfies Record<string, Meaning>;

function roundEven(a: number): number {
  const rounded = Math.round(a);
  const result = rounded - a === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
  return result === 0 ? a * 0 : result;
}

const floatOnly = {
  roundEven,
  roundToHalf: nearestHalf,
  erf,
  isNaN: (a) => Number(Number.isNaN(a)),
  isInf: (a) => Number(Math.abs(a) === Infinity),
  remainder: (a, b) => exactRemquo(a, b).remainder,
  remquoQuotient: (a, b) => exactRemquo(a, b).quotient,
} satisfies Record<string, Meaning>;

export type Instruction =
  | MathInstruction
  | keyof typeof common
  | keyof typeof bitwise
  | keyof typeof floatOnly
  /** Floats truncate into integers and saturate, with NaN as 0. Integers wrap. */
  | 'convert';

type Meanings = Partial<Record<Instruction, Meaning>>;

const floatMeanings: Meanings = {
  ...common,
  ...floatOnly,
  ...Object.fromEntries(mathInstructions.map((name) => [name, Math[name]])),
  abs: Math.abs,
  min: Math.min,
  max: Math.max,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
};

const bigMeanings = {
  ...common,
  ...bitwise,
  shiftLeft: (a: bigint, b: bigint) => a << (b & 63n),
  shiftRight: (a: bigint, b: bigint) => a >> (b & 63n),
} as unknown as Meanings;

const meanings: Record<ScalarType, Meanings> = {
  f32: floatMeanings,
  f64: floatMeanings,
  i32: { ...common, ...bitwise, mul: Math.imul },
  u32: { ...common, ...bitwise, mul: Math.imul, shiftRight: (a, b) => a >>> b },
  i64: bigMeanings,
  u64: bigMeanings,
};

/** Rounds once: going through a double would round twice. */
function bigToFloat32(value: bigint): number {
  const isExact = BigInt.asIntN(54, value) === value;
  const sticky = isExact || (value & 0xfffn) === 0n ? value : (value & ~0xfffn) | 0x800n;
  return Math.fround(Number(sticky));
}

function conversion(from: ScalarType, to: ScalarType): (value: Scalar) => Scalar {
  if (isBigType(from) && to === 'f32') return (value) => bigToFloat32(value as bigint);
  if (!isFloatType(from) || isFloatType(to)) return fitters[to];
  const [lowest, highest] = rangeOf(({ i32: 'int32', u32: 'uint32', i64: 'int64', u64: 'uint64' } as const)[to]);
  return (value) => {
    if (value <= lowest) return lowest;
    return value >= highest ? highest : fitters[to](value || 0);
  };
}

/** An instruction as a function, from its last argument's type to its result's. */
export function scalarFunction(instruction: Instruction, from: ScalarType, to: ScalarType): ScalarFunction {
  if (instruction === 'convert') return conversion(from, to);
  const meaning = meanings[from][instruction] as ScalarFunction | undefined;
  if (!meaning) throw new TypeError(`${instruction} is not defined on ${from}`);
  const fit = fitters[to];
  return (a, b, c) => fit(meaning(a, b, c));
}
