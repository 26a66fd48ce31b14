import {
  type Block,
  type Element,
  type Floats,
  type Int,
  isVector,
  type KernelCode,
  type Mask,
  type Pointer,
  type Statement,
  type Store,
  type Term,
  type Type,
  type Variable,
} from './code.ts';
import { checkAccess, F32_BYTES, typeOfElements } from './memory.ts';
import { address, i32, min } from './operations.ts';
import { CACHE_LINE, type Target } from './target.ts';
import { type Argument, termOf } from './terms.ts';

/** A page, since processors do not fetch ahead into the next one by themselves. */
export const PREFETCH_DISTANCE = 4096;

/** Functions of floats that are loaded on demand, by the names of their instructions. */
export type Routines = Partial<Record<string, (fn: KernelBuilder, ...args: Floats[]) => Floats>>;

/** Records the statements of one kernel, for one target. It throws a `TypeError` at the statement that has a mistake. */
export class KernelBuilder {
  /** The bytes of a vector of 32-bit lanes. */
  readonly vectorBytes: number;
  readonly #parameters: Variable<'i32' | 'address'>[] = [];
  readonly #variables: Variable[] = [];
  #block: Statement[] = [];

  constructor(
    readonly target: Target,
    readonly routines: Routines = {},
  ) {
    this.vectorBytes = target.lanes * F32_BYTES;
  }

  /** Declares the next parameter of the record. */
  parameter<T extends 'i32' | 'address'>(type: T, name: string): Variable<T> {
    const variable = this.#declare(type, name);
    this.#parameters.push(variable);
    return variable;
  }

  let<T extends Type>(value: Term<T>, name?: string): Variable<T> {
    const variable = this.#declare(value.type, name);
    this.#block.push({ kind: 'let', variable, value });
    return variable;
  }

  /** `let`, for a value that a loop uses only under a condition, and that must not be computed there. It is never -1. */
  pin<T extends 'i32' | 'address'>(value: Term<T>, name?: string): Variable<T> {
    const variable = this.#declare(value.type, name);
    this.#block.push({ kind: 'pin', variable, value });
    return variable;
  }

  set<T extends Type>(variable: Variable<T>, value: Argument<NoInfer<T>>): void {
    if (variable.kind !== 'variable') throw new TypeError('only a variable can be set');
    this.#block.push({ kind: 'set', variable, value: termOf(variable.type, value, 'the variable') });
  }

  advance(variable: Variable<'i32'> | Variable<'address'>, amount: Int): void {
    if (variable.type === 'address') this.set(variable, address.add(variable, amount));
    else this.set(variable, i32.add(variable, amount));
  }

  /** Stores one element or a vector of them, as the value's type says. */
  store(element: Element, address: Pointer, value: Term, offset = 0, mask?: Mask): void {
    const type = typeOfElements(element, isVector(value.type) || mask !== undefined);
    const store: Store = { kind: 'store', element, address, offset, mask, value: termOf(type, value, 'the store') };
    checkAccess(store, 'a store');
    this.#block.push(store);
  }

  /** Asks for so many bytes. By default they are what a walk that goes straight on from this address will need. */
  prefetch(address: Pointer, offset = PREFETCH_DISTANCE, bytes = 1): void {
    for (let line = 0; line < bytes && this.target.supports.prefetch; line += CACHE_LINE) {
      this.#block.push({ kind: 'prefetch', address, offset: offset + line });
    }
  }

  if(test: Term<'bool'>, whenTrue: () => void, whenFalse?: () => void): void {
    const condition = termOf('bool', test, 'if');
    this.#block.push({
      kind: 'if',
      condition,
      whenTrue: this.#record(whenTrue),
      whenFalse: whenFalse ? this.#record(whenFalse) : [],
    });
  }

  /** Runs the body once, and again for as long as the term that it returns is true. */
  doWhile(iteration: () => Term<'bool'>): void {
    const outer = this.#block;
    const body: Statement[] = [];
    this.#block = body;
    const condition = termOf('bool', iteration(), 'while');
    this.#block = outer;
    outer.push({ kind: 'doWhile', body, condition });
  }

  /** Counts from `start` up to `end`, which must be greater. */
  for(start: Int, end: Int, step: number, iteration: (index: Term<'i32'>) => void): void {
    if (!Number.isInteger(step) || step < 1) throw new TypeError(`for takes no step of ${step}`);
    const index = this.#declare('i32', 'i');
    const [from, to] = [termOf('i32', start, 'for'), termOf('i32', end, 'for')];
    this.#block.push({ kind: 'for', index, start: from, end: to, step, body: this.#record(() => iteration(index)) });
  }

  /** Like `for`, but the range may be empty. */
  forAny(start: Int, end: Int, step: number, iteration: (index: Term<'i32'>) => void): void {
    this.if(i32.less(start, end), () => this.for(start, end, step, iteration));
  }

  /**
   * Covers `length` with tiles, of which there must be room for one. The last moves back to fit and so repeats some
   * work, which spares every kernel a second copy of itself for the remainder.
   */
  forTiles(length: Int, tile: number, iteration: (start: Term<'i32'>) => void): void {
    const last = this.let(i32.sub(length, tile), 'lastTile');
    this.for(0, length, tile, (start) => iteration(this.let(min(start, last), 'tile')));
  }

  finish(name: string): KernelCode {
    return { name, parameters: this.#parameters, variables: this.#variables, body: this.#block };
  }

  #declare<T extends Type>(type: T, name: string | undefined): Variable<T> {
    const variable: Variable<T> = { kind: 'variable', type, id: this.#variables.length, name };
    this.#variables.push(variable);
    return variable;
  }

  #record(statements: () => void): Block {
    const outer = this.#block;
    const block: Statement[] = [];
    this.#block = block;
    statements();
    this.#block = outer;
    return block;
  }
}
