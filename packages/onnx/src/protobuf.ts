// The Protocol Buffers wire format. Every length is checked, and nothing is decoded or copied until it is asked for.
import { indicesTo, invalidModel, TenselError } from '@tensel/ops/internal';

// Wire types.
const VARINT = 0;
const FIXED64 = 1;
const DELIMITED = 2;
const FIXED32 = 5;
const MAX_REPEATS = 1_000_000;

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
  /** For each field its tag, and where its value starts and ends. */
  readonly #fields: number[] = [];

  constructor(file: Uint8Array, from = 0, end = file.length) {
    this.#file = file;
    for (const cursor = new Cursor(file, from, end); cursor.place < end; ) {
      const tag = cursor.unsigned();
      const wire = tag & 7;
      const length = wire === DELIMITED ? cursor.unsigned() : wire === FIXED32 ? 4 : 8;
      const start = cursor.place;
      if (tag < 8 || tag >= 2 ** 32 || (wire > DELIMITED && wire !== FIXED32))
        damaged(`byte ${start - 1} starts no field`);
      if (wire === VARINT) cursor.unsigned();
      else cursor.place += length;
      if (cursor.place > end) damaged(`${length} bytes are due at byte ${start}, but ${end - start} follow`);
      checkRepeats(this.#fields.push(tag, start, cursor.place) / 3);
    }
  }

  #list<Item>(field: number, wire: number, read: (file: Uint8Array, start: number, end: number) => Item): Item[] {
    const fields = this.#fields;
    const items: Item[] = [];
    for (let at = 0; at < fields.length; at += 3) {
      if (fields[at] >>> 3 !== field) continue;
      // A repeated number may also be packed into a delimited field.
      const given = fields[at] & 7;
      if (given !== wire && given !== DELIMITED) damaged(`the field at byte ${fields[at + 1]} has the wrong type`);
      items.push(read(this.#file, fields[at + 1], fields[at + 2]));
    }
    return items;
  }

  /**
   * Moves long fields of this number back onto a multiple of 4, so that floats need no copy. That overwrites their
   * tag and length, which take at least 3 bytes, so the message cannot be parsed again.
   */
  align(field: number): void {
    const fields = this.#fields;
    for (let at = 0; at < fields.length; at += 3) {
      const shift = (this.#file.byteOffset + fields[at + 1]) % 4;
      if (fields[at] !== 8 * field + DELIMITED || fields[at + 2] - fields[at + 1] < 128 || shift === 0) continue;
      this.#file.copyWithin(fields[at + 1] - shift, fields[at + 1], fields[at + 2]);
      fields[at + 1] -= shift;
      fields[at + 2] -= shift;
    }
  }

  messages(field: number): Message[] {
    return this.#list(field, DELIMITED, readMessage);
  }

  message(field: number): Message | undefined {
    return this.messages(field).pop();
  }

  strings(field: number): string[] {
    return this.#list(field, DELIMITED, readString);
  }

  string(field: number): string {
    return this.strings(field).pop() ?? '';
  }

  bytes(field: number): Uint8Array | undefined {
    return this.#list(field, DELIMITED, readBytes).pop();
  }

  eachInteger(field: number, visit: (value: number | bigint) => void): void {
    this.#list(field, VARINT, (file, start, end) => {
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
  return utf8.decode(readBytes(file, start, end).slice());
}

function checkRepeats(count: number): void {
  if (count > MAX_REPEATS) throw new TenselError('limit', `a list in the ONNX file is past ${MAX_REPEATS} entries`);
}
