// Loads, and the checks that they share with stores.
import type { Access, Element, Load, Mask, PairElement, Pointer, Type, VectorElement } from './code.ts';
import { termOf } from './terms.ts';

export const F32_BYTES = 4;
// biome-ignore format: a table
export const ELEMENT_BYTES: Record<Element | PairElement, number> = { i8: 1, u8: 1, i8x2: 2, u8x2: 2, i16: 2, u16: 2, i32: 4, f32: 4, i64: 8, f64: 8 };

type ScalarOf<E extends Element> = E extends 'f32' | 'f64' | 'i64' ? E : 'i32';
type VectorOf<E extends VectorElement> = E extends 'f32' ? 'f32x' : 'i32x';

/** The type in which one such element, or a vector of them, is loaded and stored. */
export function typeOfElements(element: Element, asVector: boolean): Type {
  const isWide = ELEMENT_BYTES[element] === 8;
  if (!asVector) return isWide || element === 'f32' ? (element as Type) : 'i32';
  if (isWide) throw new TypeError(`there are no vectors of ${element}`);
  return element === 'f32' ? 'f32x' : 'i32x';
}

export function checkAccess({ address, offset, mask }: Access<unknown>, user: string): void {
  termOf('address', address, user);
  if (mask) termOf('mask', mask, user);
  if (!Number.isInteger(offset) || offset < 0) throw new TypeError(`${user} takes no offset of ${offset}`);
}

function createLoad(
  type: Type,
  element: Load['element'],
  address: Pointer,
  offset: number,
  mask: Mask | undefined,
): Load {
  const term: Load = { kind: 'load', type, element, address, offset, mask };
  checkAccess(term, 'a load');
  return term;
}

export function load<E extends Element>(element: E, address: Pointer, offset = 0): Load<ScalarOf<E>> {
  return createLoad(typeOfElements(element, false), element, address, offset, undefined) as Load<ScalarOf<E>>;
}

export function loadPairs(element: PairElement, address: Pointer, offset = 0): Load<'i32x'> {
  return createLoad('i32x', element, address, offset, undefined) as Load<'i32x'>;
}

export function loadVector<E extends VectorElement>(
  element: E,
  address: Pointer,
  offset = 0,
  mask?: Mask,
): Load<VectorOf<E>> {
  return createLoad(typeOfElements(element, true), element, address, offset, mask) as Load<VectorOf<E>>;
}
