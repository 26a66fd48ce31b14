// Instruction selection: one walk over a kernel's statements and terms.
import {
  type Block,
  type Constant,
  type For,
  floatBits,
  i32,
  type KernelCode,
  load,
  offsetBy,
  REGION_TABLE_OFFSET,
  SCRATCH_REGION,
  type Statement,
  select,
  type Term,
  UnsupportedKernel,
  type Variable,
  WORD_BYTES,
} from '@tensel/backend-cpu/internal';
import type { Assembler } from '../assembler.ts';
import { CONDITIONS, general } from '../forms.ts';
import type { Level } from '../levels.ts';
import { ALWAYS, type Instruction, Label, type Operand, RDI, RDX, Register, RSI } from '../machine.ts';
import { laneLowerings } from './lanes.ts';
import { maskLowerings } from './masks.ts';
import { isPlainLoad, memoryOf, selectLoad, selectStore } from './memory.ts';
import { compare, scalarLowerings } from './scalars.ts';
import { isCallOf, type Lowering, Selector } from './selector.ts';
import { vectorLowerings } from './vectors.ts';

const LOWERINGS = new Map<string, Lowering>(
  [scalarLowerings, vectorLowerings, maskLowerings, laneLowerings].flatMap((table) => Object.entries(table)),
);

function findChanging(block: Block, found: Set<number>): Set<number> {
  for (const statement of block) {
    if (statement.kind === 'set') found.add(statement.variable.id);
    else if (statement.kind === 'if') findChanging(statement.whenFalse, findChanging(statement.whenTrue, found));
    else if (statement.kind === 'for' || statement.kind === 'doWhile') findChanging(statement.body, found);
  }
  return found;
}

class KernelSelector extends Selector {
  /** By the variables' ids. One that is never set may share its register, or be a constant. */
  readonly #values: (Register | Constant)[] = [];
  readonly #changingIds: Set<number>;
  readonly #changing = new Set<Register>();

  constructor(kernel: KernelCode, level: Level, assembler: Assembler) {
    super(level, assembler);
    this.#changingIds = findChanging(kernel.body, new Set());
    this.#readArguments(kernel.parameters);
    this.#block(kernel.body);
  }

  resolve(term: Term): Term {
    const value = term.kind === 'variable' ? this.#values[term.id] : undefined;
    return value === undefined || value instanceof Register ? term : value;
  }

  register(term: Term): Register {
    if (term.kind === 'variable') {
      const value = this.computedRegister(term) ?? this.#values[term.id];
      return value instanceof Register ? value : this.register(value);
    }
    const kind = this.kindOf(term.type);
    if (term.kind === 'load') return selectLoad(this, term);
    if (term.kind === 'constant') {
      const value = Number(term.value);
      if (kind === 'general') return this.compute(kind, general.mov_constant, [], { immediate: value });
      return this.constant([term.type === 'i32x' ? value : floatBits(value) | 0]);
    }
    const lowering = LOWERINGS.get(term.operation);
    if (!lowering) throw new UnsupportedKernel(`it uses ${term.operation}`);
    const result = lowering(this, term.args, term);
    return result instanceof Register ? result : this.register(result);
  }

  operand(term: Term): Operand {
    return isPlainLoad(term) ? memoryOf(this, term) : this.register(term);
  }

  when(condition: Term, write: () => void): void {
    const end = new Label();
    this.#jumpIf(condition, false, end);
    write();
    this.mark(end);
  }

  #readArguments(parameters: KernelCode['parameters']): void {
    // The third argument comes in a scratch register, and the others in two that may be allocated at any time.
    const [scratch, record, arena] = [RDX, RDI, RSI].map((fixed) => this.termOf('address', this.copy(fixed)));
    let words = 0;
    const nextWord = (): Term<'i32'> => load('i32', record, WORD_BYTES * words++);
    for (const variable of parameters) {
      if (variable.type === 'i32') {
        this.#declare(variable, nextWord());
        continue;
      }
      const region = this.keep<'i32'>(nextWord());
      const entry = load('i32', offsetBy(arena, region, WORD_BYTES), REGION_TABLE_OFFSET);
      const base = select(i32.equal(region, SCRATCH_REGION), scratch, { ...entry, type: 'address' });
      this.#declare(variable, offsetBy(base, nextWord()));
    }
  }

  /** The last instruction, if selecting the term added it and it makes the term's value. */
  #makerOf(register: Register, countBefore: number): Instruction | undefined {
    const last = this.instructions[this.instructions.length - 1];
    return this.instructions.length > countBefore && last.output === register ? last : undefined;
  }

  #declare({ id }: Variable, term: Term, isChanging = this.#changingIds.has(id)): void {
    const resolved = this.resolve(term);
    if (resolved.kind === 'constant' && !isChanging) {
      this.#values[id] = resolved;
      return;
    }
    const count = this.instructions.length;
    const value = this.register(term);
    const isShareable = !isChanging && !this.#changing.has(value);
    const register = isShareable || this.#makerOf(value, count) ? value : this.copy(value);
    if (isChanging) this.#changing.add(register);
    this.#values[id] = register;
  }

  #set(variable: Variable, term: Term): void {
    const target = this.register(variable);
    const count = this.instructions.length;
    const value = this.register(term);
    const maker = this.#makerOf(value, count);
    const wouldClobber = maker?.tied && maker.tied !== target && maker.reads.includes(target);
    if (maker && !wouldClobber) maker.output = target;
    else this.copy(value, target);
  }

  #jumpIf(condition: Term, holds: boolean, label: Label): void {
    if (isCallOf(condition, holds ? 'bool.or' : 'bool.and')) {
      for (const part of condition.args) this.#jumpIf(part, holds, label);
    } else {
      this.mark(label, CONDITIONS[compare(this, condition)] ^ (holds ? 0 : 1));
    }
  }

  #repeat(iteration: () => Term): void {
    this.inLoop(() => {
      const start = new Label();
      this.mark(start);
      this.#jumpIf(iteration(), true, start);
    });
  }

  #for({ index, start, end, step, body }: For): void {
    this.#declare(index, start, true);
    this.#repeat(() => {
      this.#block(body);
      this.#set(index, i32.add(index, step));
      return i32.lessU(index, end);
    });
  }

  #if(condition: Term, whenTrue: Block, whenFalse: Block): void {
    const end = new Label();
    this.when(condition, () => {
      this.#block(whenTrue);
      if (whenFalse.length > 0) this.mark(end, ALWAYS);
    });
    this.#block(whenFalse);
    this.mark(end);
  }

  #block(block: Block): void {
    for (let index = 0; index < block.length; index++) this.#statement(block[index]);
  }

  #statement(statement: Statement): void {
    switch (statement.kind) {
      case 'let':
      case 'pin':
        this.#declare(statement.variable, statement.value);
        break;
      case 'set':
        this.#set(statement.variable, statement.value);
        break;
      case 'store':
        selectStore(this, statement);
        break;
      case 'prefetch':
        this.perform(general.prefetcht1, [memoryOf(this, statement)]);
        break;
      case 'if':
        this.#if(statement.condition, statement.whenTrue, statement.whenFalse);
        break;
      case 'for':
        this.#for(statement);
        break;
      case 'doWhile':
        this.#repeat(() => {
          this.#block(statement.body);
          return statement.condition;
        });
        break;
      default:
        throw new UnsupportedKernel(`it has a statement ${(statement satisfies never as Statement).kind}`);
    }
  }
}

/** Throws `UnsupportedKernel` for 64-bit types, `Math`'s functions, and whatever else has no lowering. */
export function selectKernel(kernel: KernelCode, level: Level, assembler: Assembler): Instruction[] {
  return new KernelSelector(kernel, level, assembler).instructions;
}
