// Loads and stores. All go through `HEAP` plus an address of 32 bits, so none can reach what lies before the heap.
import {
  type Access,
  ELEMENT_BYTES,
  type Element,
  i32,
  i32x,
  isVector,
  type Load,
  lane,
  load,
  type Mask,
  RESERVED_BYTES,
  type Store,
  type Term,
  UnsupportedKernel,
  type VectorType,
  withLane,
} from '@tensel/backend-cpu/internal';
import { indicesTo } from '@tensel/ops/internal';
import { avx2, avx512, type Form, general, vector } from '../forms.ts';
import { HEAP, Memory, type Register } from '../machine.ts';
import { WHOLE } from './masks.ts';
import { isCallOf, type Selector } from './selector.ts';

/** A quad is the 16 bytes that instructions on single lanes can reach. */
export const QUAD = { bytes: 16 };
export const QUAD_LANES = 4;
const LANE_BYTES = 4;

// biome-ignore format: a table
const SCALAR_LOADS: Record<string, Form | undefined> = {
  i32: general.mov, i8: general.movsx_8, u8: general.movzx_8, i16: general.movsx_16, u16: general.movzx_16,
};
const SCALAR_STORES: Record<number, Form> = { 1: general.mov_store8, 2: general.mov_store16, 4: general.mov_store };
// biome-ignore format: a table
const VECTOR_LOADS: Record<string, Form | undefined> = {
  f32: vector.vmovups, i32: vector.vmovups, i8: vector.vpmovsxbd, u8: vector.vpmovzxbd,
  i16: vector.vpmovsxwd, u16: vector.vpmovzxwd, i8x2: vector.vpmovsxbw, u8x2: vector.vpmovzxbw,
};
const NARROWING_STORES: Record<number, Form> = { 1: avx512.vpmovdb, 2: avx512.vpmovdw, 4: vector.vmovups_store };
const PIECE_STORES: Record<number, Form> = { 1: avx2.vpextrb, 2: avx2.vpextrw, 4: vector.vpextrd };

const isWord = ({ element }: Load): boolean => element === 'f32' || element === 'i32';

/** Whether it loads one lane's worth, as it is. */
export function isWordLoad(term: Term): term is Load {
  return term.kind === 'load' && isWord(term) && !isVector(term.type);
}

/** Whether it loads a whole register, as it is. */
export function isPlainLoad(term: Term): term is Load {
  return term.kind === 'load' && isWord(term) && !term.mask && term.type !== 'f32';
}

export function memoryOf(selector: Selector, { address, offset }: Pick<Access, 'address' | 'offset'>): Memory {
  if (offset >= 2 ** 31 - RESERVED_BYTES) throw new UnsupportedKernel('an offset does not fit in an instruction');
  // A sum that wraps cannot be left to the instruction. With so small a term, it would be a reserved address.
  const added = isCallOf(address, 'address.add') ? selector.valueOf(address.args[1]) : undefined;
  if (address.kind === 'call' && added !== undefined && added >= 0 && added < RESERVED_BYTES) {
    return new Memory(HEAP, offset + added, selector.register(address.args[0]));
  }
  return new Memory(HEAP, offset, selector.register(address));
}

/** A register whose first quad is the one that holds this lane. */
export function quadOf(selector: Selector, whole: Register, place: number): Register {
  const immediate = Math.floor(place / QUAD_LANES);
  return immediate === 0 ? whole : selector.compute('vector', vector.vextractf128, [whole], { immediate });
}

/** The low bytes of all lanes, side by side at the start of a register. */
export function packLanes(selector: Selector, whole: Register, bytes: number): Register {
  if (bytes === LANE_BYTES) return whole;
  if (selector.hasMasks) return selector.compute('vector', NARROWING_STORES[bytes], [whole]);
  const picks = selector.constant(bytes === 1 ? [0x0c080400] : [0x05040100, 0x0d0c0908]);
  const inQuads = selector.compute('vector', avx2.vpshufb, [whole, picks], WHOLE);
  return selector.compute('vector', vector.vpermps, [selector.constant(bytes === 1 ? [0, 4] : [0, 1, 4, 5]), inQuads]);
}

function knownLaneCount(selector: Selector, mask: Mask | undefined): number | undefined {
  const { lanes } = selector.level;
  const count = !mask ? lanes : isCallOf(mask, 'mask.firstLanes') ? selector.valueOf(mask.args[0]) : undefined;
  return count === undefined ? undefined : Math.max(0, Math.min(lanes, count));
}

/** AVX2 has no masked access to narrow elements. */
function forMaskedLanes(selector: Selector, access: Load | Store, visit: (place: number, at: Load) => void): void {
  const address = selector.keep<'address'>(access.address);
  const flags = selector.keep<'i32x'>(i32x.fromMask(access.mask as Mask));
  for (const place of indicesTo(selector.level.lanes)) {
    const at = load(access.element as Element, address, access.offset + place * ELEMENT_BYTES[access.element]);
    selector.when(i32.notEqual(lane(flags, place), 0), () => visit(place, at));
  }
}

function loadVector(selector: Selector, form: Form, term: Load): Register {
  const { mask } = term;
  if (mask && selector.hasMasks) {
    const modifiers = { mask: selector.register(mask), zeroes: true };
    return selector.compute('vector', form, [memoryOf(selector, term)], modifiers);
  }
  // Where the first lane is an element, the others are at worst padding.
  if (knownLaneCount(selector, mask)) return selector.compute('vector', form, [memoryOf(selector, term)]);
  if (isWord(term)) {
    return selector.compute(
      'vector',
      avx2.vmaskmovps,
      [selector.register(mask as Mask), memoryOf(selector, term)],
      WHOLE,
    );
  }
  const whole = selector.copy(selector.constant([0]));
  forMaskedLanes(selector, term, (place, at) => {
    selector.copy(selector.register(withLane(selector.termOf('i32x', whole), place, at as Load<'i32'>)), whole);
  });
  return selector.copy(whole);
}

export function selectLoad(selector: Selector, term: Load): Register {
  if (term.type === 'f32') return selector.compute('vector', vector.vmovd, [memoryOf(selector, term)], QUAD);
  const form = (isVector(term.type) ? VECTOR_LOADS : SCALAR_LOADS)[term.element];
  if (!form) throw new UnsupportedKernel(`it loads ${term.element}`);
  return isVector(term.type)
    ? loadVector(selector, form, term)
    : selector.compute('general', form, [memoryOf(selector, term)]);
}

/** Stores the first bytes of a register in pieces, since AVX2's masked store takes twenty cycles on AMD's processors. */
function storeBytes(selector: Selector, memory: Memory, source: Register, bytes: number): void {
  if (bytes === WHOLE.bytes) {
    selector.perform(vector.vmovups_store, [memory, source]);
  } else if (bytes >= QUAD.bytes) {
    selector.perform(vector.vmovups_store, [memory, source], QUAD);
    storeBytes(selector, memory.plus(QUAD.bytes), quadOf(selector, source, QUAD_LANES), bytes - QUAD.bytes);
  } else {
    if (bytes & 8) selector.perform(avx2.vmovq_store, [memory, source], QUAD);
    for (const size of [4, 2, 1]) {
      const start = bytes - (bytes % (2 * size));
      const modifiers = { ...QUAD, immediate: start / size };
      if (bytes & size) selector.perform(PIECE_STORES[size], [memory.plus(start), source], modifiers);
    }
  }
}

function storeVector(selector: Selector, store: Store): void {
  const { element, mask } = store;
  const bytes = ELEMENT_BYTES[element];
  const source = selector.register(store.value);
  const count = knownLaneCount(selector, mask);
  if (selector.hasMasks) {
    const modifiers = { mask: mask && selector.register(mask) };
    selector.perform(NARROWING_STORES[bytes], [memoryOf(selector, store), source], modifiers);
  } else if (count !== undefined) {
    storeBytes(selector, memoryOf(selector, store), packLanes(selector, source, bytes), count * bytes);
  } else if (bytes === LANE_BYTES) {
    selector.perform(
      avx2.vmaskmovps_store,
      [memoryOf(selector, store), selector.register(mask as Mask), source],
      WHOLE,
    );
  } else {
    const whole = selector.termOf<VectorType>('i32x', source);
    forMaskedLanes(selector, store, (place, { address, offset }) =>
      selectStore(selector, { ...store, address, offset, mask: undefined, value: lane(whole, place) }),
    );
  }
}

export function selectStore(selector: Selector, store: Store): void {
  const { element, value } = store;
  const bytes = ELEMENT_BYTES[element];
  if (isVector(value.type)) {
    storeVector(selector, store);
  } else if (bytes === LANE_BYTES && isCallOf(value, 'lane')) {
    const place = selector.valueOf(value.args[1]) as number;
    const quad = quadOf(selector, selector.register(value.args[0]), place);
    selector.perform(vector.vpextrd, [memoryOf(selector, store), quad], { ...QUAD, immediate: place % QUAD_LANES });
  } else {
    const source = selector.register(value);
    if (value.type === 'f32') selector.perform(vector.vmovd_store, [memoryOf(selector, store), source], QUAD);
    else selector.perform(SCALAR_STORES[bytes], [memoryOf(selector, store), source]);
  }
}
