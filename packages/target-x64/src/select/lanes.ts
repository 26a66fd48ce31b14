// Between vectors and single values. A float32 lies in the first lane of a vector register, and the rest is anything.
import { constant, f32x, i32x, lane, select, type Term, type VectorType } from '@tensel/backend-cpu/internal';
import { indicesTo } from '@tensel/ops/internal';
import { avx2, avx512, vector } from '../forms.ts';
import type { Register } from '../machine.ts';
import { constantMask, WHOLE } from './masks.ts';
import { isWordLoad, memoryOf, QUAD, QUAD_LANES, quadOf } from './memory.ts';
import { isCallOf, type Lowering, type Lowerings, type Selector } from './selector.ts';

/** The immediates of shuffles among four parts. */
const [SWAP_HALVES, SWAP_NEIGHBOURS] = [0b01_00_11_10, 0b10_11_00_01];

function inFirstLane(selector: Selector, value: Term): Register {
  if (value.type === 'f32') return selector.register(value);
  return selector.compute('vector', vector.vmovd, [selector.operand(value)], QUAD);
}

const splat: Lowering = (selector, [value], { type }) => {
  const known = selector.valueOf(value);
  if (known !== undefined) return constant(type as VectorType, known);
  const source = isWordLoad(value) ? memoryOf(selector, value) : inFirstLane(selector, value);
  return selector.compute('vector', vector.vbroadcastss, [source]);
};

const extract: Lowering = (selector, [source, index], { type }) => {
  const place = selector.valueOf(index) as number;
  const [quad, immediate] = [quadOf(selector, selector.register(source), place), place % QUAD_LANES];
  if (type === 'i32') return selector.compute('general', vector.vpextrd, [quad], { ...QUAD, immediate });
  return immediate === 0 ? quad : selector.compute('vector', vector.vpermilps, [quad], { ...QUAD, immediate });
};

function insertInQuad(selector: Selector, quad: Register, place: number, value: Term): Register {
  const source = isWordLoad(value) ? memoryOf(selector, value) : selector.register(value);
  if (value.type === 'i32')
    return selector.compute('vector', vector.vpinsrd, [quad, source], { ...QUAD, immediate: place });
  return selector.compute('vector', vector.vinsertps, [quad, source], { ...QUAD, immediate: place << 4 });
}

/** The values of a splat whose next lanes are then replaced in order, which is how kernels gather. */
function gatheredValues(selector: Selector, term: Term): Term[] | undefined {
  if (isCallOf(term, 'f32x.splat') || isCallOf(term, 'i32x.splat')) return [term.args[0]];
  if (!isCallOf(term, 'withLane')) return undefined;
  const values = gatheredValues(selector, term.args[0]);
  return values && values.length === selector.valueOf(term.args[1]) ? [...values, term.args[2]] : undefined;
}

/** Quads are filled apart, so that their insertions do not wait for each other. */
function gather(selector: Selector, values: readonly Term[]): Register {
  const isWhole = values.length === selector.level.lanes;
  const first = inFirstLane(selector, values[0]);
  const filling = isWhole ? first : selector.compute('vector', vector.vbroadcastss, [first]);
  let whole = filling;
  for (let start = 0; start < values.length; start += QUAD_LANES) {
    const own = values.slice(start, start + QUAD_LANES);
    const startsAnew = start > 0 && own.length === QUAD_LANES;
    let quad = startsAnew ? inFirstLane(selector, own[0]) : filling;
    for (let place = start === 0 || startsAnew ? 1 : 0; place < own.length; place++) {
      quad = insertInQuad(selector, quad, place, own[place]);
    }
    const immediate = start / QUAD_LANES;
    whole =
      isWhole && start === 0 ? quad : selector.compute('vector', vector.vinsertf128, [whole, quad], { immediate });
  }
  return whole;
}

const insert: Lowering = (selector, [source, index, value], call) => {
  const values = gatheredValues(selector, call);
  if (values) return gather(selector, values);
  const only = constantMask(selector, (place) => place === selector.valueOf(index));
  const everywhere = value.type === 'f32' ? f32x.splat(value as Term<'f32'>) : i32x.splat(value as Term<'i32'>);
  return select<VectorType>(selector.termOf('mask', only), everywhere, source as Term<VectorType>);
};

function reduction<T extends VectorType>(combine: (low: Term<T>, high: Term<T>) => Term<T>): Lowering {
  return (selector, [value]) => {
    let whole = selector.register(value);
    const fold = (high: Register): void => {
      whole = selector.register(
        combine(selector.termOf(value.type as T, whole), selector.termOf(value.type as T, high)),
      );
    };
    if (selector.hasMasks) {
      fold(selector.compute('vector', avx512.vshuff32x4, [whole, whole], { immediate: SWAP_HALVES }));
      fold(selector.compute('vector', avx512.vshuff32x4, [whole, whole], { immediate: SWAP_NEIGHBOURS }));
    } else {
      fold(selector.compute('vector', avx2.vperm2f128, [whole, whole], { ...WHOLE, immediate: 1 }));
    }
    fold(selector.compute('vector', vector.vpermilps, [whole], { immediate: SWAP_HALVES }));
    fold(selector.compute('vector', vector.vpermilps, [whole], { immediate: SWAP_NEIGHBOURS }));
    return lane(selector.termOf(value.type as T, whole), 0);
  };
}

/** The immediates of `vperm2f128` that take the low quads of both operands, and the high ones. */
const QUADS_OF_BOTH = [0x20, 0x31];

function zip(half: 0 | 1): Lowering {
  return (selector, args) => {
    const { lanes } = selector.level;
    const [a, b] = args.map((argument) => selector.register(argument));
    if (selector.hasMasks) {
      const picks = indicesTo(lanes).map((place) => (place % 2) * lanes + (half * lanes) / 2 + (place >> 1));
      return selector.update(avx512.vpermt2d, a, [selector.constant(picks), b]);
    }
    const inQuads = [avx2.vunpcklps, avx2.vunpckhps].map((form) => selector.compute('vector', form, [a, b], WHOLE));
    return selector.compute('vector', avx2.vperm2f128, inQuads, { ...WHOLE, immediate: QUADS_OF_BOTH[half] });
  };
}

const permute: Lowering = (selector, [source, ...sources]) => {
  const picks = selector.constant(sources.map((index) => selector.valueOf(index) as number));
  return selector.compute('vector', vector.vpermps, [picks, selector.operand(source)]);
};

export const laneLowerings: Lowerings = {
  permute,
  'i32x.zipLow': zip(0),
  'i32x.zipHigh': zip(1),
  lane: extract,
  withLane: insert,
  'f32x.splat': splat,
  'i32x.splat': splat,
  'f32x.reduceAdd': reduction<'f32x'>(f32x.add),
  'f32x.reduceSmaller': reduction<'f32x'>(f32x.smaller),
  'f32x.reduceLarger': reduction<'f32x'>(f32x.larger),
  'i32x.reduceAdd': reduction<'i32x'>(i32x.add),
};
