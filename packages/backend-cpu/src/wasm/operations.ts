// Each operation of the vector IR as WebAssembly.
import { indicesTo } from '@tensel/ops/internal';
import { isVector, type Term } from '../vector/code.ts';
import { type families, type GenericOperation, math } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { append, type Code, unsigned } from './encoding.ts';
import { immediate, isLaneLoad } from './memory.ts';
import { LANES, type Output, shuffle, simd } from './output.ts';

/** The bytes that follow the arguments, or a function that writes all of the call. */
type Lowering = Code | ((output: Output, args: readonly Term[]) => void);

export type Lowerings = ReadonlyMap<string, Lowering>;

/** Every module imports these. */
export const MATH_IMPORTS = Object.keys(math) as (keyof typeof math)[];

export const RELAXED_FMA = simd(261);
const MUL_THEN_ADD = append([], [simd(230), simd(228)]);
const SAME_BITS: Code = [];
const [AND, OR, BITSELECT] = [simd(78), simd(80), simd(82)];
const [I32X4_LESS, I32X4_ADD, I32X4_SPLAT, I32X4_DOT] = [simd(57), simd(174), simd(17), simd(186)];
const [I16X8_SHIFT_LEFT, I16X8_SHIFT_RIGHT, I16X8_SHIFT_RIGHT_U] = [simd(139), simd(140), simd(141)];

function simdTable<Name extends string>(opcodes: Record<Name, number>): Record<Name, Code> {
  const entries = Object.entries<number>(opcodes).map(([name, opcode]) => [name, simd(opcode)]);
  return Object.fromEntries(entries);
}

const laneIndexOf = (index: Term): number => (index.kind === 'constant' ? Number(index.value) : Number.NaN);
const extractLane = ({ type }: Term): Code => simd(type === 'f32x' ? 31 : 27);

function splat(instruction: Code): Lowering {
  return (output, [value]) => {
    if (isLaneLoad(value)) output.write(value.address, simd(9), immediate(value.offset));
    else output.write(value, instruction);
  };
}

const moved = (lanes: number[]): Code => shuffle(lanes.flatMap((lane) => indicesTo(4).map((byte) => 4 * lane + byte)));

function reduction(combine: Code): Lowering {
  return (output, [value]) => {
    const whole = output.keep(value);
    output.write(whole, whole, whole, moved([2, 3, 0, 1]), combine);
    const half = output.save(value.type);
    output.write(half, half, half, moved([1, 0, 3, 2]), combine, extractLane(value), 0);
  };
}

/** The even bytes and the odd ones, each extended to 16 bits, make two products of pairs. */
const dotQuads: Lowering = (output, [first, second, sum]) => {
  const [a, b, eight] = [output.keep(first), output.keep(second), constant('i32', 8)];
  output.write(sum, a, output.vector(0x00ff00ff), AND, b, eight, I16X8_SHIFT_LEFT, eight, I16X8_SHIFT_RIGHT);
  output.write(I32X4_DOT, I32X4_ADD, a, eight, I16X8_SHIFT_RIGHT_U, b, eight, I16X8_SHIFT_RIGHT, I32X4_DOT, I32X4_ADD);
};

const withoutHalves: Lowering = () => {
  throw new TypeError('WebAssembly does not support halves');
};

const generic: Record<GenericOperation, Lowering> = {
  select(output, [condition, whenTrue, whenFalse]) {
    if (!isVector(whenTrue.type)) output.write(whenTrue, whenFalse, condition, 0x1b);
    else if (whenFalse.kind === 'constant' && Object.is(whenFalse.value, 0)) output.write(condition, whenTrue, AND);
    else output.write(whenTrue, whenFalse, condition, BITSELECT);
  },
  lane: (output, [vector, index]) => output.write(vector, extractLane(vector), laneIndexOf(index)),
  permute(output, [vector, ...sources]) {
    const kept = output.keep(vector);
    output.write(kept, kept, moved(sources.map(laneIndexOf)));
  },
  withLane(output, [vector, index, value]) {
    if (isLaneLoad(value)) output.write(value.address, vector, simd(86), immediate(value.offset), laneIndexOf(index));
    else output.write(vector, value, simd(vector.type === 'f32x' ? 32 : 28), laneIndexOf(index));
  },
};

type Tables = { [Family in keyof typeof families]: Record<keyof (typeof families)[Family], Lowering> };

// biome-ignore format: a table
const tablesFor = (hasFma: boolean): Tables => ({
  bool: { and: 0x71, or: 0x72 },
  address: { add: 0x6a, notEqual: 0x47 },
  i32: {
    equal: 0x46, notEqual: 0x47, less: 0x48, lessU: 0x49, lessEqual: 0x4c, lessEqualU: 0x4d,
    add: 0x6a, sub: 0x6b, mul: 0x6c, div: 0x6d, divU: 0x6e, rem: 0x6f, remU: 0x70,
    and: 0x71, or: 0x72, xor: 0x73, shiftLeft: 0x74, shiftRight: 0x75, shiftRightU: 0x76,
    fromBool: SAME_BITS, fromI64: 0xa7, fromF32: [0xfc, 0], fromF32U: [0xfc, 1], fromF64: [0xfc, 2], fromF64U: [0xfc, 3],
  },
  i64: {
    equal: 0x51, notEqual: 0x52, less: 0x53, lessU: 0x54, lessEqual: 0x57, lessEqualU: 0x58,
    add: 0x7c, sub: 0x7d, mul: 0x7e, div: 0x7f, divU: 0x80, rem: 0x81, remU: 0x82,
    and: 0x83, or: 0x84, xor: 0x85, shiftLeft: 0x86, shiftRight: 0x87, shiftRightU: 0x88,
    fromI32: 0xac, fromI32U: 0xad, fromBits: 0xbd,
    fromF32: [0xfc, 4], fromF32U: [0xfc, 5], fromF64: [0xfc, 6], fromF64U: [0xfc, 7],
  },
  f32: { fromI32: 0xb2, fromI32U: 0xb3, fromI64: 0xb4, fromI64U: 0xb5, fromF64: 0xb6 },
  f64: {
    equal: 0x61, notEqual: 0x62, less: 0x63, lessEqual: 0x65,
    abs: 0x99, neg: 0x9a, ceil: 0x9b, floor: 0x9c, trunc: 0x9d, roundEven: 0x9e, sqrt: 0x9f,
    add: 0xa0, sub: 0xa1, mul: 0xa2, div: 0xa3, min: 0xa4, max: 0xa5, copySign: 0xa6,
    fromI32: 0xb7, fromI32U: 0xb8, fromI64: 0xb9, fromI64U: 0xba, fromF32: 0xbb, fromBits: 0xbf,
  },
  math: Object.fromEntries(MATH_IMPORTS.map((name, index): [string, Code] => [name, [0x10, unsigned(index)]])) as Tables['math'],
  mask: {
    and: AND, or: OR, not: simd(77),
    firstLanes(output, [count]) {
      const lanes = indicesTo(LANES);
      if (count.kind === 'constant') output.write(output.vector(...lanes.map((lane) => (lane < count.value ? -1 : 0))));
      else output.write(output.vector(...lanes), count, I32X4_SPLAT, I32X4_LESS);
    },
  },
  f32x: {
    ...simdTable({
      equal: 65, notEqual: 66, less: 67, lessEqual: 69, ceil: 103, floor: 104, trunc: 105, roundEven: 106,
      abs: 224, neg: 225, sqrt: 227, add: 228, sub: 229, mul: 230, div: 231, min: 232, max: 233,
      smaller: 234, larger: 235, fromI32: 250, fromI32U: 251,
    }),
    fma: hasFma ? RELAXED_FMA : (output, [a, b, c]) => output.write(c, a, b, MUL_THEN_ADD),
    fromBits: SAME_BITS, fromHalf: withoutHalves, splat: splat(simd(19)),
    reduceAdd: reduction(simd(228)), reduceSmaller: reduction(simd(234)), reduceLarger: reduction(simd(235)),
  },
  i32x: {
    ...simdTable({
      equal: 55, notEqual: 56, less: 57, lessU: 58, lessEqual: 61, lessEqualU: 62, and: 78, or: 80, xor: 81,
      abs: 160, neg: 161, shiftLeft: 171, shiftRight: 172, shiftRightU: 173, add: 174, sub: 177, mul: 181,
      min: 182, minU: 183, max: 184, maxU: 185, fromF32: 248, fromF32U: 249, subPairs: 145,
      // A lane of a mask is -1 or 0.
      fromMask: 161,
    }),
    dotPairs: (output, [a, b, sum]) => output.write(sum, a, b, I32X4_DOT, I32X4_ADD), dotQuads,
    zipLow: moved([0, 4, 1, 5]), zipHigh: moved([2, 6, 3, 7]),
    fromBits: SAME_BITS, toHalf: withoutHalves, splat: splat(I32X4_SPLAT), reduceAdd: reduction(I32X4_ADD),
  },
});

/** By the names of the operations. With `hasFma`, they use relaxed SIMD. */
export function loweringsFor(hasFma: boolean): Lowerings {
  const lowerings = new Map<string, Lowering>(Object.entries(generic));
  for (const [prefix, table] of Object.entries(tablesFor(hasFma))) {
    for (const [name, lowering] of Object.entries<Lowering>(table)) {
      lowerings.set(`${prefix}.${name}`, typeof lowering === 'function' ? lowering : append([], lowering));
    }
  }
  return lowerings;
}
