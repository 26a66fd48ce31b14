// Kernels work on several elements at a time: one vector of a 32-bit type, or separate values of a 64-bit one.
import { bytesOf, type Scalar, type ScalarType } from '@tensel/ops/internal';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Mask, Term, Variable, VectorType } from '../vector/code.ts';
import { f32x, i32x, lane, withLane } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';

export interface Lanes {
  readonly type: ScalarType;
  /** How many lanes matter. */
  readonly count: number;
  /** One vector, or `count` values. All are cheap to evaluate again. */
  readonly parts: readonly Term[];
  /** For a truth value: where it holds. */
  readonly mask?: Mask;
}

/** What a part is in the vector IR. */
const PART_TYPES = { f32: 'f32x', i32: 'i32x', u32: 'i32x', f64: 'f64', i64: 'i64', u64: 'i64' } as const;

export const isVectorType = (type: ScalarType): boolean => bytesOf(type) === bytesOf('f32');
export const vectorOf = (lanes: Lanes): Term<VectorType> => lanes.parts[0] as Term<VectorType>;
export const floatsOf = (lanes: Lanes): Floats => lanes.parts[0] as Floats;
export const floatLanes = (vector: Floats, count: number): Lanes => ({ type: 'f32', count, parts: [vector] });

export function times<Item>(count: number, make: (index: number) => Item): Item[] {
  const items: Item[] = [];
  for (let index = 0; index < count; index++) items.push(make(index));
  return items;
}

export function laneOf(lanes: Lanes, index: number): Term {
  return isVectorType(lanes.type) ? lane(vectorOf(lanes), index) : lanes.parts[index];
}

/** The values in the first lanes. The first value also fills all the others. */
export function vectorFrom(values: readonly Term[]): Term<VectorType> {
  const [first, ...others] = values as readonly (Term<'f32'> | Term<'i32'>)[];
  let vector: Term<VectorType> = first.type === 'f32' ? f32x.splat(first) : i32x.splat(first);
  for (const [index, value] of others.entries()) vector = withLane<VectorType>(vector, index + 1, value);
  return vector;
}

export function joinLanes(fn: KernelBuilder, type: ScalarType, values: readonly Term[]): Lanes {
  const parts = isVectorType(type) ? [vectorFrom(values)] : values;
  return { type, count: values.length, parts: parts.map((part) => fn.let(part)) };
}

export function literalLanes(type: ScalarType, count: number, value: Scalar): Lanes {
  return { type, count, parts: times(isVectorType(type) ? 1 : count, () => constant(PART_TYPES[type], value)) };
}

/** A copy that `assignLanes` can change. */
export function variableLanes(fn: KernelBuilder, { type, count, parts }: Lanes): Lanes {
  return { type, count, parts: parts.map((part) => fn.let(part)) };
}

export function assignLanes(fn: KernelBuilder, target: Lanes, value: Lanes): void {
  for (const [index, part] of target.parts.entries()) fn.set(part as Variable, value.parts[index]);
}
