// Loads and stores. WebAssembly has no masked ones, so those go lane by lane.
import { indicesTo } from '@tensel/ops/internal';
import {
  type Access,
  type Element,
  isVector,
  type Load,
  type PairElement,
  type Store,
  type Term,
  type VectorElement,
} from '../vector/code.ts';
import { ELEMENT_BYTES, load } from '../vector/memory.ts';
import { lane, withLane } from '../vector/operations.ts';
import { type Code, unsigned } from './encoding.ts';
import { END, IF, LANES, type Output, shuffle, simd, VECTOR_BYTES } from './output.ts';

const LANE_BYTES = VECTOR_BYTES / LANES;

// biome-ignore format: a table
const LOADS: Record<Element, number> = { i32: 0x28, i64: 0x29, f32: 0x2a, f64: 0x2b, i8: 0x2c, u8: 0x2d, i16: 0x2e, u16: 0x2f };
// biome-ignore format: a table
const STORES: Record<Element, number> = { i32: 0x36, i64: 0x37, f32: 0x38, f64: 0x39, i8: 0x3a, u8: 0x3a, i16: 0x3b, u16: 0x3b };

/** The instruction that loads, and those that then extend the elements. */
const VECTOR_LOADS: Record<VectorElement | PairElement, readonly [load: Code, extend: Code]> = {
  f32: [simd(0), []],
  i32: [simd(0), []],
  i8x2: [simd(1), []],
  u8x2: [simd(2), []],
  i16: [simd(3), []],
  u16: [simd(4), []],
  i8: [simd(92), [simd(135), simd(167)]],
  u8: [simd(92), [simd(137), simd(169)]],
};

const STORE_VECTOR = simd(11);
/** By the bytes that they store. */
const LANE_STORES: Record<number, Code> = { 1: simd(88), 2: simd(89), 4: simd(90), 8: simd(91) };
const EXTRACT_LANE = simd(27);

/** The alignment is only a hint, and 1 is always true. */
export function immediate(offset: number): Code {
  return [0, unsigned(offset)];
}

/** Whether a term is the load of one whole lane, which an instruction can put straight into a vector. */
export function isLaneLoad(term: Term): term is Load {
  return term.kind === 'load' && !isVector(term.type) && ELEMENT_BYTES[term.element] === LANE_BYTES;
}

/** The count of a mask that is known to be `firstLanes` of a constant. */
function constantLaneCount(mask: Term): number | undefined {
  if (mask.kind !== 'call' || mask.operation !== 'mask.firstLanes' || mask.args[0].kind !== 'constant')
    return undefined;
  return Math.max(0, Math.min(LANES, Number(mask.args[0].value)));
}

function forMaskedLanes(output: Output, mask: Term, writeLane: (index: number) => void): void {
  const count = constantLaneCount(mask);
  if (count !== undefined) {
    indicesTo(count).forEach(writeLane);
    return;
  }
  const kept = output.keep(mask);
  for (const index of indicesTo(LANES)) {
    output.write(kept, EXTRACT_LANE, index, IF);
    writeLane(index);
    output.write(END);
  }
}

export function writeLoad(output: Output, { type, element, address, offset, mask }: Load): void {
  if (!isVector(type)) {
    output.write(address, LOADS[element as Element], immediate(offset));
  } else if (!mask || constantLaneCount(mask)) {
    // Where the first lane is an element, the others are at worst padding.
    const [instruction, extend] = VECTOR_LOADS[element as VectorElement];
    output.write(address, instruction, immediate(offset), extend);
  } else {
    const start = output.keep(address);
    output.write(output.vector(0));
    const vector = output.save(type);
    forMaskedLanes(output, mask, (index) => {
      const value = load(element as VectorElement, start, offset + index * ELEMENT_BYTES[element]);
      output.write(withLane(vector, index, value));
      output.assign(vector);
    });
    output.write(vector);
  }
}

function storeScalar(output: Output, { element, address, offset }: Access, value: Term): void {
  const bytes = ELEMENT_BYTES[element];
  if (value.kind === 'call' && value.operation === 'lane' && value.args[1].kind === 'constant') {
    const place = (Number(value.args[1].value) * LANE_BYTES) / bytes;
    output.write(address, value.args[0], LANE_STORES[bytes], immediate(offset), place);
  } else {
    output.write(address, value, STORES[element], immediate(offset));
  }
}

export function writeStore(output: Output, store: Store): void {
  const { element, address, offset, mask, value } = store;
  const bytes = ELEMENT_BYTES[element];
  if (!isVector(value.type)) {
    storeScalar(output, store, value);
  } else if (mask && constantLaneCount(mask) !== LANES) {
    const [start, vector] = [output.keep(address), output.keep(value as Term<'f32x' | 'i32x'>)];
    forMaskedLanes(output, mask, (index) =>
      storeScalar(output, { ...store, address: start, offset: offset + index * bytes }, lane(vector, index)),
    );
  } else if (bytes === LANE_BYTES) {
    output.write(address, value, STORE_VECTOR, immediate(offset));
  } else {
    const vector = output.keep(value);
    const lowBytes = indicesTo(VECTOR_BYTES).filter((byte) => byte % LANE_BYTES < bytes);
    output.write(address, vector, vector, shuffle(lowBytes), LANE_STORES[LANES * bytes], immediate(offset), 0);
  }
}
