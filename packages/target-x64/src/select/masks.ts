// Comparisons and choices. AVX-512 has registers for masks. Under AVX2 a mask is a vector whose lanes are -1 or 0.
import { constant, type Ints, i32x, type Mask, mask, select, type Term } from '@tensel/backend-cpu/internal';
import { indicesTo } from '@tensel/ops/internal';
import { avx2, avx512, type Form, vector } from '../forms.ts';
import type { Register } from '../machine.ts';
import { chooseScalar } from './scalars.ts';
import type { Lowering, Lowerings, Selector } from './selector.ts';

/** The immediates of `vcmpps` and `vpcmpd`. Only `notEqual` holds for NaN. */
const PREDICATES = { equal: 0, less: 1, lessEqual: 2, notEqual: 4 };
type Test = keyof typeof PREDICATES;

/** The length that VEX must state for these forms: that of a vector, and for two masks the same bit. */
export const WHOLE = { bytes: 32 };

export function constantMask(selector: Selector, holds: (lane: number) => boolean): Register {
  const lanes = indicesTo(selector.level.lanes);
  if (!selector.hasMasks) return selector.constant(lanes.map((lane) => (holds(lane) ? -1 : 0)));
  return selector.constant([lanes.reduce((bits, lane) => bits | (Number(holds(lane)) << lane), 0)], 'mask');
}

function compare(form: Form, test: Test): Lowering {
  return (selector, [a, b]) =>
    selector.compute(selector.kindOf('mask'), form, [selector.register(a), selector.operand(b)], {
      immediate: PREDICATES[test],
    });
}

/** AVX2 has only `equal` and a signed `greater`. */
function compareWithoutMasks(selector: Selector, test: Test, isUnsigned: boolean, a: Ints, b: Ints): Register | Term {
  const apply = (form: Form, x: Term, y: Term): Register =>
    selector.compute('vector', form, [selector.register(x), selector.operand(y)], WHOLE);
  if (test === 'equal') return apply(avx2.vpcmpeqd, a, b);
  if (test === 'notEqual') return mask.not(i32x.equal(a, b));
  if (!isUnsigned) return test === 'less' ? apply(avx2.vpcmpgtd, b, a) : mask.not(i32x.less(b, a));
  if (test === 'less') return mask.not(i32x.lessEqualU(b, a));
  const kept = selector.keep<'i32x'>(a);
  return i32x.equal(i32x.minU(kept, b), kept);
}

function compareIntegers(test: Test, isUnsigned: boolean): Lowering {
  const withMasks = compare(isUnsigned ? avx512.vpcmpud : avx512.vpcmpd, test);
  return (selector, args, call) =>
    selector.hasMasks
      ? withMasks(selector, args, call)
      : compareWithoutMasks(selector, test, isUnsigned, args[0] as Ints, args[1] as Ints);
}

function logical(onMasks: Form, onVectors: Form): Lowering {
  return (selector, args) => {
    const inputs = args.map((argument) => selector.register(argument));
    return selector.compute(selector.kindOf('mask'), selector.hasMasks ? onMasks : onVectors, inputs, WHOLE);
  };
}

function chooseLanes(selector: Selector, [condition, whenTrue, whenFalse]: readonly Term[]): Register {
  const isOtherwiseZero = Object.is(selector.valueOf(whenFalse), 0);
  const other = isOtherwiseZero ? undefined : selector.register(whenFalse);
  const chosen = selector.operand(whenTrue);
  const lanes = selector.register(condition);
  if (selector.hasMasks) {
    return other
      ? selector.compute('vector', avx512.vblendmps, [other, chosen], { mask: lanes })
      : selector.compute('vector', vector.vmovups, [chosen], { mask: lanes, zeroes: true });
  }
  return other
    ? selector.compute('vector', avx2.vblendvps, [other, chosen, lanes], WHOLE)
    : selector.compute('vector', vector.vpand, [lanes, chosen]);
}

const choose: Lowering = (selector, args, { type }) => {
  if (selector.kindOf(type) === 'general') return chooseScalar(selector, args);
  if (type !== 'f32') return chooseLanes(selector, args);
  const everywhere = i32x.notEqual(i32x.splat(selector.termOf('i32', selector.register(args[0]))), 0);
  const asVector = (value: Term): Term => selector.termOf('f32x', selector.register(value));
  return chooseLanes(selector, [everywhere, asVector(args[1]), asVector(args[2])]);
};

const tests = Object.keys(PREDICATES) as Test[];

export const maskLowerings: Lowerings = {
  ...Object.fromEntries(tests.map((test) => [`f32x.${test}`, compare(vector.vcmpps, test)])),
  ...Object.fromEntries(tests.map((test) => [`i32x.${test}`, compareIntegers(test, false)])),
  'i32x.lessU': compareIntegers('less', true),
  'i32x.lessEqualU': compareIntegers('lessEqual', true),
  'i32x.fromMask': (_selector, [lanes]) => select(lanes as Mask, constant('i32x', 1), 0),
  'mask.and': logical(avx512.kandw, vector.vpand),
  'mask.or': logical(avx512.korw, vector.vpor),
  'mask.not'(selector, [value]) {
    const lanes = selector.register(value);
    if (selector.hasMasks) return selector.compute('mask', avx512.knotw, [lanes]);
    return selector.compute('vector', vector.vpxor, [lanes, selector.constant([-1])]);
  },
  'mask.firstLanes'(selector, [count]) {
    const known = selector.valueOf(count);
    if (known !== undefined) return constantMask(selector, (lane) => lane < known);
    const indices = selector.termOf('i32x', selector.constant(indicesTo(selector.level.lanes)));
    return i32x.less(indices, i32x.splat(count as Term<'i32'>));
  },
  select: choose,
};
