import type { Term, Type, Variable } from '../vector/code.ts';
import { append, type Code, unsigned } from './encoding.ts';

export const LANES = 4;
export const VECTOR_BYTES = 16;

/** The function that is being written, as the lowering of an operation sees it. */
export interface Output {
  /** Writes bytes as they are, and for a term the code that leaves its value on the stack. */
  write(...parts: (Term | Code)[]): void;
  /** Takes the top of the stack into a variable. */
  assign(variable: Variable): void;
  /** Takes the top of the stack into a new variable. */
  save<T extends Type>(type: T): Variable<T>;
  /** An equal term that is cheap to write more than once. */
  keep<T extends Type>(term: Term<T>): Term<T>;
  /** A constant vector with these 32-bit lanes, which repeat to fill it. */
  vector(...lanes: number[]): Term<'i32x'>;
}

export const UNREACHABLE = 0x00;
export const IF: Code = [0x04, 0x40];
export const END = 0x0b;

export function simd(opcode: number): Code {
  return append([0xfd], unsigned(opcode));
}

/** Picks bytes from the two vectors on the stack. The list repeats to fill a vector. */
export function shuffle(bytes: readonly number[]): Code {
  return [simd(13), Array.from({ length: VECTOR_BYTES }, (_, place) => bytes[place % bytes.length])];
}
