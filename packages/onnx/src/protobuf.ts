// The Protocol Buffers wire format. Every length is checked, and nothing is decoded or copied until it is asked for.
import { invalidModel, TenselError } from '@tensel/ops/internal';

const [VARINT, FIXED64, DELIMITED, FIXED32] = [0, 1, 2, 5];
const MAX_REPEATS = 1_000_000;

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
  constructor(
    private readonly file: Uint8Array,
    private readonly start = 0,
    private readonly end = file.length,
  ) {}

  #each(field: number, wire: number, visit: (start: number, end: number) => void): void {
    const cursor = new Cursor(this.file, this.start, this.end);
    while (cursor.place < this.end) {
      const tag = cursor.unsigned();
      const type = tag % 8;
      const length = type === DELIMITED ? cursor.unsigned() : type === FIXED32 ? 4 : 8;
      const start = cursor.place;
      if (tag < 8 || (type > DELIMITED && type !== FIXED32)) damaged(`byte ${start - 1} starts no field`);
      if (type === VARINT) cursor.unsigned();
      else cursor.place += length;
      if (cursor.place > this.end) damaged(`${length} bytes are due at byte ${start}, but ${this.end - start} follow`);
      if (tag - type !== field * 8) continue;
      // A repeated number may also be packed into a delimited field.
      if (type !== wire && type !== DELIMITED) damaged(`the field at byte ${start} has the wrong type`);
      visit(start, cursor.place);
    }
  }

  #list<Item>(field: number, wire: number, make: (start: number, end: number) => Item): Item[] {
    const items: Item[] = [];
    this.#each(field, wire, (start, end) => checkRepeats(items.push(make(start, end))));
    return items;
  }

  messages(field: number): Message[] {
    return this.#list(field, DELIMITED, (start, end) => new Message(this.file, start, end));
  }

  message(field: number): Message | undefined {
    return this.messages(field).at(-1);
  }

  strings(field: number): string[] {
    return this.#list(field, DELIMITED, (start, end) => utf8.decode(this.file.subarray(start, end)));
  }

  string(field: number): string {
    return this.strings(field).at(-1) ?? '';
  }

  bytes(field: number): Uint8Array | undefined {
    return this.#list(field, DELIMITED, (start, end) => this.file.subarray(start, end)).at(-1);
  }

  eachInteger(field: number, visit: (value: number | bigint) => void): void {
    this.#each(field, VARINT, (start, end) => {
      for (const cursor = new Cursor(this.file, start, end); cursor.place < end; ) visit(cursor.signed());
    });
  }

  integers(field: number): number[] {
    const values: number[] = [];
    this.eachInteger(field, (value) => checkRepeats(values.push(saturate(value))));
    return values;
  }

  integer(field: number): number | undefined {
    return this.integers(field).at(-1);
  }

  /** The bytes of a repeated field of numbers that are `width` bytes each. One packed run is not copied. */
  fixed(field: number, width: 4 | 8): Uint8Array {
    const wire = width === 4 ? FIXED32 : FIXED64;
    let [length, last] = [0, 0];
    this.#each(field, wire, (start, end) => {
      length += end - start;
      last = start;
    });
    if (length % width !== 0) damaged(`the numbers at byte ${last} are not whole`);
    let joined: Uint8Array | undefined;
    let filled = 0;
    this.#each(field, wire, (start, end) => {
      if (end - start === length) return;
      joined ??= new Uint8Array(length);
      joined.set(this.file.subarray(start, end), filled);
      filled += end - start;
    });
    return joined ?? this.file.subarray(last, last + length);
  }

  floats(field: number): number[] {
    const bytes = this.fixed(field, 4);
    checkRepeats(bytes.length / 4);
    return [...new Float32Array(new Uint8Array(bytes).buffer)];
  }
}

function checkRepeats(count: number): void {
  if (count > MAX_REPEATS) throw new TenselError('limit', `a list in the ONNX file is past ${MAX_REPEATS} entries`);
}
