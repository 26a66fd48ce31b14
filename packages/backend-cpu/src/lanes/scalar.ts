// Instructions on one lane: all those of the 64-bit types, and those that SIMD lacks.
import { type Instruction, isBigType, isFloatType, type ScalarType } from '@tensel/ops/internal';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Term } from '../vector/code.ts';
import { bool, f32, f64, i32, i64, math, select } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';

type Double = Term<'f64'>;
type Operations = Record<string, (...args: (Term | number)[]) => Numeric>;
type Numeric = Term<'i32' | 'i64' | 'f32' | 'f64'>;

/** By the type converted to, then from. What is absent keeps its bits. */
const CONVERSIONS: Record<ScalarType, Partial<Record<ScalarType, (value: never) => Term>>> = {
  f32: { f64: f32.fromF64, i32: f32.fromI32, u32: f32.fromI32U, i64: f32.fromI64, u64: f32.fromI64U },
  f64: { f32: f64.fromF32, i32: f64.fromI32, u32: f64.fromI32U, i64: f64.fromI64, u64: f64.fromI64U },
  i32: { f32: i32.fromF32, f64: i32.fromF64, i64: i32.fromI64, u64: i32.fromI64 },
  u32: { f32: i32.fromF32U, f64: i32.fromF64U, i64: i32.fromI64, u64: i32.fromI64 },
  i64: { f32: i64.fromF32, f64: i64.fromF64, i32: i64.fromI32, u32: i64.fromI32U },
  u64: { f32: i64.fromF32U, f64: i64.fromF64U, i32: i64.fromI32, u32: i64.fromI32U },
};

function convert(value: Term, from: ScalarType, to: ScalarType): Term {
  return CONVERSIONS[to][from]?.(value as never) ?? value;
}

function integerInstruction(instruction: Instruction, type: ScalarType, [a, b]: readonly Numeric[]): Term {
  const operations = (isBigType(type) ? i64 : i32) as unknown as Operations;
  const isUnsigned = type === 'u32' || type === 'u64';
  const apply = (name: string, ...args: (Term | number)[]): Numeric =>
    ((isUnsigned && operations[`${name}U`]) || operations[name])(...args);
  const holds = (name: string, ...args: (Term | number)[]): Term<'bool'> =>
    apply(name, ...args) as Term as Term<'bool'>;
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
      // Operations must not divide by zero, nor the lowest value by -1. There a product gives what is wanted.
      const isSpecial = isUnsigned ? holds('equal', b, 0) : bool.or(holds('equal', b, 0), holds('equal', b, -1));
      return select(isSpecial, apply('mul', a, b), apply('div', a, select(isSpecial, constant(b.type, 1), b)));
    }
    case 'rem':
      return select(holds('equal', b, 0), a, apply('rem', a, select(holds('equal', b, 0), constant(b.type, 1), b)));
    default:
      return apply(instruction, a, b);
  }
}

function remquo(fn: KernelBuilder, a: Double, b: Double): { remainder: Double; quotient: Term } {
  const divisor = fn.let(f64.abs(b));
  // Taking out multiples of 128 divisors is exact and keeps the quotient's low bits.
  const reduced = fn.let(math.rem(f64.abs(a), f64.mul(divisor, 128)));
  const rest = fn.let(math.rem(reduced, divisor));
  const count = fn.let(i32.fromF64(f64.roundEven(f64.div(f64.sub(reduced, rest), divisor))));
  const shortfall = fn.let(f64.sub(divisor, rest));
  const isOdd = i32.equal(i32.and(count, 1), 1);
  const roundsUp = fn.let(bool.or(f64.less(shortfall, rest), bool.and(f64.equal(shortfall, rest), isOdd)));
  const quotient = fn.let(i32.and(i32.add(count, i32.fromBool(roundsUp)), 127));
  return {
    remainder: f64.mul(select(roundsUp, f64.neg(shortfall), rest), f64.copySign(1, a)),
    quotient: select(f64.equal(f64.copySign(1, a), f64.copySign(1, b)), quotient, i32.sub(0, quotient)),
  };
}

/** Adding and taking away a power of two that is large enough rounds off the low bits. */
function roundToHalf(fn: KernelBuilder, x: Double): Double {
  const size = fn.let(f64.min(f64.abs(x), 65536));
  const power = f64.fromBits(i64.and(i64.fromBits(f64.max(size, 2 ** -14)), constant('i64', 0x7ffn << 52n)));
  const shifter = fn.let(f64.mul(power, 2 ** 42));
  const rounded = fn.let(f64.sub(f64.add(size, shifter), shifter));
  return f64.copySign(select(f64.equal(rounded, 65536), constant('f64', Infinity), rounded), x);
}

/** The reference's series, with as many terms as its largest argument needs. */
function erf(fn: KernelBuilder, value: Double): Double {
  const x = fn.let(f64.max(f64.min(value, 6), -6));
  const [term, sum] = [fn.let(x), fn.let(x)];
  fn.for(3, 240, 2, (odd) => {
    fn.set(term, f64.mul(term, f64.div(f64.mul(f64.add(x, x), x), f64.fromI32(odd))));
    fn.set(sum, f64.add(sum, term));
  });
  const scale = f64.mul(2 / Math.sqrt(Math.PI), math.exp(f64.neg(f64.mul(x, x)), 0));
  return f64.max(f64.min(f64.mul(scale, sum), 1), -1);
}

function doubleInstruction(fn: KernelBuilder, instruction: Instruction, args: readonly Double[]): Term {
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
      return (
        (f64 as unknown as Operations)[instruction]?.(...args) ?? math[instruction as keyof typeof math](a, b ?? 0)
      );
  }
}

/** `from` is the type of the last argument. The arguments must be cheap to evaluate again. */
export function scalarInstruction(
  fn: KernelBuilder,
  instruction: Instruction,
  from: ScalarType,
  to: ScalarType,
  args: readonly Term[],
): Term {
  if (instruction === 'convert') return convert(args[0], from, to);
  const numbers = args as readonly Numeric[];
  if (instruction === 'select') return select(i32.notEqual(args[0] as Term<'i32'>, 0), numbers[1], numbers[2]);
  const result = isFloatType(from)
    ? doubleInstruction(
        fn,
        instruction,
        args.map((argument) => convert(argument, from, 'f64') as Double),
      )
    : integerInstruction(instruction, from, numbers);
  if (result.type === 'bool') return i32.fromBool(result as Term<'bool'>);
  return to === 'f32' ? convert(result, 'f64', to) : result;
}
