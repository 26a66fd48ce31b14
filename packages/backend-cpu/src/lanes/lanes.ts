// Kernels work on up to four elements at a time: one vector of a 32-bit type, or separate values of a 64-bit one.
import { bytesOf, type Scalar, type ScalarType } from '@tensel/ops/internal';
import type { FunctionBuilder, Variable } from '../wasm/function.ts';
import {
  constant,
  type Int,
  intVector,
  load,
  offsetBy,
  store,
  type Term,
  type Vector,
  v128,
} from '../wasm/instructions.ts';
import { laneTypes } from './scalar.ts';

export const LANES = 4;
export const VECTOR_BYTES = 16;

export interface Lanes {
  readonly type: ScalarType;
  /** How many lanes matter. */
  readonly count: number;
  /** One vector, or `count` values. All are cheap to evaluate again. */
  readonly parts: readonly Term[];
  /** For a truth value: all ones where it holds. */
  readonly mask?: Vector;
}

/** The way from one lane's element to the next: none, the size of an element, or so many bytes. */
export type LaneStep = 'same' | 'next' | Term<'i32'>;

export const isVectorType = (type: ScalarType): boolean => bytesOf(type) === 4;
export const vectorOf = (lanes: Lanes): Vector => lanes.parts[0] as Vector;

export function times<Item>(count: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function laneOf({ type, parts }: Lanes, lane: number): Term {
  return isVectorType(type) ? v128.lane(type === 'f32' ? type : 'i32', parts[0] as Vector, lane) : parts[lane];
}

export function joinLanes(fn: FunctionBuilder, type: ScalarType, values: readonly Term[]): Lanes {
  const count = values.length;
  if (!isVectorType(type)) return { type, count, parts: values.map((value) => fn.let(value)) };
  const joined = values
    .slice(1)
    .reduce<Vector>((all, value, lane) => v128.withLane(all, lane + 1, value), v128.splat(values[0]));
  return { type, count, parts: [fn.let(joined)] };
}

export function literalLanes(type: ScalarType, count: number, value: Scalar): Lanes {
  if (!isVectorType(type)) return { type, count, parts: times(count, () => constant(laneTypes[type], value)) };
  return { type, count, parts: [type === 'f32' ? constant('v128', value) : intVector(Number(value))] };
}

/** A copy that `assignLanes` can change. */
export function variableLanes(fn: FunctionBuilder, { type, count, parts }: Lanes): Lanes {
  return { type, count, parts: parts.map((part) => fn.let(part)) };
}

export function assignLanes(fn: FunctionBuilder, target: Lanes, value: Lanes): void {
  for (const [index, part] of target.parts.entries()) fn.set(part as Variable, value.parts[index]);
}

export function gatherLanes(fn: FunctionBuilder, type: ScalarType, addresses: readonly Int[]): Lanes {
  if (!isVectorType(type))
    return joinLanes(
      fn,
      type,
      addresses.map((address) => load(laneTypes[type], address)),
    );
  const [first, ...others] = addresses;
  const vector = others.reduce<Vector>(
    (all, address, lane) => v128.loadLane(address, all, lane + 1),
    v128.loadSplat(first),
  );
  return { type, count: addresses.length, parts: [fn.let(vector)] };
}

export function laneAddresses(type: ScalarType, count: number, address: Int, step: LaneStep): Int[] {
  return times(count, (lane) =>
    lane === 0 || step === 'same' ? address : offsetBy(address, lane, step === 'next' ? bytesOf(type) : step),
  );
}

/** May read a whole vector where fewer lanes matter: every block of memory ends in padding for that. */
export function loadLanes(fn: FunctionBuilder, type: ScalarType, count: number, address: Int, step: LaneStep): Lanes {
  if (!isVectorType(type) || typeof step === 'object')
    return gatherLanes(fn, type, laneAddresses(type, count, address, step));
  return {
    type,
    count,
    parts: [fn.let(step === 'same' || count === 1 ? v128.loadSplat(address) : v128.load(address))],
  };
}

export function storeLanes(fn: FunctionBuilder, value: Lanes, address: Int, step: LaneStep): void {
  const { type, count, parts } = value;
  if (isVectorType(type) && count === LANES && step === 'next') {
    fn.do(v128.store(address, vectorOf(value)));
    return;
  }
  for (const [lane, place] of laneAddresses(type, count, address, step).entries()) {
    fn.do(isVectorType(type) ? v128.storeLane(place, vectorOf(value), lane) : store(place, parts[lane]));
  }
}
