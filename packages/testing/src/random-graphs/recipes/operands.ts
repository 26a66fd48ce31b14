// Operands that many recipes need.
import { isFloat } from '@tensel/ops/internal';
import type { DType } from 'tensel';
import { axesOf, fixedSize, haveSameShapes, isExact, type Sampled, shapesOf } from '../sampled.ts';
import type { Scope } from '../scope.ts';

/** `x`, or a cast of it that has values of a few units. */
export async function asFloat(scope: Scope, x: Sampled): Promise<Sampled> {
  if (isFloat(x.dtype)) return x;
  const small = x.dtype === 'bool' ? x : await scope.apply('fmod', [x, 5]);
  return scope.cast(small, scope.dice.oneOf(['float32', 'float16']));
}

export async function asNumeric(scope: Scope, x: Sampled): Promise<Sampled> {
  return x.dtype === 'bool' ? scope.cast(x, scope.dice.oneOf(['uint8', 'int8', 'float16'])) : x;
}

/** `x` or another variable, for an operator that a rounding could tip. */
export function exactOne(scope: Scope, x: Sampled): Sampled {
  // The model's first inputs are exact, and visible everywhere.
  return isExact(x) ? x : (scope.find(isExact) as Sampled);
}

/** A tensor with the shapes of `x`: one that exists if possible, or else a new input. */
export async function twinOf(scope: Scope, x: Sampled, dtype: DType = x.dtype): Promise<Sampled> {
  const fits = (other: Sampled): boolean => other !== x && haveSameShapes(other, x);
  const found = scope.find((other) => fits(other) && other.dtype === dtype);
  if (found) return found;
  const castable = scope.find((other) => fits(other) && isExact(other));
  if (castable && !isFloat(dtype)) return scope.cast(castable, dtype);
  return scope.input((sample) => scope.dice.tensor(dtype, shapesOf(x)[sample]));
}

/** A tensor that broadcasts with `x`. */
export async function partnerOf(scope: Scope, x: Sampled, dtype: DType = x.dtype): Promise<Sampled> {
  const { dice } = scope;
  if (dice.chance(0.1) && dtype === x.dtype) return x;
  if (dice.chance(0.55)) return twinOf(scope, x, dtype);
  const shape = axesOf(x).map((axis) => (dice.chance(0.6) && fixedSize(x, axis)) || 1);
  return scope.weights(dtype, shape.slice(dice.between(0, shape.length)));
}

/** One of the sizes of `x` as a vector, read when the model runs. */
export function sizeAlong(scope: Scope, x: Sampled, axis: number): Promise<Sampled> {
  return scope.apply('shape', [x], { start: axis, end: axis + 1 });
}

/** A new input of the model with whole numbers in a range. */
export function integerInput(scope: Scope, dtype: DType, shape: number[], low: number, high: number): Sampled {
  return scope.input(() => scope.dice.integers(dtype, shape, low, high));
}

/** A scalar condition that depends on every element of `x`, which must be exact. */
export async function conditionFrom(scope: Scope, x: Sampled): Promise<Sampled> {
  const total = await scope.apply('reduce', [await scope.cast(x, 'int32')], { operation: 'sum' });
  return scope.cast(await scope.apply('bitwiseAnd', [total, scope.dice.oneOf([1, 3])]), 'bool');
}
