// The operations of the vector IR, as functions that make terms. A name that is also one of the instructions of
// expressions means the same, unless a comment says otherwise. A final `U` takes integers as unsigned.
// Integers wrap, and shift counts are taken modulo the width. Floats truncate into integers and saturate, with NaN as 0.
import { mathInstructions } from '@tensel/ops/internal';
import { type Int, isVector, type Pointer, type Term, type Type, type VectorType } from './code.ts';
import { type Argument, constant, createCall, family, having, termOf } from './terms.ts';

const INTEGER_TESTS = ['equal', 'notEqual', 'less', 'lessU', 'lessEqual', 'lessEqualU'] as const;
const FLOAT_TESTS = ['equal', 'notEqual', 'less', 'lessEqual'] as const;
const WRAPPING = ['add', 'sub', 'mul', 'and', 'or', 'xor'] as const;
const SHIFTS = ['shiftLeft', 'shiftRight', 'shiftRightU'] as const;
/** The divisor must not be 0, nor -1 under the lowest value for `div`. */
const DIVISIONS = ['div', 'divU', 'rem', 'remU'] as const;
const FLOAT_UNARY = ['abs', 'neg', 'sqrt', 'ceil', 'floor', 'trunc', 'roundEven'] as const;
const FLOAT_BINARY = ['add', 'sub', 'mul', 'div', 'min', 'max'] as const;

export const bool = family('bool', having(['bool', 'bool'], 'bool', ['and', 'or']));

export const address = family('address', {
  /** Adds a signed number of bytes. The result may lie outside the heap, as long as nothing is accessed through it. */
  ...having(['address', 'i32'], 'address', ['add']),
  ...having(['address', 'address'], 'bool', ['notEqual']),
});

export const i32 = family('i32', {
  ...having(['i32', 'i32'], 'i32', [...WRAPPING, ...SHIFTS, ...DIVISIONS]),
  ...having(['i32', 'i32'], 'bool', INTEGER_TESTS),
  ...having(['bool'], 'i32', ['fromBool']),
  ...having(['i64'], 'i32', ['fromI64']),
  ...having(['f32'], 'i32', ['fromF32', 'fromF32U']),
  ...having(['f64'], 'i32', ['fromF64', 'fromF64U']),
});

export const i64 = family('i64', {
  ...having(['i64', 'i64'], 'i64', [...WRAPPING, ...SHIFTS, ...DIVISIONS]),
  ...having(['i64', 'i64'], 'bool', INTEGER_TESTS),
  ...having(['i32'], 'i64', ['fromI32', 'fromI32U']),
  ...having(['f32'], 'i64', ['fromF32', 'fromF32U']),
  ...having(['f64'], 'i64', ['fromF64', 'fromF64U', 'fromBits']),
});

/** Arithmetic on float32 is done in vectors. */
export const f32 = family('f32', {
  ...having(['i32'], 'f32', ['fromI32', 'fromI32U']),
  ...having(['i64'], 'f32', ['fromI64', 'fromI64U']),
  ...having(['f64'], 'f32', ['fromF64']),
});

export const f64 = family('f64', {
  ...having(['f64'], 'f64', FLOAT_UNARY),
  ...having(['f64', 'f64'], 'f64', [...FLOAT_BINARY, 'copySign']),
  ...having(['f64', 'f64'], 'bool', FLOAT_TESTS),
  ...having(['i32'], 'f64', ['fromI32', 'fromI32U']),
  ...having(['i64'], 'f64', ['fromI64', 'fromI64U', 'fromBits']),
  ...having(['f32'], 'f64', ['fromF32']),
});

/** `Math`'s functions, and `%` as `rem`. Those of one argument ignore the second. */
export const math = family('math', having(['f64', 'f64'], 'f64', [...mathInstructions, 'rem']));

export const mask = family('mask', {
  ...having(['mask', 'mask'], 'mask', ['and', 'or']),
  ...having(['mask'], 'mask', ['not']),
  /** The lanes whose index is below a signed count. */
  ...having(['i32'], 'mask', ['firstLanes']),
});

export const f32x = family('f32x', {
  ...having(['f32x'], 'f32x', FLOAT_UNARY),
  ...having(['f32x', 'f32x'], 'f32x', [...FLOAT_BINARY, 'smaller', 'larger']),
  /** `a * b + c`. It may round once where the target supports `fma`, and rounds twice elsewhere. */
  ...having(['f32x', 'f32x', 'f32x'], 'f32x', ['fma']),
  ...having(['f32x', 'f32x'], 'mask', FLOAT_TESTS),
  /** `fromHalf` takes each lane's low 16 bits, and needs a target that supports `halves`. */
  ...having(['i32x'], 'f32x', ['fromI32', 'fromI32U', 'fromBits', 'fromHalf']),
  ...having(['f32'], 'f32x', ['splat']),
  /** They combine the low half of the lanes with the high half, until one lane is left. */
  ...having(['f32x'], 'f32', ['reduceAdd', 'reduceSmaller', 'reduceLarger']),
});

export const i32x = family('i32x', {
  ...having(['i32x'], 'i32x', ['abs', 'neg']),
  ...having(['i32x', 'i32x'], 'i32x', [...WRAPPING, 'min', 'minU', 'max', 'maxU']),
  ...having(['i32x', 'i32'], 'i32x', SHIFTS),
  /**
   * Adds to each lane of the third argument the products of the parts of that lane of the first two, and saturates
   * nothing. In `dotPairs` a lane is two i16. In `dotQuads` it is four u8 in the first argument and four i8 in the second.
   */
  ...having(['i32x', 'i32x', 'i32x'], 'i32x', ['dotPairs', 'dotQuads']),
  /** Subtracts the two i16 of each lane apart. */
  ...having(['i32x', 'i32x'], 'i32x', ['subPairs']),
  /** The lanes of the low or the high halves of both, in turns, starting with the first argument's. */
  ...having(['i32x', 'i32x'], 'i32x', ['zipLow', 'zipHigh']),
  ...having(['i32x', 'i32x'], 'mask', INTEGER_TESTS),
  /** `toHalf` rounds as a store of the format f16 does, and needs a target that supports `halves`. */
  ...having(['f32x'], 'i32x', ['fromF32', 'fromF32U', 'fromBits', 'toHalf']),
  /** 1 or 0. */
  ...having(['mask'], 'i32x', ['fromMask']),
  ...having(['i32'], 'i32x', ['splat']),
  ...having(['i32x'], 'i32', ['reduceAdd']),
});

export const families = { bool, address, i32, i64, f32, f64, math, mask, f32x, i32x };

/** The operations that take several types, and so belong to no family. */
export type GenericOperation = 'select' | 'lane' | 'withLane' | 'permute';

/** Vectors are chosen lane by lane with a mask, and all else with a bool. Both choices are evaluated. */
export function select<T extends Exclude<Type, 'mask'>>(
  condition: Term<T extends VectorType ? 'mask' : 'bool'>,
  whenTrue: Term<T>,
  whenFalse: Argument<NoInfer<T>>,
): Term<T> {
  const { type } = whenTrue;
  const test = termOf(isVector(type) ? 'mask' : 'bool', condition, 'select');
  return createCall(type, 'select', [test, whenTrue, termOf(type, whenFalse, 'select')]);
}

type LaneType<T extends VectorType> = T extends 'f32x' ? 'f32' : 'i32';

function laneTypeOf<T extends VectorType>({ type }: Term<T>, user: string): LaneType<T> {
  if (!isVector(type)) throw new TypeError(`${user} takes a vector, not ${type}`);
  return (type === 'f32x' ? 'f32' : 'i32') as LaneType<T>;
}

export function lane<T extends VectorType>(vector: Term<T>, index: number): Term<LaneType<T>> {
  return createCall(laneTypeOf(vector, 'lane'), 'lane', [vector, constant('i32', index)]);
}

export function withLane<T extends VectorType>(vector: Term<T>, index: number, value: Term<LaneType<T>>): Term<T> {
  const item = termOf(laneTypeOf(vector, 'withLane'), value, 'withLane');
  return createCall(vector.type, 'withLane', [vector, constant('i32', index), item]);
}

/** Each lane takes the one whose index `sources` has at its place. */
export function permute<T extends VectorType>(vector: Term<T>, sources: readonly number[]): Term<T> {
  laneTypeOf(vector, 'permute');
  return createCall(vector.type, 'permute', [vector, ...sources.map((source) => constant('i32', source))]);
}

export function min(a: Term<'i32'>, b: Int): Term<'i32'> {
  return select(i32.less(a, b), a, b);
}

export function max(a: Term<'i32'>, b: Int): Term<'i32'> {
  return select(i32.less(b, a), a, b);
}

function product(index: Int, step: Int): Int {
  if (typeof index === 'number' && typeof step === 'number') return index * step;
  if (index === 0 || step === 0) return 0;
  if (index === 1) return step;
  return step === 1 ? index : i32.mul(index, step);
}

/** `start + index * step` */
export function stepped(start: Term<'i32'>, index: Int, step: Int): Term<'i32'> {
  return i32.add(start, product(index, step));
}

/** The address `index * step` bytes on. */
export function offsetBy(base: Pointer, index: Int, step: Int = 1): Pointer {
  const bytes = product(index, step);
  return bytes === 0 ? base : address.add(base, bytes);
}
