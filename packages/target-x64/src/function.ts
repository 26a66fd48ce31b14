// A kernel as a function of the System V convention: its frame, its instructions, and the moves of what was spilled.
import { type KernelCode, UnsupportedKernel } from '@tensel/backend-cpu/internal';
import { type Allocation, allocate, lowestBit, type RegisterSets } from './allocate.ts';
import type { Assembler } from './assembler.ts';
import { avx512, type Form, general, vector } from './forms.ts';
import type { Level } from './levels.ts';
import {
  fixedRegister,
  HEAP,
  type Instruction,
  Memory,
  type Operand,
  RAX,
  RDX,
  Register,
  type RegisterKind,
  RSP,
  UNASSIGNED,
} from './machine.ts';
import { selectKernel } from './select/statements.ts';

const setOf = (...registers: Register[]): number => registers.reduce((set, { number }) => set | (1 << number), 0);

/** Division needs these two, and the rest of the time they hold spilled values. */
const GENERAL_SCRATCH = setOf(RAX, RDX);
const CALLEE_SAVED = [3, 5, 12, 13, 14, 15].map((number) => fixedRegister('general', number));
const FRAME_ALIGNMENT = 64;
/** A small part of the stack that calls run on. */
const LARGEST_FRAME = 2 ** 16;
/** An instruction has at most this many registers of vectors and masks. */
const MOST_BORROWED = 4;

const MOVES: Record<RegisterKind, { load: Form; store: Form }> = {
  general: { load: general.mov, store: general.mov_store },
  vector: { load: vector.vmovups, store: vector.vmovups_store },
  mask: { load: avx512.kmovw, store: avx512.kmovw_store },
};

function registersOf({ registers }: Level): RegisterSets {
  // As a mask, k0 means none.
  return { general: 0xffff & ~(GENERAL_SCRATCH | setOf(RSP, HEAP)), vector: (2 ** registers - 1) | 0, mask: 0xfe };
}

const isSpilled = (register: Register): boolean => register.number === UNASSIGNED;
const placeOf = (register: Register): Operand => (isSpilled(register) ? (register.home as Memory) : register);

class FunctionWriter {
  readonly #assembler: Assembler;
  readonly #allocation: Allocation;
  readonly #available: RegisterSets;
  #frameBytes = 0;
  readonly #borrowSlots: Memory[];
  /** For the instruction at hand: the spilled registers that have a number for now, and whose numbers those were. */
  readonly #loaded: Register[] = [];
  readonly #borrowed: Register[] = [];
  readonly #free: RegisterSets = { general: 0, vector: 0, mask: 0 };
  /** For each kind and position, the registers whose intervals start there or have just ended. */
  readonly #changes: Record<'vector' | 'mask', Int32Array>;

  constructor(assembler: Assembler, allocation: Allocation, available: RegisterSets) {
    this.#assembler = assembler;
    this.#allocation = allocation;
    this.#available = available;
    const positions = 2 * allocation.instructions.length + 1;
    this.#changes = { vector: new Int32Array(positions), mask: new Int32Array(positions) };
    this.#borrowSlots = Array.from({ length: MOST_BORROWED }, () => this.#slot(assembler.vectorBytes));
    for (const register of allocation.registers) {
      const { kind, number, start, end } = register;
      if (isSpilled(register)) {
        register.home ??= this.#slot(kind === 'vector' ? assembler.vectorBytes : 4);
      } else if (kind !== 'general') {
        this.#changes[kind][start] ^= 1 << number;
        this.#changes[kind][end + 1] ^= 1 << number;
      }
    }
    if (this.#frameBytes > LARGEST_FRAME) throw new UnsupportedKernel('it spills more than the stack should hold');
  }

  write(heapStart: Memory): void {
    const assembler = this.#assembler;
    const callerStack = this.#slot(8);
    for (const register of CALLEE_SAVED) assembler.write(general.push, [register]);
    assembler.write(general.mov_wide, [RAX, RSP]);
    assembler.write(general.sub_wide, [RSP], { immediate: this.#frameBytes });
    assembler.write(general.and_wide, [RSP], { immediate: -FRAME_ALIGNMENT });
    assembler.write(general.mov_storeWide, [callerStack, RAX]);
    assembler.write(general.mov_wide, [HEAP, heapStart]);
    for (const register of this.#allocation.registers) {
      if (register.isConstant && !isSpilled(register)) this.#move(register, register.home as Memory);
    }
    this.#writeBody();
    assembler.write(general.mov_wide, [RSP, callerStack]);
    for (const register of CALLEE_SAVED.toReversed()) assembler.write(general.pop, [register]);
    assembler.write(general.vzeroupper, []);
    assembler.write(general.ret, []);
  }

  #slot(bytes: number): Memory {
    const start = Math.ceil(this.#frameBytes / bytes) * bytes;
    this.#frameBytes = start + bytes;
    return new Memory(RSP, start);
  }

  #writeBody(): void {
    const { instructions } = this.#allocation;
    const { vector: vectorChanges, mask: maskChanges } = this.#changes;
    let vectors = 0;
    let masks = 0;
    for (let index = 0; index < instructions.length; index++) {
      const instruction = instructions[index];
      const { output, reads } = instruction;
      const vectorsRead = vectors ^ vectorChanges[2 * index];
      const masksRead = masks ^ maskChanges[2 * index];
      vectors = vectorsRead ^ vectorChanges[2 * index + 1];
      masks = masksRead ^ maskChanges[2 * index + 1];
      if (!(output && isSpilled(output)) && !reads.some(isSpilled)) {
        this.#writePlain(instruction, instruction.inputs);
        continue;
      }
      this.#free.general = GENERAL_SCRATCH;
      this.#free.vector = this.#available.vector & ~(vectorsRead | vectors);
      this.#free.mask = this.#available.mask & ~(masksRead | masks);
      this.#writeWithSpills(instruction);
    }
  }

  #move(to: Register, from: Operand): void {
    if (from instanceof Memory || from.number !== to.number) this.#assembler.write(MOVES[to.kind].load, [to, from]);
  }

  #store(to: Memory, from: Register): void {
    this.#assembler.write(MOVES[from.kind].store, [to, from]);
  }

  #writePlain(
    instruction: Instruction,
    inputs: readonly Operand[],
    tied = instruction.tied && placeOf(instruction.tied),
  ): void {
    const { label, condition, form, output, modifiers } = instruction;
    if (label && condition === undefined) this.#assembler.place(label);
    else if (label) this.#assembler.jump(condition as number, label);
    if (output && tied) this.#move(output, tied);
    if (form) this.#assembler.write(form, output ? ([output] as Operand[]).concat(inputs) : inputs, modifiers);
  }

  /** No move here changes the flags, so all of it may come between a comparison and its use. */
  #writeWithSpills(instruction: Instruction): void {
    const { form, output, tied, reads } = instruction;
    if (!form && output && tied && !isSpilled(tied)) {
      this.#store(output.home as Memory, tied);
      return;
    }
    const tiedPlace = tied && placeOf(tied);
    const inputs = instruction.inputs.slice();
    const memoryPlace = (form?.layout.indexOf('M') ?? -1) - (output ? 1 : 0);
    const direct = memoryPlace >= 0 && inputs[memoryPlace] instanceof Register ? inputs[memoryPlace] : undefined;
    const directPlace = direct ? reads.indexOf(direct) : -1;
    if (direct) inputs[memoryPlace] = placeOf(direct);

    for (let place = 0; place < reads.length; place++) {
      const register = reads[place];
      if (!isSpilled(register) || place === directPlace) continue;
      this.#lend(register, instruction);
      this.#move(register, register.home as Memory);
    }
    const isOutputSpilled = output !== undefined && (isSpilled(output) || this.#loaded.includes(output));
    if (output && isSpilled(output)) {
      const reusable = tied ? undefined : this.#loaded.find(({ kind }) => kind === output.kind);
      if (reusable) this.#loaded.push(Object.assign(output, { number: reusable.number }));
      else this.#lend(output, instruction);
    }
    this.#writePlain(instruction, inputs, tiedPlace);
    if (isOutputSpilled) this.#store(output.home as Memory, output);

    while (this.#loaded.length > 0) (this.#loaded.pop() as Register).number = UNASSIGNED;
    while (this.#borrowed.length > 0)
      this.#move(this.#borrowed.pop() as Register, this.#borrowSlots[this.#borrowed.length]);
  }

  /** Gives a spilled register a number for one instruction. If none is free, another value steps aside meanwhile. */
  #lend(register: Register, instruction: Instruction): void {
    const { kind } = register;
    if (this.#free[kind] !== 0) {
      register.number = lowestBit(this.#free[kind]);
      this.#free[kind] &= ~(1 << register.number);
    } else {
      let unused = this.#available[kind];
      const exclude = (other: Register | undefined): void => {
        if (other?.kind === kind && !isSpilled(other)) unused &= ~(1 << other.number);
      };
      instruction.reads.forEach(exclude);
      exclude(instruction.output);
      exclude(instruction.tied);
      register.number = lowestBit(unused);
      const lender = fixedRegister(kind, register.number);
      this.#store(this.#borrowSlots[this.#borrowed.push(lender) - 1], lender);
    }
    this.#loaded.push(register);
  }
}

/** Selects a kernel's instructions and gives them registers. Only constants are added to the assembler. */
export function prepareFunction(kernel: KernelCode, level: Level, assembler: Assembler): Allocation {
  return allocate(selectKernel(kernel, level, assembler), registersOf(level));
}

/** Gives where the function starts. If it throws `UnsupportedKernel`, it has written no code. */
export function writeFunction(kernel: KernelCode, level: Level, assembler: Assembler, heapStart: Memory): number {
  const writer = new FunctionWriter(assembler, prepareFunction(kernel, level, assembler), registersOf(level));
  assembler.align(64);
  const start = assembler.length;
  writer.write(heapStart);
  return start;
}
