// A kernel declares its parameters by name, alone or in lists and groups. Callers pass an object of the same form.
import type { Address } from './address.ts';

export type ParameterKind = 'number' | 'address';
export type Declaration = ParameterKind | readonly Declaration[] | { readonly [name: string]: Declaration };

/** A declaration with a `ForNumber` or a `ForAddress` in the place of each parameter. */
export type Filled<Declared, ForNumber, ForAddress> = Declared extends 'number'
  ? ForNumber
  : Declared extends 'address'
    ? ForAddress
    : { readonly [Name in keyof Declared]: Filled<Declared[Name], ForNumber, ForAddress> };

export type Arguments<Declared> = Filled<Declared, number, Address>;

function allOfKind<Name extends string, Kind>(names: readonly Name[], kind: Kind): Record<Name, Kind> {
  return Object.fromEntries(names.map((name) => [name, kind])) as Record<Name, Kind>;
}

export function numbers<Name extends string>(...names: Name[]): Record<Name, 'number'> {
  return allOfKind(names, 'number');
}

export function addresses<Name extends string>(...names: Name[]): Record<Name, 'address'> {
  return allOfKind(names, 'address');
}

/** Makes a value for each parameter, in the order of the record. `path` is such as `views[1].address`. */
export function mapParameters(
  declared: Declaration,
  make: (kind: ParameterKind, path: string) => unknown,
  path = '',
): unknown {
  if (typeof declared === 'string') return make(declared, path);
  if (Array.isArray(declared)) return declared.map((part, index) => mapParameters(part, make, `${path}[${index}]`));
  const entries = Object.entries(declared).map(([name, part]) => [
    name,
    mapParameters(part, make, path ? `${path}.${name}` : name),
  ]);
  return Object.fromEntries(entries);
}

/** A part of a declaration, in a form that is quick to walk for each of a plan's thousands of calls. */
export interface Field {
  readonly name: string | number;
  readonly content: ParameterKind | readonly Field[];
}

export function fieldsOf(declared: Declaration): Field[] {
  return Object.entries(declared).map(([name, part]: [string, Declaration], index) => ({
    name: Array.isArray(declared) ? index : name,
    content: typeof part === 'string' ? part : fieldsOf(part),
  }));
}
