// Instructions on one lane: all those of the 64-bit types, and those that SIMD lacks.
import { type Instruction, isBigType, isFloatType, type ScalarType } from '@tensel/ops/internal';
import type { Code } from '../wasm/encoding.ts';
import type { FunctionBuilder } from '../wasm/function.ts';
import { constant, f64, i32, i64, operation, select, type Term } from '../wasm/instructions.ts';
import { callMath, type MathImport } from './math-imports.ts';

type Double = Term<'f64'>;
type Operations = Record<string, (...args: (Term | number)[]) => Term>;

export const laneTypes = { f32: 'f32', f64: 'f64', i32: 'i32', u32: 'i32', i64: 'i64', u64: 'i64' } as const;

/** By the type converted to, then from. What is absent keeps its bits. */
// biome-ignore format: a table
const CONVERSIONS: Record<ScalarType, Partial<Record<ScalarType, Code>>> = {
  f32: { f64: 0xb6, i32: 0xb2, u32: 0xb3, i64: 0xb4, u64: 0xb5 },
  f64: { f32: 0xbb, i32: 0xb7, u32: 0xb8, i64: 0xb9, u64: 0xba },
  i32: { f32: [0xfc, 0], f64: [0xfc, 2], i64: 0xa7, u64: 0xa7 },
  u32: { f32: [0xfc, 1], f64: [0xfc, 3], i64: 0xa7, u64: 0xa7 },
  i64: { f32: [0xfc, 4], f64: [0xfc, 6], i32: 0xac, u32: 0xad },
  u64: { f32: [0xfc, 5], f64: [0xfc, 7], i32: 0xac, u32: 0xad },
};

function convert(value: Term, from: ScalarType, to: ScalarType): Term {
  return operation(value.type, laneTypes[to], CONVERSIONS[to][from] ?? [])(value);
}

function integerInstruction(instruction: Instruction, type: ScalarType, [a, b]: readonly Term[]): Term {
  const operations = (isBigType(type) ? i64 : i32) as unknown as Operations;
  const isUnsigned = type === 'u32' || type === 'u64';
  const apply = (name: string, ...args: (Term | number)[]): Term =>
    ((isUnsigned && operations[`${name}U`]) || operations[name])(...args);
  const holds = (name: string, ...args: (Term | number)[]): Term<'i32'> => apply(name, ...args) as Term<'i32'>;
  switch (instruction) {
    case 'neg':
      return apply('sub', 0, a);
    case 'abs':
      return select(holds('less', a, 0), apply('sub', 0, a), a);
    case 'min':
    case 'smaller':
      return select(holds('less', b, a), b, a);
    case 'max':
    case 'larger':
      return select(holds('less', a, b), b, a);
    case 'div': {
      // WebAssembly traps on a zero divisor and on the lowest value over -1, where a product gives what is wanted.
      const traps = i32.or(holds('equal', b, 0), isUnsigned ? 0 : holds('equal', b, -1));
      return select(traps, apply('mul', a, b), apply('div', a, select(traps, constant(b.type, 1), b)));
    }
    case 'rem':
      return select(holds('equal', b, 0), a, apply('rem', a, select(holds('equal', b, 0), constant(b.type, 1), b)));
    default:
      return apply(instruction, a, b);
  }
}

function remquo(fn: FunctionBuilder, a: Double, b: Double): { remainder: Double; quotient: Term } {
  const divisor = fn.let(f64.abs(b));
  // Taking out multiples of 128 divisors is exact and keeps the quotient's low bits.
  const reduced = fn.let(callMath('rem', f64.abs(a), f64.mul(divisor, 128)));
  const rest = fn.let(callMath('rem', reduced, divisor));
  const count = fn.let(convert(f64.roundEven(f64.div(f64.sub(reduced, rest), divisor)), 'f64', 'i32') as Term<'i32'>);
  const shortfall = fn.let(f64.sub(divisor, rest));
  const roundsUp = fn.let(i32.or(f64.less(shortfall, rest), i32.and(f64.equal(shortfall, rest), count)));
  const quotient = fn.let(i32.and(i32.add(count, roundsUp), 127));
  return {
    remainder: f64.mul(select(roundsUp, f64.neg(shortfall), rest), f64.copySign(1, a)),
    quotient: select(f64.equal(f64.copySign(1, a), f64.copySign(1, b)), quotient, i32.sub(0, quotient)),
  };
}

/** Adding and taking away a power of two that is large enough rounds off the low bits. */
function roundToHalf(fn: FunctionBuilder, x: Double): Double {
  const size = fn.let(f64.min(f64.abs(x), 65536));
  const power = f64.fromBits(i64.and(i64.fromBits(f64.max(size, 2 ** -14)), constant('i64', 0x7ffn << 52n)));
  const shifter = fn.let(f64.mul(power, 2 ** 42));
  const rounded = fn.let(f64.sub(f64.add(size, shifter), shifter));
  return f64.copySign(select(f64.equal(rounded, 65536), constant('f64', Infinity), rounded), x);
}

/** The reference's series, with as many terms as its largest argument needs. */
function erf(fn: FunctionBuilder, value: Double): Double {
  const x = fn.let(f64.max(f64.min(value, 6), -6));
  const [term, sum] = [fn.let(x), fn.let(x)];
  fn.for(3, 240, 2, (odd) => {
    fn.set(term, f64.mul(term, f64.div(f64.mul(f64.add(x, x), x), convert(odd, 'i32', 'f64') as Double)));
    fn.set(sum, f64.add(sum, term));
  });
  const scale = f64.mul(2 / Math.sqrt(Math.PI), callMath('exp', f64.neg(f64.mul(x, x))));
  return f64.max(f64.min(f64.mul(scale, sum), 1), -1);
}

function doubleInstruction(fn: FunctionBuilder, instruction: Instruction, args: readonly Double[]): Term {
  const [a, b] = args;
  switch (instruction) {
    case 'smaller':
      return select(f64.less(b, a), b, a);
    case 'larger':
      return select(f64.less(a, b), b, a);
    case 'isNaN':
      return f64.notEqual(a, a);
    case 'isInf':
      return f64.equal(f64.abs(a), Infinity);
    case 'remainder':
      return remquo(fn, a, b).remainder;
    case 'remquoQuotient':
      return remquo(fn, a, b).quotient;
    case 'roundToHalf':
      return roundToHalf(fn, a);
    case 'erf':
      return erf(fn, a);
    default:
      return (f64 as unknown as Operations)[instruction]?.(...args) ?? callMath(instruction as MathImport, a, b);
  }
}

/** `from` is the type of the last argument. The arguments must be cheap to evaluate again. */
export function scalarInstruction(
  fn: FunctionBuilder,
  instruction: Instruction,
  from: ScalarType,
  to: ScalarType,
  args: readonly Term[],
): Term {
  if (instruction === 'convert') return convert(args[0], from, to);
  if (instruction === 'select') return select(args[0] as Term<'i32'>, args[1], args[2]);
  if (!isFloatType(from)) return integerInstruction(instruction, from, args);
  const doubles = args.map((argument) => convert(argument, from, 'f64') as Double);
  const result = doubleInstruction(fn, instruction, doubles);
  return to === 'f32' ? convert(result, 'f64', to) : result;
}
