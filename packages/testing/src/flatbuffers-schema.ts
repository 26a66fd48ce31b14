// Describes the fields of FlatBuffers tables, so that whole tables can be written and read by name.
import { choose, rootOf, type Table } from '@tensel/graph/internal/flatbuffers';

type Kind =
  | 'bool'
  | 'byte'
  | 'int'
  | 'long'
  | 'float'
  | 'string'
  | 'strings'
  | 'ints'
  | 'longs'
  | 'bytes'
  | 'floats'
  | 'halves'
  | 'table'
  | 'tables'
  | 'union';

export interface Field<Value = unknown> {
  readonly kind: Kind;
  /** The field's place in its table's vtable. A union's tag lies in the slot before. */
  readonly slot: number;
  /** What an absent field reads as. */
  readonly fallback: Value;
  /** An enum's names, in the order of their numbers. */
  readonly names?: readonly string[];
  readonly schema?: Schema;
  readonly members?: Members;
}

export type Schema = Readonly<Record<string, Field>>;
export type Members = Readonly<Record<string, readonly [tag: number, schema: Schema]>>;
export type Decoded<Fields extends Schema> = { readonly [Name in keyof Fields]: Fields[Name]['fallback'] };
/** At most one member is present. */
export type Union<Choices extends Members> = { readonly [Name in keyof Choices]?: Decoded<Choices[Name][1]> };

const scalar =
  <Value>(kind: Kind, zero: Value) =>
  (slot: number, fallback: Value = zero): Field<Value> => ({ kind, slot, fallback });

export const bool = scalar<boolean>('bool', false);
export const byte = scalar<number>('byte', 0);
export const int = scalar<number>('int', 0);
export const long = scalar<number>('long', 0);
export const float = scalar<number>('float', 0);
export const string = scalar<string>('string', '');
export const strings = scalar<readonly string[]>('strings', []);
export const ints = scalar<readonly number[] | undefined>('ints', undefined);
export const longs = scalar<readonly number[] | undefined>('longs', undefined);
/** A view of the file, not a copy. */
export const bytes = scalar<Uint8Array | undefined>('bytes', undefined);
export const floats = scalar<Float32Array | undefined>('floats', undefined);
export const halves = scalar<Uint16Array | undefined>('halves', undefined);

export function choice<const Name extends string>(
  slot: number,
  names: readonly Name[],
  fallback: NoInfer<Name> = names[0],
  kind: 'byte' | 'int' = 'byte',
): Field<Name> {
  return { kind, slot, names, fallback };
}

export function table<Fields extends Schema>(slot: number, schema: Fields): Field<Decoded<Fields> | undefined> {
  return { kind: 'table', slot, schema, fallback: undefined };
}

export function tables<Fields extends Schema>(slot: number, schema: Fields): Field<readonly Decoded<Fields>[]> {
  return { kind: 'tables', slot, schema, fallback: [] };
}

export function union<Choices extends Members>(slot: number, members: Choices): Field<Union<Choices>> {
  return { kind: 'union', slot, members, fallback: {} };
}

function decodeField(table: Table, { kind, slot, fallback, names, schema = {}, members = {} }: Field): unknown {
  switch (kind) {
    case 'bool':
      return table.flag(slot, fallback as boolean);
    case 'byte':
    case 'int':
    case 'float':
      if (!names) return table[kind](slot, fallback as number);
      return choose(`slot ${slot}`, table[kind](slot, names.indexOf(fallback as string)), names);
    case 'halves': {
      const data = table.bytes(slot, 2);
      return data && new Uint16Array(data.slice().buffer);
    }
    case 'table':
      return decodeTable(table.table(slot), schema);
    case 'tables':
      return table.tables(slot).map((item) => decodeTable(item, schema));
    case 'union': {
      const present = Object.entries(members).filter(([, [tag]]) => tag === table.byte(slot - 1));
      return Object.fromEntries(present.map(([name, [, fields]]) => [name, decodeTable(table.table(slot), fields)]));
    }
    default:
      return table[kind](slot);
  }
}

function decodeTable(table: Table | undefined, schema: Schema): object | undefined {
  return table && Object.fromEntries(Object.entries(schema).map(([name, field]) => [name, decodeField(table, field)]));
}

export function decode<Fields extends Schema>(file: Uint8Array, schema: Fields): Decoded<Fields> {
  return decodeTable(rootOf(file), schema) as Decoded<Fields>;
}
