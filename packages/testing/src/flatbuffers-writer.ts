// Encodes tables from descriptions of their fields.
import type { Field, Schema } from './flatbuffers-schema.ts';

type Table = Readonly<Record<string, unknown>>;

interface Entry {
  field: Pick<Field, 'kind' | 'slot' | 'schema'>;
  value: unknown;
}

/** Fields that hold their default are left out, as FlatBuffers' own builders do. */
function entriesOf(table: Table, schema: Schema): Entry[] {
  const stranger = Object.keys(table).find((name) => !Object.hasOwn(schema, name));
  if (stranger) throw new TypeError(`there is no field ${stranger}`);
  return Object.entries(schema).flatMap(([name, field]): Entry[] => {
    const value = table[name];
    if (value === undefined || value === field.fallback) return [];
    const { slot, names, members } = field;
    if (!members) return [{ field, value: names ? names.indexOf(value as string) : value }];
    return Object.entries(value as Table).flatMap(([member, fields]): Entry[] => [
      { field: { kind: 'byte', slot: slot - 1 }, value: members[member][0] },
      { field: { kind: 'table', slot, schema: members[member][1] }, value: fields },
    ]);
  });
}

function packed(kind: Field['kind'], value: unknown): { length: number } & ArrayBufferView {
  const numbers = value as number[];
  if (kind === 'string') return new TextEncoder().encode(value as string);
  if (kind === 'longs') return BigInt64Array.from(numbers, BigInt);
  if (kind === 'floats') return new Float32Array(numbers);
  if (kind === 'halves') return new Uint16Array(numbers);
  return kind === 'ints' ? new Int32Array(numbers) : new Uint8Array(numbers);
}

/** Writes front to back, so that what a table points to follows it. Every field but a long gets four bytes. */
class Encoder {
  #bytes = new Uint8Array(1024);
  #view = new DataView(this.#bytes.buffer);
  #length = 0;

  file(root: Table, schema: Schema, identifier: string): Uint8Array {
    this.#bytes.set(new TextEncoder().encode(identifier), 4);
    this.#point(this.#allocate(4 + identifier.length), { kind: 'table', schema }, root);
    return this.#bytes.slice(0, this.#allocate(0));
  }

  /** The start of `size` new bytes, of which those from the fifth on are aligned for any element. */
  #allocate(size: number): number {
    const start = Math.ceil((this.#length + 4) / 8) * 8 - 4;
    const place = this.#length === 0 ? 0 : start;
    this.#length = place + size;
    if (this.#length > this.#bytes.length) {
      const grown = new Uint8Array(2 * this.#length);
      grown.set(this.#bytes);
      this.#bytes = grown;
      this.#view = new DataView(grown.buffer);
    }
    return place;
  }

  #table(table: Table, schema: Schema): number {
    const widthOf = ({ field }: Entry): number => (field.kind === 'long' ? 8 : 4);
    // Longs come first, where they are aligned.
    const entries = entriesOf(table, schema).sort((a, b) => widthOf(b) - widthOf(a));
    const size = entries.reduce((sum, entry) => sum + widthOf(entry), 4);
    const vtableSize = 6 + 2 * Math.max(-1, ...entries.map(({ field }) => field.slot));
    const vtable = this.#allocate(vtableSize);
    const start = this.#allocate(size);
    this.#view.setUint16(vtable, vtableSize, true);
    this.#view.setUint16(vtable + 2, size, true);
    this.#view.setInt32(start, start - vtable, true);
    let place = start + 4;
    for (const entry of entries) {
      const { field, value } = entry;
      this.#view.setUint16(vtable + 4 + 2 * field.slot, place - start, true);
      if (field.kind === 'float') this.#view.setFloat32(place, value as number, true);
      else if (field.kind === 'long') this.#view.setBigInt64(place, BigInt(value as number), true);
      else if (['bool', 'byte', 'int'].includes(field.kind)) this.#view.setInt32(place, Number(value), true);
      else this.#point(place, field, value);
      place += widthOf(entry);
    }
    return start;
  }

  #list(items: readonly unknown[], field: Pick<Field, 'kind' | 'schema'>): number {
    const start = this.#allocate(4 + 4 * items.length);
    this.#view.setUint32(start, items.length, true);
    for (const [index, item] of items.entries()) this.#point(start + 4 + 4 * index, field, item);
    return start;
  }

  #vector(kind: Field['kind'], value: unknown): number {
    const data = packed(kind, value);
    // The spare byte ends a string.
    const start = this.#allocate(4 + data.byteLength + 1);
    this.#view.setUint32(start, data.length, true);
    this.#bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), start + 4);
    return start;
  }

  #point(place: number, { kind, schema = {} }: Pick<Field, 'kind' | 'schema'>, value: unknown): void {
    let target: number;
    if (kind === 'table') target = this.#table(value as Table, schema);
    else if (kind === 'tables') target = this.#list(value as Table[], { kind: 'table', schema });
    else target = kind === 'strings' ? this.#list(value as string[], { kind: 'string' }) : this.#vector(kind, value);
    this.#view.setUint32(place, target - place, true);
  }
}

export function encodeFlatBuffer(root: object, schema: Schema, identifier = ''): Uint8Array {
  return new Encoder().file(root as Table, schema, identifier);
}
