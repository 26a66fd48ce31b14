// The Protocol Buffers wire format. Every length is checked, and nothing is decoded or copied until it is asked for.
import { indicesTo, invalidModel, TenselError } from '@tensel/ops/internal';

// Wire types.
const VARINT = 0;
const FIXED64 = 1;
export const DELIMITED = 2;
export const FIXED32 = 5;
const MAX_REPEATS = 1_000_000;
/** In bytes. */
const LONGEST_RUN = 2 ** 16;

type Read<Item> = (file: Uint8Array, start: number, end: number) => Item;

const NO_BYTES = new Uint8Array(0);
const utf8 = new TextDecoder();

function damaged(problem: string): never {
  invalidModel(`the ONNX file is damaged or cut short: ${problem}`);
}

class Cursor {
  constructor(
    readonly bytes: Uint8Array,
    public place: number,
    readonly end: number,
  ) {}

  /** Exact up to 2^53, which covers tags and lengths. */
  unsigned(): number {
    if (this.place < this.end && this.bytes[this.place] < 128) return this.bytes[this.place++];
    let value = 0;
    for (let scale = 1; scale <= 2 ** 63 && this.place < this.end; scale *= 128) {
      const byte = this.bytes[this.place++];
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    damaged(`the number at byte ${this.place} has no end`);
  }

  /** Moves past the value that follows a tag, and gives its start. */
  skipValue(tag: number): number {
    const wire = tag & 7;
    const length = wire === DELIMITED ? this.unsigned() : wire === FIXED32 ? 4 : 8;
    const start = this.place;
    if (tag < 8 || tag >= 2 ** 32 || (wire > DELIMITED && wire !== FIXED32))
      damaged(`byte ${start - 1} starts no field`);
    if (wire === VARINT) this.unsigned();
    else this.place += length;
    if (this.place > this.end) damaged(`${length} bytes are due at byte ${start}, but ${this.end - start} follow`);
    return start;
  }

  /** A number where that is exact. */
  signed(): number | bigint {
    const start = this.place;
    const small = this.unsigned();
    if (small <= Number.MAX_SAFE_INTEGER) return small;
    let value = 0n;
    for (let at = this.place - 1; at >= start; at--) value = (value << 7n) | BigInt(this.bytes[at] & 127);
    return BigInt.asIntN(64, value);
  }
}

/** INT64_MAX, the usual "to the end", has to stay an int64 when it goes back into one. */
function saturate(value: number | bigint): number {
  return Math.max(-Number.MAX_SAFE_INTEGER, Math.min(Number(value), Number.MAX_SAFE_INTEGER));
}

export class Message {
  readonly #file: Uint8Array;
  /**
   * For each run of fields with one tag: that tag, where the first value starts and ends, and where the run ends.
   * A forest's lists have millions of items, each a field of its own.
   */
  readonly #runs: number[] = [];

  constructor(file: Uint8Array, from = 0, end = file.length) {
    this.#file = file;
    const runs = this.#runs;
    for (const cursor = new Cursor(file, from, end); cursor.place < end; ) {
      const tag = cursor.unsigned();
      const start = cursor.skipValue(tag);
      const last = runs.length - 4;
      if (last >= 0 && tag === runs[last] && start - runs[last + 2] < LONGEST_RUN) runs[last + 3] = cursor.place;
      else checkRepeats(runs.push(tag, start, cursor.place, cursor.place) / 4);
    }
  }

  /** The same fields in many messages, so that a reader can pause between them. */
  parts(): Message[] {
    return indicesTo(this.#runs.length / 4).map((index) => {
      const part = new Message(this.#file, 0, 0);
      part.#runs.push(...this.#runs.slice(4 * index, 4 * index + 4));
      return part;
    });
  }

  each(field: number, wire: number, visit: Read<unknown>): void {
    const runs = this.#runs;
    for (let at = 0; at < runs.length; at += 4) {
      if (runs[at] >>> 3 !== field) continue;
      // A repeated number may also be packed into a delimited field.
      const given = runs[at] & 7;
      if (given !== wire && given !== DELIMITED) damaged(`the field at byte ${runs[at + 1]} has the wrong type`);
      visit(this.#file, runs[at + 1], runs[at + 2]);
      if (runs[at + 2] === runs[at + 3]) continue;
      for (const cursor = new Cursor(this.#file, runs[at + 2], runs[at + 3]); cursor.place < cursor.end; ) {
        visit(this.#file, cursor.skipValue(cursor.unsigned()), cursor.place);
      }
    }
  }

  /** A field that is not repeated has the last value given. */
  #last<Item>(field: number, read: Read<Item>): Item | undefined {
    const runs = this.#runs;
    let at = runs.length - 4;
    while (at >= 0 && runs[at] >>> 3 !== field) at -= 4;
    if (at < 0) return undefined;
    const isPlain = runs[at] === 8 * field + DELIMITED && runs[at + 2] === runs[at + 3];
    return isPlain ? read(this.#file, runs[at + 1], runs[at + 2]) : this.#list(field, DELIMITED, read).pop();
  }

  #list<Item>(field: number, wire: number, read: Read<Item>): Item[] {
    const items: Item[] = [];
    this.each(field, wire, (file, start, end) => checkRepeats(items.push(read(file, start, end))));
    return items;
  }

  /**
   * Moves long fields of this number back onto a multiple of 4, so that floats need no copy. That overwrites their
   * tag and length, which take at least 3 bytes, so the message cannot be parsed again.
   */
  align(field: number): void {
    const runs = this.#runs;
    for (let at = 0; at < runs.length; at += 4) {
      if (runs[at] !== 8 * field + DELIMITED) continue;
      const [start, end, runEnd] = runs.slice(at + 1, at + 4);
      const shift = (this.#file.byteOffset + start) % 4;
      if (end - start < 128 || end < runEnd || shift === 0) continue;
      this.#file.copyWithin(start - shift, start, end);
      runs.splice(at + 1, 3, start - shift, end - shift, end - shift);
    }
  }

  messages(field: number): Message[] {
    return this.#list(field, DELIMITED, readMessage);
  }

  message(field: number): Message | undefined {
    return this.#last(field, readMessage);
  }

  strings(field: number): string[] {
    return this.#list(field, DELIMITED, readString);
  }

  string(field: number): string {
    return this.#last(field, readString) ?? '';
  }

  bytes(field: number): Uint8Array | undefined {
    return this.#last(field, readBytes);
  }

  eachInteger(field: number, visit: (value: number | bigint) => void): void {
    this.each(field, VARINT, (file, start, end) => {
      for (const cursor = new Cursor(file, start, end); cursor.place < end; ) visit(cursor.signed());
    });
  }

  integers(field: number): number[] {
    const values: number[] = [];
    this.eachInteger(field, (value) => checkRepeats(values.push(saturate(value))));
    return values;
  }

  integer(field: number): number | undefined {
    return this.integers(field).pop();
  }

  /** The bytes of a repeated field of numbers that are `width` bytes each. One packed run is not copied. */
  fixed(field: number, width: 4 | 8): Uint8Array {
    const runs = this.#list(field, width === 4 ? FIXED32 : FIXED64, readBytes);
    if (runs.some((run) => run.length % width !== 0)) damaged('a list of floats ends inside one');
    if (runs.length < 2) return runs[0] ?? NO_BYTES;
    const joined = new Uint8Array(runs.reduce((length, run) => length + run.length, 0));
    let end = 0;
    for (const run of runs) {
      joined.set(run, end);
      end += run.length;
    }
    return joined;
  }

  floats(field: number): number[] {
    const { buffer, byteOffset, length } = this.fixed(field, 4);
    checkRepeats(length / 4);
    return indicesTo(length / 4).map((index) => new DataView(buffer).getFloat32(byteOffset + 4 * index, true));
  }
}

function readMessage(file: Uint8Array, start: number, end: number): Message {
  return new Message(file, start, end);
}

function readBytes(file: Uint8Array, start: number, end: number): Uint8Array {
  return new Uint8Array(file.buffer, file.byteOffset + start, end - start);
}

function readString(file: Uint8Array, start: number, end: number): string {
  // Browsers decode no shared memory.
  return utf8.decode(file.slice(start, end));
}

function checkRepeats(count: number): void {
  if (count > MAX_REPEATS) throw new TenselError('limit', `a list in the ONNX file is past ${MAX_REPEATS} entries`);
}
