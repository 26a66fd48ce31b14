// A kernel as a WebAssembly function. Each variable is a local.
import { indicesTo } from '@tensel/ops/internal';
import { REGION_TABLE_OFFSET, SCRATCH_REGION, WORD_BYTES } from '../kernels/address.ts';
import type { Block, Constant, For, KernelCode, Statement, Term, Type, Variable } from '../vector/code.ts';
import { load } from '../vector/memory.ts';
import { address, i32, i32x, offsetBy, select } from '../vector/operations.ts';
import {
  append,
  type Code,
  type FunctionCode,
  fixed,
  floatBits,
  signed,
  unsigned,
  type ValueType,
} from './encoding.ts';
import { writeLoad, writeStore } from './memory.ts';
import type { Lowerings } from './operations.ts';
import { END, IF, LANES, type Output, simd, UNREACHABLE } from './output.ts';

// biome-ignore format: a table
const VALUE_TYPES: Record<Type, ValueType> = {
  bool: 'i32', address: 'i32', i32: 'i32', i64: 'i64', f32: 'f32', f64: 'f64', mask: 'v128', i32x: 'v128', f32x: 'v128',
};

const [ELSE, LOCAL_GET, LOCAL_SET, I32_EQUAL] = [0x05, 0x20, 0x21, 0x46];
const LOOP: Code = [0x03, 0x40];
const REPEAT_IF: Code = [0x0d, 0, END];
const V128_OR = simd(80);

/** The function's own parameters are the first locals, before the kernel's variables. */
const PARAMETERS = 3;

function parameter<T extends Type>(type: T, index: number): Variable<T> {
  return { kind: 'variable', type, id: index - PARAMETERS, name: undefined };
}

function vectorLiteral(lanes: readonly number[]): Code {
  return [simd(12), indicesTo(LANES).map((lane) => fixed('Int32', lanes[lane % lanes.length]))];
}

export const ZERO_VECTOR: Code = append([], vectorLiteral([0]));

class FunctionWriter implements Output {
  readonly #lowerings: Lowerings;
  readonly #locals: ValueType[];
  readonly #vectors = new Map<string | number, { readonly variable: Variable<'i32x'>; readonly lanes: number[] }>();
  #bytes: number[] = [];

  constructor(kernel: KernelCode, lowerings: Lowerings) {
    this.#lowerings = lowerings;
    this.#locals = kernel.variables.map(({ type }) => VALUE_TYPES[type]);
  }

  writeKernel({ parameters, body }: KernelCode): FunctionCode {
    this.#readArguments(parameters);
    this.#block(body);
    const code = this.#bytes;
    this.#bytes = [];
    this.#setVectors();
    return { locals: this.#locals, body: this.#bytes.concat(code) };
  }

  write(...parts: (Term | Code)[]): void {
    for (let index = 0; index < parts.length; index++) {
      const part = parts[index];
      if (typeof part === 'number') this.#bytes.push(part);
      else if (Array.isArray(part)) append(this.#bytes, part);
      else this.#term(part as Term);
    }
  }

  assign(variable: Variable): void {
    this.#local(LOCAL_SET, variable);
  }

  save<T extends Type>(type: T): Variable<T> {
    const variable = this.#declare(type);
    this.assign(variable);
    return variable;
  }

  keep<T extends Type>(term: Term<T>): Term<T> {
    if (term.kind === 'variable' || term.kind === 'constant') return term;
    this.#term(term);
    return this.save(term.type);
  }

  vector(...lanes: number[]): Term<'i32x'> {
    if (lanes.every((lane) => lane === 0)) return { kind: 'constant', type: 'i32x', value: 0 };
    const key = lanes.length === 1 ? lanes[0] : lanes.join();
    const known = this.#vectors.get(key)?.variable;
    if (known) return known;
    const variable = this.#declare('i32x');
    this.#vectors.set(key, { variable, lanes });
    return variable;
  }

  // V8 would build a literal anew wherever it is used, in three instructions. So each is set once at the start, joined
  // with bits that V8 cannot know to be 0: the low ones of the record's address.
  #setVectors(): void {
    const zero = this.keep(i32x.splat(i32.and(parameter('i32', 0), WORD_BYTES - 1)));
    for (const { variable, lanes } of this.#vectors.values()) {
      this.write(vectorLiteral(lanes), zero, V128_OR);
      this.assign(variable);
    }
  }

  #readArguments(parameters: KernelCode['parameters']): void {
    const [record, arena, scratch] = indicesTo(PARAMETERS).map((index) => parameter('address', index));
    const region = this.#declare('i32');
    const entry = load('i32', offsetBy(arena, region, WORD_BYTES), REGION_TABLE_OFFSET);
    const base = select(i32.equal(region, SCRATCH_REGION), scratch, { ...entry, type: 'address' });
    let words = 0;
    const nextWord = (): Term<'i32'> => load('i32', record, WORD_BYTES * words++);
    for (const variable of parameters) {
      if (variable.type === 'address') this.#set(region, nextWord());
      this.#set(variable, variable.type === 'address' ? address.add(base, nextWord()) : nextWord());
    }
  }

  #declare<T extends Type>(type: T): Variable<T> {
    return { kind: 'variable', type, id: this.#locals.push(VALUE_TYPES[type]) - 1, name: undefined };
  }

  #local(instruction: number, { id }: Variable): void {
    const index = PARAMETERS + id;
    // Half of all code is this, and mostly it is written before the engine has optimised the writer.
    if (index < 0x80) this.#bytes.push(instruction, index);
    else append(this.#bytes, [instruction, unsigned(index)]);
  }

  #set(variable: Variable, value: Term): void {
    this.#term(value);
    this.#local(LOCAL_SET, variable);
  }

  #constant({ type, value }: Constant): void {
    if (type === 'i32') append(this.#bytes, [0x41, signed(value)]);
    else if (type === 'i64') append(this.#bytes, [0x42, signed(value)]);
    else if (type === 'f32') append(this.#bytes, [0x43, fixed('Float32', Number(value))]);
    else if (type === 'f64') append(this.#bytes, [0x44, fixed('Float64', Number(value))]);
    else if (Object.is(value, 0)) append(this.#bytes, ZERO_VECTOR);
    else this.#term(this.vector(type === 'f32x' ? floatBits(Number(value)) : Number(value)));
  }

  #term(term: Term): void {
    if (term.kind === 'variable') this.#local(LOCAL_GET, term);
    else if (term.kind === 'constant') this.#constant(term);
    else if (term.kind === 'load') writeLoad(this, term);
    else {
      const lowering = this.#lowerings.get(term.operation);
      if (lowering === undefined) throw new TypeError(`${term.operation} is no operation`);
      if (typeof lowering === 'function') {
        lowering(this, term.args);
        return;
      }
      for (let place = 0; place < term.args.length; place++) this.#term(term.args[place]);
      append(this.#bytes, lowering);
    }
  }

  #block(block: Block): void {
    for (let index = 0; index < block.length; index++) this.#statement(block[index]);
  }

  #for({ index, start, end, step, body }: For): void {
    this.#set(index, start);
    this.write(LOOP);
    this.#block(body);
    this.#set(index, i32.add(index, step));
    this.write(i32.lessU(index, end), REPEAT_IF);
  }

  #statement(statement: Statement): void {
    switch (statement.kind) {
      case 'let':
      case 'set':
        this.#set(statement.variable, statement.value);
        break;
      case 'pin':
        // V8 in Node 20 computes a value where it is used, again and again, unless it also has a use here.
        this.#set(statement.variable, statement.value);
        this.write(statement.variable, [0x41, signed(-1)], I32_EQUAL, IF, UNREACHABLE, END);
        break;
      case 'store':
        writeStore(this, statement);
        break;
      case 'if':
        this.write(statement.condition, IF);
        this.#block(statement.whenTrue);
        if (statement.whenFalse.length > 0) this.write(ELSE);
        this.#block(statement.whenFalse);
        this.write(END);
        break;
      case 'for':
        this.#for(statement);
        break;
      case 'doWhile':
        this.write(LOOP);
        this.#block(statement.body);
        this.write(statement.condition, REPEAT_IF);
    }
  }
}

export function writeFunction(kernel: KernelCode, lowerings: Lowerings): FunctionCode {
  return new FunctionWriter(kernel, lowerings).writeKernel(kernel);
}
