// Instructions as typed functions over terms, so that kernels read as arithmetic and never touch the stack.
import { type Code, fixed, floatBits, signed, unsigned, type ValueType } from './encoding.ts';

export interface Term<Type extends ValueType = ValueType> {
  readonly type: Type;
  readonly code: Code;
}

export type Vector = Term<'v128'>;
export type Int = Term<'i32'> | number;

/** A bare number is a constant of the type that the instruction takes; in a vector, a float in every lane. */
export type Argument<Type extends ValueType> = Term<Type> | number;

const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];

export function constant<Type extends ValueType>(type: Type, value: number | bigint): Term<Type> {
  const number = Number(value);
  if (type === 'i32') return { type, code: [0x41, signed(number | 0)] };
  if (type === 'i64') return { type, code: [0x42, signed(BigInt.asIntN(64, BigInt(value)))] };
  if (type === 'f32') return { type, code: [0x43, fixed('Float32', number)] };
  if (type === 'f64') return { type, code: [0x44, fixed('Float64', number)] };
  return intVector(floatBits(number)) as Term<Type>;
}

export function vectorLiteral(lanes: readonly number[]): Vector {
  return vector(
    simd(12),
    [0, 1, 2, 3].map((lane) => fixed('Int32', lanes[lane % lanes.length])),
  );
}

/** The lanes repeat to fill it. Unless all are 0, `FunctionBuilder` keeps it in a local. */
export function intVector(...lanes: number[]): Vector {
  return lanes.some((lane) => lane !== 0) ? vector(lanes.join()) : vectorLiteral(lanes);
}

export function codeOf<Type extends ValueType>(type: Type, argument: Argument<Type>): Code {
  return typeof argument === 'number' ? constant(type, argument).code : argument.code;
}

export type Operation<From extends ValueType, To extends ValueType = From> = (...args: Argument<From>[]) => Term<To>;

export function operation<From extends ValueType, To extends ValueType>(
  from: From,
  to: To,
  opcode: Code,
): Operation<From, To> {
  return (...args) => ({ type: to, code: [args.map((argument) => codeOf(from, argument)), opcode] });
}

function family<From extends ValueType, To extends ValueType, Name extends string>(
  from: From,
  to: To,
  opcodes: Record<Name, number>,
): Record<Name, Operation<From, To>> {
  const entries = Object.entries<number>(opcodes).map(([name, opcode]) => [
    name,
    operation(from, to, from === 'v128' ? simd(opcode) : opcode),
  ]);
  return Object.fromEntries(entries);
}

// biome-ignore format: a table
export const i32 = family('i32', 'i32', {
  isZero: 0x45, equal: 0x46, notEqual: 0x47, less: 0x48, lessU: 0x49, lessEqual: 0x4c, lessEqualU: 0x4d,
  add: 0x6a, sub: 0x6b, mul: 0x6c, div: 0x6d, divU: 0x6e, rem: 0x6f, remU: 0x70,
  and: 0x71, or: 0x72, xor: 0x73, shiftLeft: 0x74, shiftRight: 0x75, shiftRightU: 0x76,
});

// biome-ignore format: a table
export const i64 = {
  ...family('i64', 'i32', { equal: 0x51, less: 0x53, lessU: 0x54, lessEqual: 0x57, lessEqualU: 0x58 }),
  ...family('i64', 'i64', {
    add: 0x7c, sub: 0x7d, mul: 0x7e, div: 0x7f, divU: 0x80, rem: 0x81, remU: 0x82,
    and: 0x83, or: 0x84, xor: 0x85, shiftLeft: 0x86, shiftRight: 0x87, shiftRightU: 0x88,
  }),
  fromBits: operation('f64', 'i64', 0xbd),
};

// biome-ignore format: a table
export const f64 = {
  ...family('f64', 'i32', { equal: 0x61, notEqual: 0x62, less: 0x63, lessEqual: 0x65 }),
  ...family('f64', 'f64', {
    abs: 0x99, neg: 0x9a, ceil: 0x9b, floor: 0x9c, trunc: 0x9d, roundEven: 0x9e, sqrt: 0x9f,
    add: 0xa0, sub: 0xa1, mul: 0xa2, div: 0xa3, min: 0xa4, max: 0xa5, copySign: 0xa6,
  }),
  fromBits: operation('i64', 'f64', 0xbf),
};

// biome-ignore format: a table
export const f32x4 = family('v128', 'v128', {
  equal: 65, notEqual: 66, less: 67, lessEqual: 69, ceil: 103, floor: 104, trunc: 105, roundEven: 106,
  abs: 224, neg: 225, sqrt: 227, add: 228, sub: 229, mul: 230, div: 231, min: 232, max: 233,
  smaller: 234, larger: 235, fromInt: 250, fromIntU: 251, relaxedMulAdd: 261,
});

// biome-ignore format: a table
export const i32x4 = family('v128', 'v128', {
  equal: 55, notEqual: 56, less: 57, lessU: 58, lessEqual: 61, lessEqualU: 62, and: 78, or: 80, xor: 81,
  abs: 160, neg: 161, add: 174, sub: 177, mul: 181, min: 182, minU: 183, max: 184, maxU: 185,
  fromFloat: 248, fromFloatU: 249,
});

function vector(...code: Code[]): Vector {
  return { type: 'v128', code };
}

// The alignment is only a hint, and 1 is always true.
const place = (offset: number): Code => [0, unsigned(offset)];

export const v128 = {
  load: (address: Int, offset = 0): Vector => vector(codeOf('i32', address), simd(0), place(offset)),
  loadSplat: (address: Int, offset = 0): Vector => vector(codeOf('i32', address), simd(9), place(offset)),
  loadLane: (address: Int, into: Vector, lane: number): Vector =>
    vector(codeOf('i32', address), into.code, simd(86), place(0), lane),
  store: (address: Int, value: Vector, offset = 0): Code => [
    codeOf('i32', address),
    value.code,
    simd(11),
    place(offset),
  ],
  storeLane: (address: Int, value: Vector, lane: number, offset = 0): Code => [
    [codeOf('i32', address), value.code, simd(90)],
    [place(offset), lane],
  ],
  splat: (value: Term): Vector => vector(value.code, simd(value.type === 'f32' ? 19 : 17)),
  lane: <Type extends 'i32' | 'f32'>(type: Type, value: Vector, lane: number): Term<Type> => ({
    type,
    code: [value.code, simd(type === 'f32' ? 31 : 27), lane],
  }),
  withLane: (value: Vector, lane: number, item: Term): Vector =>
    vector(value.code, item.code, simd(item.type === 'f32' ? 32 : 28), lane),
  /** Lanes 0 to 3 are those of `a`, and 4 to 7 those of `b`. */
  shuffle: (a: Vector, b: Vector, lanes: readonly number[]): Vector =>
    vector(a.code, b.code, simd(13), ...lanes.map((lane) => [0, 1, 2, 3].map((byte) => 4 * lane + byte))),
  select: (mask: Vector, whenSet: Argument<'v128'>, otherwise: Argument<'v128'>): Vector =>
    vector(codeOf('v128', whenSet), codeOf('v128', otherwise), mask.code, simd(82)),
  shiftLeft: (value: Vector, bits: number): Vector => vector(value.code, codeOf('i32', bits), simd(171)),
  shiftRight: (value: Vector, bits: number): Vector => vector(value.code, codeOf('i32', bits), simd(172)),
  shiftRightU: (value: Vector, bits: number): Vector => vector(value.code, codeOf('i32', bits), simd(173)),
};

type NumberType = Exclude<ValueType, 'v128'>;
const LOADS = { i32: 0x28, i64: 0x29, f32: 0x2a, f64: 0x2b };
const STORES = { i32: 0x36, i64: 0x37, f32: 0x38, f64: 0x39 };

export function load<Type extends NumberType>(type: Type, address: Int, offset = 0): Term<Type> {
  return { type, code: [codeOf('i32', address), LOADS[type], place(offset)] };
}

export function store(address: Int, value: Term, offset = 0): Code {
  return [codeOf('i32', address), value.code, STORES[value.type as NumberType], place(offset)];
}

export function select<Type extends ValueType>(
  condition: Term<'i32'>,
  whenTrue: Term<Type>,
  otherwise: Argument<Type>,
): Term<Type> {
  const { type } = whenTrue;
  return { type, code: [whenTrue.code, codeOf(type, otherwise), condition.code, 0x1b] };
}

export function min(a: Term<'i32'>, b: Int): Term<'i32'> {
  return select(i32.less(a, b), a, b);
}

export function max(a: Term<'i32'>, b: Int): Term<'i32'> {
  return select(i32.less(b, a), a, b);
}

/** `base + index * step` */
export function offsetBy(base: Int, index: Int, step: Int): Term<'i32'> {
  return i32.add(base, i32.mul(index, step));
}
