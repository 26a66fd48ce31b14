// An operator declares each attribute once, as a rule. Both the builder's check and the type `AttributesOf` follow from it.

import {
  arrayTypes,
  type DType,
  type ElementwiseName,
  elementwiseRows,
  invalidModel,
  quote,
} from '@tensel/ops/internal';
import { Graph } from '../graph.ts';
import { isMisspelling } from './misspelling.ts';

/** What an attribute may be. */
export interface Rule<Value> {
  /** Ends the sentence "It must be ...". */
  readonly expected: string;
  readonly fits: (value: unknown) => value is Value;
  /** Checks the parts of a value that fits, and gives a copy. Names that no rule has are added to `ignored`. */
  readonly readParts?: (value: never, path: string, ignored: string[]) => unknown;
  readonly mayBeAbsent?: boolean;
}

export interface OptionalRule<Value> extends Rule<Value> {
  readonly isOptional: true;
}

export type Rules = Readonly<Record<string, Rule<unknown>>>;
/** Gives rules a type of their own, for other files. Declarations would otherwise spell them out there, without comments. */
export type Shared<Given> = Pick<Given, keyof Given>;
export type ValueOf<Given> = Given extends Rule<infer Value> ? Value : never;

/** The object that these rules describe. Its members keep the rules' comments. */
export type Fields<Given> = {
  [Name in keyof Given as Given[Name] extends OptionalRule<unknown> ? never : Name]: ValueOf<Given[Name]>;
} & {
  [Name in keyof Given as Given[Name] extends OptionalRule<unknown> ? Name : never]?: ValueOf<Given[Name]>;
};

const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);

function describe(value: unknown): string {
  if (value instanceof Graph) return 'a graph';
  if (isList(value)) return `a list of ${value.length}`;
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'object' && value) return 'an object';
  return typeof value === 'string' || typeof value === 'bigint' ? quote(value) : String(value);
}

function read({ expected, fits, readParts }: Rule<unknown>, value: unknown, path: string, ignored: string[]): unknown {
  if (value == null) invalidModel(`the attribute \`${path}\` is missing; it must be ${expected}`);
  if (!fits(value)) invalidModel(`the attribute \`${path}\` is ${describe(value)}; it must be ${expected}`);
  return readParts ? readParts(value as never, path, ignored) : value;
}

/**
 * Checks an object against its rules, and copies what they name. `undefined` and `null` count as absent.
 * Another name is refused if it looks like one that is absent. If not, it is only added to `ignored`, since programs
 * pass on wider objects, such as one for a convolution and a pool.
 */
export function readFields(rules: Rules, given: object, prefix: string, ignored: string[]): Record<string, unknown> {
  const values = given as Record<string, unknown>;
  const names = Object.keys(rules);
  for (const name of Object.keys(values)) {
    if (Object.hasOwn(rules, name) || values[name] == null) continue;
    const meant = names.find((own) => values[own] == null && isMisspelling(name, own));
    if (meant) {
      const all = names.join(', ');
      invalidModel(`there is no attribute \`${prefix}${name}\`; did you mean \`${meant}\`? It takes ${all}`);
    }
    ignored.push(prefix + name);
  }
  const fields: Record<string, unknown> = {};
  for (const name of names) {
    if (values[name] == null && rules[name].mayBeAbsent) continue;
    fields[name] = read(rules[name], values[name], prefix + name, ignored);
  }
  return fields;
}

function rule<Value>(
  expected: string,
  fits: (value: unknown) => boolean,
  readParts?: Rule<Value>['readParts'],
): Rule<Value> {
  return { expected, fits: fits as Rule<Value>['fits'], readParts };
}

/** Unlike a spread, this keeps the name of a `Shared` type. */
export function extend<Base extends Rules, More extends Rules>(base: Base, more: More): Base & More {
  return { ...base, ...more };
}

export function optional<Value>(given: Rule<Value>): OptionalRule<Value> {
  return { ...given, mayBeAbsent: true, isOptional: true };
}

/** The type requires it, but plain JavaScript may leave it out: the operator then does without, or refuses at planning. */
export function omissible<Value>(given: Rule<Value>): Rule<Value> {
  return { ...given, mayBeAbsent: true };
}

export function choice<const Choice extends string>(...choices: readonly Choice[]): Rule<Choice> {
  const expected = choices.length === 1 ? quote(choices[0]) : `one of ${choices.map(quote).join(', ')}`;
  return rule(expected, (value) => choices.includes(value as Choice));
}

export function either<A, B>(a: Rule<A>, b: Rule<B>): Rule<A | B> {
  return rule(
    `${a.expected}, or ${b.expected}`,
    (value) => a.fits(value) || b.fits(value),
    (value, path, ignored) => read(a.fits(value) ? a : b, value, path, ignored),
  );
}

function readItems(ruleAt: (index: number) => Rule<unknown>): Rule<unknown>['readParts'] {
  return (items: ArrayLike<unknown>, path, ignored) =>
    Array.from(items, (item, index) => read(ruleAt(index), item, `${path}[${index}]`, ignored));
}

export function list<Item>(item: Rule<Item>): Rule<readonly Item[]> {
  const readParts = readItems(() => item);
  return rule(`a list (each item ${item.expected})`, isList, readParts);
}

export function pair<Item>(item: Rule<Item>): Rule<readonly [Item, Item]> {
  const fits = (value: unknown): boolean => isList(value) && value.length === 2;
  return rule(`a list of 2 (each ${item.expected})`, fits, list(item).readParts);
}

/** A list whose first item is of another kind than the rest. */
export function headedList<Head, Item>(head: Rule<Head>, item: Rule<Item>): Rule<readonly [Head, ...Item[]]> {
  const fits = (value: unknown): boolean => isList(value) && value.length > 0;
  const readParts = readItems((index) => (index === 0 ? head : item));
  return rule(`a list (first ${head.expected}, then each item ${item.expected})`, fits, readParts);
}

export function record<Given extends Rules>(rules: Given): Rule<Fields<Given>> {
  return rule(
    `an object with ${Object.keys(rules).join(', ')}`,
    (value) => typeof value === 'object' && !isList(value),
    (value, path, ignored) => readFields(rules, value, `${path}.`, ignored),
  );
}

export const number: Rule<number> = rule('a number', (value) => typeof value === 'number');
export const integer: Rule<number> = rule('a whole number', Number.isInteger);
export const integers: Rule<readonly number[]> = list(integer);
export const numbers: Rule<readonly number[]> = list(number);
export const text: Rule<string> = rule('a string', (value) => typeof value === 'string');
/** Model formats write flags as 0 and 1, and so may a program. */
export const boolean: Rule<boolean> = rule(
  'true or false',
  (value) => typeof value === 'boolean' || value === 0 || value === 1,
  Boolean,
);
export const flag: OptionalRule<boolean> = optional(boolean);
export const dataType: Rule<DType> = choice(...(Object.keys(arrayTypes) as DType[]));
export const subgraph: Rule<Graph> = rule('a graph, as `build` gives it', (value) => value instanceof Graph);
export const elementwiseName: Rule<ElementwiseName> = rule(
  'the name of an element-wise operator',
  (value) => typeof value === 'string' && Object.hasOwn(elementwiseRows, value),
);
