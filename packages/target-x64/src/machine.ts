// Machine instructions, between their selection and their encoding.
import type { Form } from './forms.ts';

export type RegisterKind = 'general' | 'vector' | 'mask';

export const UNASSIGNED = -1;

/** A virtual register, until the allocator gives it a `number` or a `home`. */
export class Register {
  number = UNASSIGNED;
  /** Where the value lies while it has no number. A constant has its home from the start. */
  home: Memory | undefined = undefined;
  isConstant = false;
  isFixed = false;
  readers = 0;
  /** Its live interval. Instruction `i` reads at `2i` and writes at `2i + 1`. */
  start = UNASSIGNED;
  end = UNASSIGNED;
  /** Of the deepest loop that uses it, and how often it is used at that depth. */
  depth = 0;
  uses = 0;
  /** A register whose number would save a move. */
  hint: Register | undefined = undefined;

  constructor(readonly kind: RegisterKind) {}
}

export function fixedRegister(kind: RegisterKind, number: number): Register {
  const register = new Register(kind);
  register.number = number;
  register.isFixed = true;
  return register;
}

const generalRegister = (number: number): Register => fixedRegister('general', number);
export const [RAX, RCX, RDX, RBX, RSP, RSI, RDI] = [0, 1, 2, 3, 4, 6, 7].map(generalRegister);
/** Holds the start of the heap. Every address is 32 bits from there, and so wraps as it does in WebAssembly. */
export const HEAP = generalRegister(15);

/** `base + index * scale + displacement`. With neither register, the displacement is into the module's constants. */
export class Memory {
  constructor(
    readonly base: Register | undefined,
    readonly displacement: number,
    readonly index: Register | undefined = undefined,
    readonly scale = 1,
  ) {}

  plus(bytes: number): Memory {
    return new Memory(this.base, this.displacement + bytes, this.index, this.scale);
  }
}

export type Operand = Register | Memory;

export interface Modifiers {
  readonly immediate?: number;
  /** The vector's length, where that is not the level's. */
  readonly bytes?: number;
  readonly mask?: Register;
  /** Whether lanes outside the mask become 0. */
  readonly zeroes?: boolean;
}

export class Label {
  position = UNASSIGNED;
}

export interface Loop {
  readonly outer: Loop | undefined;
  readonly depth: number;
  isInnermost: boolean;
  /** The positions of its first and its last instruction. */
  start: number;
  end: number;
}

export const ALWAYS = -1;

/** With a `label` it is that label's place, or a jump to it. With neither label nor form it copies `tied`. */
export class Instruction {
  label: Label | undefined = undefined;
  /** Of a jump: one of `CONDITIONS`, or `ALWAYS`. */
  condition: number | undefined = undefined;
  /** The registers that it reads, other than `tied`. */
  readonly reads: Register[] = [];

  constructor(
    readonly loop: Loop | undefined,
    readonly form: Form | undefined,
    /** The first operand, if that is a register which is written. */
    public output: Register | undefined,
    /** What the output must hold beforehand, for an instruction that reads its first operand too. */
    readonly tied: Register | undefined,
    readonly inputs: readonly Operand[],
    readonly modifiers: Modifiers,
  ) {
    for (let place = 0; place < inputs.length; place++) {
      const input = inputs[place];
      if (input instanceof Register) {
        this.reads.push(input);
      } else {
        if (input.base && !input.base.isFixed) this.reads.push(input.base);
        if (input.index) this.reads.push(input.index);
      }
    }
    if (modifiers.mask) this.reads.push(modifiers.mask);
  }
}
