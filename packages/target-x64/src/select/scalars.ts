// Integers, addresses and truth values. Every instruction here is 32 bits wide, and so clears a register's high half.
import { constant, i32, select, type Term } from '@tensel/backend-cpu/internal';
import { type Condition, type Form, general } from '../forms.ts';
import { Memory, RAX, RDX, type Register } from '../machine.ts';
import { isCallOf, type Lowering, type Lowerings, type Selector } from './selector.ts';

// biome-ignore format: a table
const TESTS: Record<string, Condition | undefined> = {
  'i32.equal': 'e', 'i32.notEqual': 'ne', 'address.notEqual': 'ne',
  'i32.less': 'l', 'i32.lessU': 'b', 'i32.lessEqual': 'le', 'i32.lessEqualU': 'be',
};
const MIRRORED: Partial<Record<Condition, Condition>> = { l: 'g', b: 'a', le: 'ge', be: 'ae' };
const SCALES = [2, 4, 8];

/** Sets the flags, and gives the condition under which the term holds. */
export function compare(selector: Selector, term: Term): Condition {
  const condition = term.kind === 'call' ? TESTS[term.operation] : undefined;
  if (!condition || term.kind !== 'call') {
    selector.perform(general.cmp_constant, [selector.register(term)], { immediate: 0 });
    return 'ne';
  }
  const isMirrored = selector.valueOf(term.args[0]) !== undefined;
  const [a, b] = isMirrored ? term.args.toReversed() : term.args;
  const immediate = selector.valueOf(b);
  if (immediate === undefined) selector.perform(general.cmp, [selector.register(a), selector.operand(b)]);
  else selector.perform(general.cmp_constant, [selector.operand(a)], { immediate });
  return isMirrored ? (MIRRORED[condition] ?? condition) : condition;
}

export function chooseScalar(selector: Selector, [condition, whenTrue, whenFalse]: readonly Term[]): Register {
  // Computing these may change the flags, so the comparison comes last.
  const [chosen, other] = [selector.register(whenTrue), selector.register(whenFalse)];
  return selector.update(general[`cmov${compare(selector, condition)}`], other, [chosen]);
}

/** With a constant last, where it can be an immediate. */
function commuted(selector: Selector, args: readonly Term[]): readonly Term[] {
  return selector.valueOf(args[0]) === undefined ? args : [args[1], args[0]];
}

function binary(selector: Selector, form: Form, withConstant: Form, [a, b]: readonly Term[]): Register {
  const immediate = selector.valueOf(b);
  if (immediate === undefined) return selector.update(form, selector.register(a), [selector.operand(b)]);
  return selector.update(withConstant, selector.register(a), [], { immediate });
}

function bitwise(name: 'and' | 'or' | 'xor'): Lowering {
  return (selector, args) => binary(selector, general[name], general[`${name}_constant`], commuted(selector, args));
}

const add: Lowering = (selector, args) => {
  const { 0: a, 1: b } = commuted(selector, args);
  const bytes = selector.valueOf(b);
  if (bytes === 0) return a;
  const base = selector.register(a);
  if (bytes !== undefined) return selector.compute('general', general.lea, [new Memory(base, bytes)]);
  const [index, factor] = isCallOf(b, 'i32.mul') ? commuted(selector, b.args) : [];
  const scale = factor && SCALES.find((each) => each === selector.valueOf(factor));
  return selector.compute('general', general.lea, [new Memory(base, 0, selector.register(scale ? index : b), scale)]);
};

const exponentOf = (value: number | undefined): number | undefined =>
  value !== undefined && value > 0 && (value & (value - 1)) === 0 ? 31 - Math.clz32(value) : undefined;

const multiply: Lowering = (selector, args) => {
  const [a, b] = commuted(selector, args);
  const [known, immediate] = [selector.valueOf(a), selector.valueOf(b)];
  if (immediate === undefined) return selector.update(general.imul, selector.register(a), [selector.operand(b)]);
  if (known !== undefined) return constant('i32', Math.imul(known, immediate));
  const exponent = exponentOf(immediate);
  if (exponent !== undefined) return i32.shiftLeft(a as Term<'i32'>, exponent);
  return selector.compute('general', general.imul_constant, [selector.operand(a)], { immediate });
};

function shift(name: 'shl' | 'shr' | 'sar'): Lowering {
  return (selector, [value, count]) => {
    const immediate = selector.valueOf(count);
    if (immediate === 0) return value;
    const source = selector.register(value);
    if (immediate !== undefined) return selector.update(general[name], source, [], { immediate: immediate & 31 });
    return selector.compute('general', general[`${name}x`], [source, selector.register(count)]);
  };
}

function divide(selector: Selector, isSigned: boolean, a: Term, b: Term, result: Register): Register {
  const [dividend, divisor] = [selector.register(a), selector.register(b)];
  selector.copy(dividend, RAX);
  if (isSigned) selector.perform(general.cdq, []);
  else selector.computeInto(RDX, general.mov_constant, [], { immediate: 0 });
  selector.perform(isSigned ? general.idiv : general.div, [divisor]);
  return selector.copy(result);
}

const truthValue: Lowering = (selector, _args, call) =>
  chooseScalar(selector, [call, constant('i32', 1), constant('i32', 0)]);

export const scalarLowerings: Lowerings = {
  ...Object.fromEntries(Object.keys(TESTS).map((name) => [name, truthValue])),
  'bool.and': bitwise('and'),
  'bool.or': bitwise('or'),
  'address.add': add,
  'i32.add': add,
  'i32.sub': (selector, args) => binary(selector, general.sub, general.sub_constant, args),
  'i32.mul': multiply,
  'i32.and': bitwise('and'),
  'i32.or': bitwise('or'),
  'i32.xor': bitwise('xor'),
  'i32.shiftLeft': shift('shl'),
  'i32.shiftRight': shift('sar'),
  'i32.shiftRightU': shift('shr'),
  'i32.fromBool': (_selector, [value]) => value,
  'i32.div': (selector, [a, b]) => divide(selector, true, a, b, RAX),
  'i32.divU'(selector, [a, b]) {
    const exponent = exponentOf(selector.valueOf(b));
    return exponent === undefined ? divide(selector, false, a, b, RAX) : i32.shiftRightU(a as Term<'i32'>, exponent);
  },
  'i32.rem'(selector, [a, b]) {
    // The processor faults on the lowest value over -1, even for the remainder. Over 1 that is 0 as well.
    const divisor = selector.keep<'i32'>(b);
    return divide(selector, true, a, select(i32.notEqual(divisor, -1), divisor, 1), RDX);
  },
  'i32.remU': (selector, [a, b]) => divide(selector, false, a, b, RDX),
};
