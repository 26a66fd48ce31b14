// Arithmetic on vectors. Where x86 and WebAssembly differ, these give WebAssembly's results.
import { constant, type Floats, f32x, type Ints, i32, i32x, select, type Term } from '@tensel/backend-cpu/internal';
import { type Form, vector } from '../forms.ts';
import type { Modifiers, Register } from '../machine.ts';
import { isPlainLoad, memoryOf, packLanes } from './memory.ts';
import type { Lowering, Lowerings, Selector } from './selector.ts';

const SIGN = 2 ** 31;
/** The immediates of `vroundps`, which raise no exception for an inexact result. */
const ROUNDING = { roundEven: 8, floor: 9, ceil: 10, trunc: 11 };

/** Whether it is best as the last operand, the only one that can be read from memory. */
function liesInMemory(selector: Selector, term: Term): boolean {
  return isPlainLoad(term) || selector.valueOf(term) !== undefined;
}

function apply(selector: Selector, form: Form, a: Term, b: Term): Register {
  return selector.compute('vector', form, [selector.register(a), selector.operand(b)]);
}

function unary(form: Form, modifiers?: Modifiers): Lowering {
  return (selector, [value]) => selector.compute('vector', form, [selector.operand(value)], modifiers);
}

function binary(form: Form): Lowering {
  return (selector, [a, b]) => apply(selector, form, a, b);
}

function commutative(form: Form): Lowering {
  return (selector, [a, b]) => (liesInMemory(selector, a) ? apply(selector, form, b, a) : apply(selector, form, a, b));
}

/** `vminps` and `vmaxps` give their last operand where either is NaN, and where both are zeros. */
function extreme(isMax: boolean): Lowering {
  const form = isMax ? vector.vmaxps : vector.vminps;
  return (selector, args) => {
    const [a, b] = selector.valueOf(args[0]) === undefined ? args : args.toReversed();
    const bound = selector.valueOf(b);
    if (bound !== undefined && !Number.isNaN(bound) && !Object.is(bound, -0)) {
      const bounded = selector.termOf('f32x', apply(selector, form, b, a));
      // Adding 0 turns -0 into 0.
      return isMax && bound === 0 ? f32x.add(bounded, 0) : bounded;
    }
    const [x, y] = [selector.keep(a), selector.keep(b)];
    const [one, other] = [apply(selector, form, x, y), apply(selector, form, y, x)];
    const joined = selector.compute('vector', vector.vpor, [one, other]);
    if (!isMax) return joined;
    // The two differ only for NaN, and in the sign of zeros. Taking that sign away makes it positive.
    return selector.compute('vector', vector.vsubps, [joined, selector.compute('vector', vector.vpxor, [one, other])]);
  };
}

const fma: Lowering = (selector, { 0: first, 1: second, 2: addend }) => {
  const a = liesInMemory(selector, first) ? second : first;
  const b = a === first ? second : first;
  if (liesInMemory(selector, addend) && !liesInMemory(selector, b)) {
    const [spent, kept] = a.kind === 'variable' ? [b, a] : [a, b];
    const factor = selector.register(spent);
    return selector.update(vector.vfmadd213ps, factor, [selector.register(kept), selector.operand(addend)]);
  }
  const sum = selector.register(addend);
  return selector.update(vector.vfmadd231ps, sum, [selector.register(a), selector.operand(b)]);
};

function shift(byConstant: Form, byLanes: Form): Lowering {
  return (selector, [value, count]) => {
    const immediate = selector.valueOf(count);
    if (immediate === undefined) return apply(selector, byLanes, value, i32x.splat(i32.and(count as Term<'i32'>, 31)));
    return selector.compute('vector', byConstant, [selector.register(value)], { immediate: immediate & 31 });
  };
}

/** It gives the lowest integer for whatever does not fit. */
function truncated(selector: Selector, value: Floats): Ints {
  return selector.termOf('i32x', selector.compute('vector', vector.vcvttps2dq, [selector.operand(value)]));
}

const toSigned: Lowering = (selector, [value]) => {
  const x = selector.keep<'f32x'>(value);
  const number = select(f32x.equal(x, x), x, 0);
  return select(f32x.lessEqual(SIGN, x), constant('i32x', SIGN - 1), truncated(selector, number));
};

const toUnsigned: Lowering = (selector, [value]) => {
  const x = selector.keep<'f32x'>(f32x.larger(0, value as Floats));
  const high = i32x.xor(truncated(selector, f32x.sub(x, SIGN)), SIGN);
  const fitting = select(f32x.less(x, SIGN), truncated(selector, x), high);
  return select(f32x.less(x, 2 * SIGN), fitting, -1);
};

const fromUnsigned: Lowering = (selector, [value]) => {
  const x = selector.keep<'i32x'>(value);
  return f32x.fma(f32x.fromI32(i32x.shiftRightU(x, 16)), 2 ** 16, f32x.fromI32(i32x.and(x, 0xffff)));
};

const fromHalf: Lowering = (selector, [bits]) => {
  const isLoad = bits.kind === 'load' && bits.element === 'u16' && !bits.mask;
  const halves = isLoad ? memoryOf(selector, bits) : packLanes(selector, selector.register(bits), 2);
  return selector.compute('vector', vector.vcvtph2ps, [halves]);
};

const toHalf: Lowering = (selector, [value]) => {
  const x = selector.keep<'f32x'>(value);
  const withOneNaN = selector.register(select(f32x.equal(x, x), x, f32x.fromBits(0x7fc00000)));
  const halves = selector.compute('vector', vector.vcvtps2ph, [withOneNaN], { immediate: 0 });
  return selector.compute('vector', vector.vpmovzxwd, [halves]);
};

const dotPairs: Lowering = (selector, [a, b, sum]) => {
  if (!selector.level.hasVnni)
    return i32x.add(sum as Ints, selector.termOf('i32x', apply(selector, vector.vpmaddwd, a, b)));
  return selector.update(vector.vpdpwssd, selector.register(sum), [selector.register(a), selector.operand(b)]);
};

/** `vpmaddubsw` would saturate. So without VNNI, the even bytes and the odd ones make two products of pairs. */
const dotQuads: Lowering = (selector, [first, second, sum]) => {
  const [total, a] = [selector.register(sum), selector.register(first)];
  if (selector.level.hasVnni) return selector.update(vector.vpdpbusd, total, [a, selector.operand(second)]);
  const b = selector.register(second);
  const byByte = (form: Form, words: Register): Register => selector.compute('vector', form, [words], { immediate: 8 });
  const ints = (register: Register): Ints => selector.termOf('i32x', register);
  const evenSigned = ints(byByte(vector.vpsraw, byByte(vector.vpsllw, b)));
  const even = selector.keep<'i32x'>(i32x.dotPairs(i32x.and(ints(a), 0x00ff00ff), evenSigned, ints(total)));
  return i32x.dotPairs(ints(byByte(vector.vpsrlw, a)), ints(byByte(vector.vpsraw, b)), even);
};

const sameBits: Lowering = (_selector, [value]) => value;

export const vectorLowerings: Lowerings = {
  ...Object.fromEntries(
    Object.entries(ROUNDING).map(([name, immediate]) => [`f32x.${name}`, unary(vector.vroundps, { immediate })]),
  ),
  'f32x.abs': (_selector, [value]) => i32x.and(i32x.fromBits(value as Floats), SIGN - 1),
  'f32x.neg': (_selector, [value]) => i32x.xor(i32x.fromBits(value as Floats), SIGN),
  'f32x.sqrt': unary(vector.vsqrtps),
  'f32x.add': commutative(vector.vaddps),
  'f32x.sub': binary(vector.vsubps),
  'f32x.mul': commutative(vector.vmulps),
  'f32x.div': binary(vector.vdivps),
  'f32x.min': extreme(false),
  'f32x.max': extreme(true),
  'f32x.smaller': (selector, [a, b]) => apply(selector, vector.vminps, b, a),
  'f32x.larger': (selector, [a, b]) => apply(selector, vector.vmaxps, b, a),
  'f32x.fma': fma,
  'f32x.fromI32': unary(vector.vcvtdq2ps),
  'f32x.fromI32U': fromUnsigned,
  'f32x.fromBits': sameBits,
  'f32x.fromHalf': fromHalf,
  'i32x.abs': unary(vector.vpabsd),
  'i32x.neg': (_selector, [value]) => i32x.sub(0, value as Ints),
  'i32x.add': commutative(vector.vpaddd),
  'i32x.sub': binary(vector.vpsubd),
  'i32x.subPairs': binary(vector.vpsubw),
  'i32x.mul': commutative(vector.vpmulld),
  'i32x.and': commutative(vector.vpand),
  'i32x.or': commutative(vector.vpor),
  'i32x.xor': commutative(vector.vpxor),
  'i32x.min': commutative(vector.vpminsd),
  'i32x.minU': commutative(vector.vpminud),
  'i32x.max': commutative(vector.vpmaxsd),
  'i32x.maxU': commutative(vector.vpmaxud),
  'i32x.shiftLeft': shift(vector.vpslld, vector.vpsllvd),
  'i32x.shiftRight': shift(vector.vpsrad, vector.vpsravd),
  'i32x.shiftRightU': shift(vector.vpsrld, vector.vpsrlvd),
  'i32x.dotPairs': dotPairs,
  'i32x.dotQuads': dotQuads,
  'i32x.fromF32': toSigned,
  'i32x.fromF32U': toUnsigned,
  'i32x.fromBits': sameBits,
  'i32x.toHalf': toHalf,
};
