// FlatBuffers tables. Every offset and length is checked, and nothing is decoded or copied until it is asked for.
// This is an entry of its own, so that a page that reads only ONNX does not load it.
import { indicesTo, invalidModel, unsupported } from '@tensel/ops/internal';

interface OpenFile {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  /** Offsets may share a target, so a small file could otherwise decode to a vast tree. */
  budget: number;
}

const utf8 = new TextDecoder();

/** How many values of `width` bytes the data holds. */
export function countIn(data: Uint8Array, width: number): number {
  if (data.length % width !== 0) invalidModel(`${data.length} bytes do not make values of ${width} bytes`);
  return data.length / width;
}

/** A copy that starts a buffer of its own, so that any typed array can lie over it. */
export function aligned(data: Uint8Array, width: number): ArrayBuffer {
  countIn(data, width);
  return new Uint8Array(data).buffer;
}

export const floatsIn = (bytes: Uint8Array): Float32Array => new Float32Array(aligned(bytes, 4));
export const intsIn = (bytes: Uint8Array): Int32Array => new Int32Array(aligned(bytes, 4));

/** What the number of an enum stands for. */
export function choose<const Option>(label: string, code: number, options: readonly Option[]): Option {
  return options[code] ?? unsupported(`${label} number ${code}`);
}

/** A field goes by its slot: its place in the table's vtable. */
export class Table {
  readonly #file: OpenFile;
  readonly #start: number;
  readonly #vtable: number;
  readonly #decoded: unknown[] = [];

  /** The table that the offset at `place` points to. */
  constructor(file: OpenFile, place: number) {
    this.#file = file;
    this.#start = this.#follow(place);
    this.#vtable = this.#start - file.view.getInt32(this.#check(this.#start, 4), true);
    this.#check(this.#vtable, file.view.getUint16(this.#check(this.#vtable, 4), true));
  }

  byte(slot: number, fallback = 0): number {
    const place = this.#find(slot, 1);
    return place ? this.#file.view.getInt8(place) : fallback;
  }

  flag(slot: number, fallback = false): boolean {
    return this.byte(slot, Number(fallback)) !== 0;
  }

  int(slot: number, fallback = 0): number {
    const place = this.#find(slot, 4);
    return place ? this.#file.view.getInt32(place, true) : fallback;
  }

  long(slot: number): number {
    const place = this.#find(slot, 8);
    return place ? Number(this.#file.view.getBigInt64(place, true)) : 0;
  }

  float(slot: number, fallback = 0): number {
    const place = this.#find(slot, 4);
    return place ? this.#file.view.getFloat32(place, true) : fallback;
  }

  /** A view of the file, not a copy, of a list whose values are `width` bytes each. */
  bytes(slot: number, width = 1): Uint8Array | undefined {
    return this.#decode(slot, (place) => this.#vector(place, width));
  }

  floats(slot: number): Float32Array | undefined {
    return this.#decode(slot, (place) => floatsIn(this.#vector(place, 4)));
  }

  ints(slot: number): readonly number[] | undefined {
    return this.#list(slot, 4, (place) => this.#file.view.getInt32(place, true));
  }

  longs(slot: number): readonly number[] | undefined {
    return this.#list(slot, 8, (place) => Number(this.#file.view.getBigInt64(place, true)));
  }

  string(slot: number): string {
    return this.#decode(slot, (place) => this.#text(place)) ?? '';
  }

  strings(slot: number): readonly string[] {
    return this.#list(slot, 4, (place) => this.#text(place)) ?? [];
  }

  table(slot: number): Table | undefined {
    return this.#decode(slot, (place) => new Table(this.#file, place));
  }

  tables(slot: number): readonly Table[] {
    return this.#list(slot, 4, (place) => new Table(this.#file, place)) ?? [];
  }

  #check(place: number, length: number): number {
    const size = this.#file.bytes.length;
    if (place < 0 || place + length > size) {
      invalidModel(`the file is cut short or damaged: it has ${size} bytes and points to byte ${place + length}`);
    }
    return place;
  }

  #follow(place: number): number {
    return place + this.#file.view.getUint32(this.#check(place, 4), true);
  }

  /** Where a field lies, or 0 if it is absent. */
  #find(slot: number, width: number): number {
    const { view } = this.#file;
    const entry = 4 + 2 * slot;
    const offset = entry + 2 > view.getUint16(this.#vtable, true) ? 0 : view.getUint16(this.#vtable + entry, true);
    return offset && this.#check(this.#start + offset, width);
  }

  /** Decodes a field once, so that each use of a subgraph shares its weights. */
  #decode<Value>(slot: number, read: (place: number) => Value): Value | undefined {
    const place = this.#find(slot, 4);
    if (place) this.#decoded[slot] ??= read(place);
    return this.#decoded[slot] as Value | undefined;
  }

  #vector(place: number, width: number): Uint8Array {
    const file = this.#file;
    const start = this.#follow(place);
    const length = file.view.getUint32(this.#check(start, 4), true) * width;
    this.#check(start + 4, length);
    file.budget -= length;
    if (file.budget < 0) invalidModel('the file is damaged: it describes far more than its size can hold');
    return file.bytes.subarray(start + 4, start + 4 + length);
  }

  #text(place: number): string {
    // Browsers decode no shared memory.
    return utf8.decode(this.#vector(place, 1).slice());
  }

  #list<Item>(slot: number, width: number, read: (place: number) => Item): Item[] | undefined {
    return this.#decode(slot, (place) => {
      const first = this.#follow(place) + 4;
      return indicesTo(this.#vector(place, width).length / width).map((index) => read(first + width * index));
    });
  }
}

export function rootOf({ buffer, byteOffset, length }: Uint8Array): Table {
  // A plain view, because a Node Buffer's `slice` does not copy.
  const bytes = new Uint8Array(buffer, byteOffset, length);
  return new Table({ bytes, view: new DataView(buffer, byteOffset, length), budget: 2 * length + 2 ** 20 }, 0);
}
