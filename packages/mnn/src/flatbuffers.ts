// Decodes FlatBuffers tables from descriptions of their fields, checking every offset and length.
import { invalidModel, unsupported } from '@tensel/ops/internal';

type Kind =
  | 'bool'
  | 'byte'
  | 'int'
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

/** The member is decoded when it is first read. */
export function union<Choices extends Members>(slot: number, members: Choices): Field<Union<Choices>> {
  return { kind: 'union', slot, members, fallback: {} };
}

/** A copy that starts a buffer of its own, so that any typed array can lie over it. */
export function aligned(data: Uint8Array, width: number): ArrayBuffer {
  if (data.length % width !== 0) invalidModel(`${data.length} bytes do not make values of ${width} bytes`);
  return new Uint8Array(data).buffer;
}

const textDecoder = new TextDecoder();

class Decoder {
  readonly #file: Uint8Array;
  readonly #view: DataView;
  /** Offsets may share a target, so a small file could otherwise decode to a vast tree. */
  #budget: number;

  constructor(file: Uint8Array) {
    this.#file = file;
    this.#view = new DataView(file.buffer, file.byteOffset, file.length);
    this.#budget = 2 * file.length + 2 ** 20;
  }

  follow(place: number): number {
    return place + this.#view.getUint32(this.#check(place, 4), true);
  }

  table(place: number, schema: Schema): Record<string, unknown> {
    const view = this.#view;
    this.#spend(4);
    const vtable = place - view.getInt32(this.#check(place, 4), true);
    const size = view.getUint16(this.#check(vtable, 4), true);
    this.#check(vtable, size);
    const offsetOf = (slot: number): number => (6 + 2 * slot > size ? 0 : view.getUint16(vtable + 4 + 2 * slot, true));

    const decoded: Record<string, unknown> = {};
    for (const name in schema) {
      const field = schema[name];
      const offset = offsetOf(field.slot);
      if (offset === 0) decoded[name] = field.fallback;
      else if (field.members) decoded[name] = this.#union(place, offsetOf(field.slot - 1), offset, field.members);
      else if (!field.names) decoded[name] = this.#value(place + offset, field);
      else {
        const code = this.#value(place + offset, field) as number;
        decoded[name] = field.names[code] ?? unsupported(`${name} number ${code}`);
      }
    }
    return decoded;
  }

  #check(place: number, length: number): number {
    if (place < 0 || place + length > this.#file.length) {
      invalidModel(`the file is cut short or damaged: it has ${this.#file.length} bytes and points to byte ${place}`);
    }
    return place;
  }

  #spend(length: number): void {
    this.#budget -= length;
    if (this.#budget < 0) invalidModel('the file is damaged: it describes far more than its size can hold');
  }

  #vector(place: number, width: number): Uint8Array {
    const start = this.follow(place);
    const length = this.#view.getUint32(this.#check(start, 4), true) * width;
    this.#check(start + 4 + length, 0);
    this.#spend(length);
    return this.#file.subarray(start + 4, start + 4 + length);
  }

  #union(place: number, tagOffset: number, offset: number, members: Members): object {
    const tag = tagOffset && this.#file[this.#check(place + tagOffset, 1)];
    const name = Object.keys(members).find((key) => members[key][0] === tag);
    if (!name) return {};
    let member: object | undefined;
    const get = (): object => {
      member ??= this.table(this.follow(place + offset), members[name][1]);
      return member;
    };
    return Object.defineProperty({}, name, { get, enumerable: true });
  }

  #value(place: number, { kind, schema = {} }: Pick<Field, 'kind' | 'schema'>): unknown {
    switch (kind) {
      case 'bool':
        return this.#file[this.#check(place, 1)] !== 0;
      case 'byte':
        return this.#view.getInt8(this.#check(place, 1));
      case 'int':
        return this.#view.getInt32(this.#check(place, 4), true);
      case 'float':
        return this.#view.getFloat32(this.#check(place, 4), true);
      case 'string':
        return textDecoder.decode(this.#vector(place, 1).slice());
      case 'bytes':
        return this.#vector(place, 1);
      case 'floats':
        return new Float32Array(aligned(this.#vector(place, 4), 4));
      case 'halves':
        return new Uint16Array(aligned(this.#vector(place, 2), 2));
      case 'ints':
        return Array.from(new Int32Array(aligned(this.#vector(place, 4), 4)));
      case 'longs':
        return Array.from(new BigInt64Array(aligned(this.#vector(place, 8), 8)), Number);
      case 'table':
        return this.table(this.follow(place), schema);
      default: {
        const item = { kind: kind === 'tables' ? 'table' : 'string', schema } as const;
        const length = this.#vector(place, 4).length / 4;
        const first = this.follow(place) + 4;
        return Array.from({ length }, (_, index) => this.#value(first + 4 * index, item));
      }
    }
  }
}

export function decode<Fields extends Schema>(file: Uint8Array, schema: Fields): Decoded<Fields> {
  // A plain view, because a Node Buffer's `slice` does not copy.
  const decoder = new Decoder(new Uint8Array(file.buffer, file.byteOffset, file.length));
  return decoder.table(decoder.follow(0), schema) as Decoded<Fields>;
}
