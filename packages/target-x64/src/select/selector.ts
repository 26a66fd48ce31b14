// What the lowerings of operations write with: terms become operands, and instructions are collected.
import { type Call, type Term, type Type, UnsupportedKernel, type Variable } from '@tensel/backend-cpu/internal';
import type { Assembler } from '../assembler.ts';
import type { Form } from '../forms.ts';
import type { Level } from '../levels.ts';
import {
  Instruction,
  type Label,
  type Loop,
  type Modifiers,
  type Operand,
  Register,
  type RegisterKind,
  UNASSIGNED,
} from '../machine.ts';

/** Gives the register with a call's result, or a simpler term that means the same. */
export type Lowering = (selector: Selector, args: readonly Term[], call: Call) => Register | Term;
export type Lowerings = Readonly<Record<string, Lowering>>;

/** A term whose value has been computed. */
interface Computed extends Variable {
  readonly register: Register;
}

export function isCallOf<Name extends string>(term: Term, operation: Name): term is Call & { operation: Name } {
  return term.kind === 'call' && term.operation === operation;
}

export const NO_MODIFIERS: Modifiers = {};
const NO_INPUTS: readonly Operand[] = [];

export abstract class Selector {
  readonly instructions: Instruction[] = [];
  readonly hasMasks: boolean;
  readonly #assembler: Assembler;
  readonly #constants = new Map<unknown, Register>();
  readonly #constantMasks = new Map<unknown, Register>();
  #loop: Loop | undefined;

  constructor(
    readonly level: Level,
    assembler: Assembler,
  ) {
    this.hasMasks = level.lanes === 16;
    this.#assembler = assembler;
  }

  /** The result may be a variable's own register, and so must not be written. */
  abstract register(term: Term): Register;
  /** Like `register`, but a plain load is left to the instruction that uses it. */
  abstract operand(term: Term): Operand;
  /** The constant that a variable stands for, if it does. Any other term stays as it is. */
  abstract resolve(term: Term): Term;
  abstract when(condition: Term, write: () => void): void;

  kindOf(type: Type): RegisterKind {
    if (type === 'i64' || type === 'f64') throw new UnsupportedKernel(`it computes in ${type}`);
    if (type === 'mask') return this.hasMasks ? 'mask' : 'vector';
    return type === 'i32' || type === 'address' || type === 'bool' ? 'general' : 'vector';
  }

  /** The value of a term that is known now. */
  valueOf(term: Term): number | undefined {
    const resolved = this.resolve(term);
    return resolved.kind === 'constant' ? Number(resolved.value) : undefined;
  }

  termOf<T extends Type>(type: T, register: Register): Term<T> {
    const term: Computed = { kind: 'variable', type, id: UNASSIGNED, name: undefined, register };
    return term as Variable as Term<T>;
  }

  /** For a term that is used twice. */
  keep<T extends Type>(term: Term): Term<T> {
    const isCheap = term.kind === 'variable' || term.kind === 'constant';
    return (isCheap ? term : this.termOf(term.type, this.register(term))) as Term<T>;
  }

  /** A register that holds these 32-bit words, repeated, from the kernel's start. */
  constant(words: readonly number[], kind: RegisterKind = 'vector'): Register {
    const home = this.#assembler.constant(words);
    const known = kind === 'mask' ? this.#constantMasks : this.#constants;
    let register = known.get(home);
    if (!register) {
      register = new Register(kind);
      register.home = home;
      register.isConstant = true;
      known.set(home, register);
    }
    return register;
  }

  /** An instruction whose first operand is a new register. */
  compute(kind: RegisterKind, form: Form, inputs: readonly Operand[], modifiers = NO_MODIFIERS): Register {
    return this.computeInto(new Register(kind), form, inputs, modifiers);
  }

  computeInto(output: Register, form: Form, inputs: readonly Operand[], modifiers = NO_MODIFIERS): Register {
    this.instructions.push(new Instruction(this.#loop, form, output, undefined, inputs, modifiers));
    return output;
  }

  /** An instruction that changes its first operand. That is a new register, which starts as a copy of `tied`. */
  update(form: Form, tied: Register, inputs: readonly Operand[], modifiers = NO_MODIFIERS): Register {
    const output = new Register(tied.kind);
    this.instructions.push(new Instruction(this.#loop, form, output, tied, inputs, modifiers));
    return output;
  }

  /** An instruction that writes none of its registers. */
  perform(form: Form, inputs: readonly Operand[], modifiers = NO_MODIFIERS): void {
    this.instructions.push(new Instruction(this.#loop, form, undefined, undefined, inputs, modifiers));
  }

  copy(source: Register, output = new Register(source.kind)): Register {
    this.instructions.push(new Instruction(this.#loop, undefined, output, source, NO_INPUTS, NO_MODIFIERS));
    return output;
  }

  /** Places the label, or with a condition jumps to it. */
  mark(label: Label, condition?: number): void {
    const instruction = new Instruction(this.#loop, undefined, undefined, undefined, NO_INPUTS, NO_MODIFIERS);
    instruction.label = label;
    instruction.condition = condition;
    this.instructions.push(instruction);
  }

  inLoop(write: () => void): void {
    const outer = this.#loop;
    if (outer) outer.isInnermost = false;
    this.#loop = { outer, depth: (outer?.depth ?? 0) + 1, isInnermost: true, start: UNASSIGNED, end: UNASSIGNED };
    write();
    this.#loop = outer;
  }

  protected computedRegister(variable: Variable): Register | undefined {
    return (variable as Partial<Computed>).register;
  }
}
