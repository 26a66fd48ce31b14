// The parts of WebAssembly's binary format that kernels need.

/** Bytes, nested freely so that putting code together copies nothing. */
export type Code = number | readonly Code[];

export const valueTypes = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;
export type ValueType = keyof typeof valueTypes;

export function unsigned(value: number): Code {
  return value < 0x80 ? value : [(value & 0x7f) | 0x80, unsigned(value >>> 7)];
}

export function signed(value: number | bigint): Code {
  const isSmall = typeof value === 'number';
  const low = isSmall ? value & 0x7f : Number(value & 0x7fn);
  return value >= -0x40 && value < 0x40 ? low : [low | 0x80, signed(isSmall ? value >> 7 : value >> 7n)];
}

const number = new DataView(new ArrayBuffer(8));

/** A number as it lies in memory. */
export function fixed(type: 'Int32' | 'Float32' | 'Float64', value: number): Code {
  number[`set${type}`](0, value, true);
  const bytes: number[] = [];
  for (let index = 0; index < (type === 'Float64' ? 8 : 4); index++) bytes.push(number.getUint8(index));
  return bytes;
}

export function floatBits(value: number): number {
  number.setFloat32(0, value);
  return number.getInt32(0);
}

export function append(bytes: number[], code: Code): number[] {
  if (typeof code === 'number') bytes.push(code);
  else {
    for (let index = 0; index < code.length; index++) {
      const part = code[index];
      if (typeof part === 'number') bytes.push(part);
      else append(bytes, part);
    }
  }
  return bytes;
}

export const counted = (items: readonly Code[]): Code => [unsigned(items.length), items];
export const name = (text: string): Code => counted(Array.from(text, (letter) => letter.charCodeAt(0)));
export const section = (id: number, items: readonly Code[]): Code => [id, counted(append([], counted(items)))];

export interface FunctionCode {
  readonly locals: readonly ValueType[];
  readonly body: number[];
}

export interface ModuleCode {
  /** Each takes three i32 and returns nothing, and is exported under its index. */
  readonly functions: readonly FunctionCode[];
  /** Functions of two f64 that give an f64, taken from the import `math`. */
  readonly imports: readonly string[];
  /** Whether the memory, which is the import `heap.memory`, is shared. */
  readonly shared: boolean;
}

export const MAX_PAGES = 65536;

export function encodeModule({ functions, imports, shared }: ModuleCode): Uint8Array<ArrayBuffer> {
  const { i32, f64 } = valueTypes;
  const signature = (parameters: Code[], results: Code[]): Code => [0x60, counted(parameters), counted(results)];
  const memory = [name('heap'), name('memory'), 2, shared ? 3 : 1, 0, unsigned(MAX_PAGES)];
  // The bodies are nearly all of a module, so they are joined whole and not byte by byte.
  const bodies = functions.map(({ locals, body }) => {
    const head = append([], counted(locals.map((type) => [1, valueTypes[type]])));
    return append([], unsigned(head.length + body.length + 1)).concat(head, body, 0x0b);
  });
  const code = append([], unsigned(functions.length)).concat(...bodies);
  const module = [
    [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    section(1, [signature([i32, i32, i32], []), signature([f64, f64], [f64])]),
    section(2, [memory, ...imports.map((text) => [name('math'), name(text), 0, 1])]),
    section(
      3,
      functions.map(() => 0),
    ),
    section(
      7,
      functions.map((_, index) => [name(String(index)), 0, unsigned(imports.length + index)]),
    ),
    [10, unsigned(code.length)],
  ];
  return new Uint8Array(append([], module).concat(code));
}
