import { append, type Code, type FunctionCode, unsigned, type ValueType } from './encoding.ts';
import {
  type Argument,
  codeOf,
  constant,
  type Int,
  i32,
  i32x4,
  min,
  type Term,
  v128,
  vectorLiteral,
} from './instructions.ts';

export interface Variable<Type extends ValueType = ValueType> extends Term<Type> {
  readonly index: number;
}

const PARAMETERS = 3;
const UNREACHABLE = 0x00;

function variable<Type extends ValueType>(type: Type, index: number): Variable<Type> {
  return { type, index, code: [0x20, unsigned(index)] };
}

function assignment<Type extends ValueType>(target: Variable<Type>, value: Argument<Type>): Code {
  return [codeOf(target.type, value), 0x21, unsigned(target.index)];
}

/** The statements of one function. A term is evaluated wherever it is used: keep it with `let` to use it twice. */
export class FunctionBuilder {
  readonly #locals: ValueType[] = [];
  readonly #prologue: Code[] = [];
  readonly #body: number[] = [];
  readonly #constants = new Map<string, Code>();
  readonly parameters = Array.from({ length: PARAMETERS }, (_, index) => variable('i32', index));

  do(statement: Code): void {
    append(this.#body, statement, this.#constantWith);
  }

  let<Type extends ValueType>(value: Term<Type>): Variable<Type> {
    const result = this.#declare(value.type);
    this.set(result, value);
    return result;
  }

  /**
   * `let`, for a value that is not -1 and that a loop uses only under a condition. V8 in Node 20 would compute it
   * there, again and again, unless it has a use here.
   */
  pin(value: Term<'i32'>): Variable<'i32'> {
    const result = this.let(value);
    this.if(i32.equal(result, -1), () => this.do(UNREACHABLE));
    return result;
  }

  int(value: Int): Variable<'i32'> {
    return this.let(typeof value === 'number' ? constant('i32', value) : value);
  }

  set<Type extends ValueType>(target: Variable<Type>, value: Argument<Type>): void {
    this.do(assignment(target, value));
  }

  advance(target: Variable<'i32'>, amount: Int): void {
    this.set(target, i32.add(target, amount));
  }

  if(condition: Term<'i32'>, then: () => void, otherwise?: () => void): void {
    this.do([condition.code, 0x04, 0x40]);
    then();
    if (otherwise) this.do(0x05);
    otherwise?.();
    this.do(0x0b);
  }

  /** Runs the body once, and again for as long as the term that it returns is true. */
  doWhile(body: () => Term<'i32'>): void {
    this.do([0x03, 0x40]);
    this.do([body().code, 0x0d, 0, 0x0b]);
  }

  /** Counts from `start` up to `end`, which must be greater. */
  for(start: Int, end: Int, step: number, body: (index: Term<'i32'>) => void): void {
    const index = this.int(start);
    this.doWhile(() => {
      body(index);
      this.advance(index, step);
      return i32.lessU(index, end);
    });
  }

  /** Like `for`, but the range may be empty. */
  forAny(start: Int, end: Int, step: number, body: (index: Term<'i32'>) => void): void {
    this.if(i32.less(start, end), () => this.for(start, end, step, body));
  }

  /**
   * Covers `length` with tiles, of which there must be room for one. The last moves back to fit and so repeats some
   * work, which spares every kernel a second copy of itself for the remainder.
   */
  forTiles(length: Int, tile: number, body: (start: Term<'i32'>) => void): void {
    const last = this.let(i32.sub(length, tile));
    this.for(0, length, tile, (start) => body(this.let(min(start, last))));
  }

  finish(): FunctionCode {
    return { locals: this.#locals, body: append([], this.#prologue).concat(this.#body) };
  }

  #declare<Type extends ValueType>(type: Type): Variable<Type> {
    return variable(type, PARAMETERS + this.#locals.push(type) - 1);
  }

  // V8 would build a literal anew wherever it is used, in three instructions. So it is set once at the start, joined
  // with bits that V8 cannot know to be 0: the low ones of the first parameter, which is an address.
  readonly #constantWith = (lanes: string): Code => {
    if (!this.#constants.has(lanes)) {
      const local = this.#declare('v128');
      const zero = v128.splat(i32.and(this.parameters[0], 3));
      this.#prologue.push(assignment(local, i32x4.or(vectorLiteral(lanes.split(',').map(Number)), zero)));
      this.#constants.set(lanes, local.code);
    }
    return this.#constants.get(lanes) as Code;
  };
}
