// Linear scan. A value keeps one register for all its life, or else lives in memory. Where registers run out, the
// values of the deepest loops keep theirs. The loops here are plain, since they run before the engine has optimised them.
import { type Instruction, type Loop, type Register, type RegisterKind, UNASSIGNED } from './machine.ts';

/** For each kind, a bit for each register. */
export type RegisterSets = Record<RegisterKind, number>;

export interface Allocation {
  readonly instructions: readonly Instruction[];
  /** All that the instructions use, by the start of their intervals. */
  readonly registers: readonly Register[];
}

export const lowestBit = (set: number): number => 31 - Math.clz32(set & -set);

function countReaders({ reads, tied, output }: Instruction, change: number): void {
  for (let place = 0; place < reads.length; place++) reads[place].readers += change;
  if (tied && tied !== output) tied.readers += change;
}

function withoutUnread(instructions: readonly Instruction[]): Instruction[] {
  for (let index = 0; index < instructions.length; index++) countReaders(instructions[index], 1);
  const kept: Instruction[] = [];
  for (let index = instructions.length - 1; index >= 0; index--) {
    const instruction = instructions[index];
    const { output } = instruction;
    if (output && !output.isFixed && output.readers === 0) countReaders(instruction, -1);
    else kept.push(instruction);
  }
  return kept.reverse();
}

function measureLoops(instructions: readonly Instruction[]): void {
  for (let index = 0; index < instructions.length; index++) {
    for (let { loop } = instructions[index]; loop; loop = loop.outer) {
      if (loop.start === UNASSIGNED) loop.start = 2 * index;
      loop.end = 2 * index + 1;
    }
  }
}

/** The IR declares each variable before its uses, so only what a loop takes from outside lives through all of it. */
function findIntervals(instructions: readonly Instruction[]): Register[] {
  const constants: Register[] = [];
  const others: Register[] = [];
  let position = 0;
  let innermost: Loop | undefined;
  const touch = (register: Register): void => {
    if (register.isFixed) return;
    if (register.start === UNASSIGNED) {
      register.start = register.isConstant ? 0 : position;
      (register.isConstant ? constants : others).push(register);
    }
    let end = position;
    for (let loop = innermost; loop && loop.start >= register.start; loop = loop.outer) end = loop.end;
    if (end > register.end) register.end = end;
    const depth = innermost ? innermost.depth : 0;
    if (depth < register.depth) return;
    register.uses = depth === register.depth ? register.uses + 1 : 1;
    register.depth = depth;
  };
  for (let index = 0; index < instructions.length; index++) {
    const instruction = instructions[index];
    const { output, tied, reads } = instruction;
    innermost = instruction.loop;
    position = 2 * index;
    if (tied) touch(tied);
    // A tied output is written before the other inputs are read.
    if (tied) position++;
    for (let place = 0; place < reads.length; place++) touch(reads[place]);
    position = 2 * index + 1;
    if (!output) continue;
    touch(output);
    output.hint ??= tied;
  }
  return constants.concat(others);
}

/** Constants go first, since an instruction can mostly read one from memory for nothing. */
function isCheaperToSpill(a: Register, b: Register): boolean {
  if (a.isConstant !== b.isConstant) return a.isConstant;
  if (a.depth !== b.depth) return a.depth < b.depth;
  return a.uses * (b.end - b.start + 1) < b.uses * (a.end - a.start + 1);
}

/** Keeps those that end first at the back. */
function activate(active: Register[], register: Register): void {
  let place = active.length;
  for (; place > 0 && active[place - 1].end < register.end; place--) active[place] = active[place - 1];
  active[place] = register;
}

function scan(registers: readonly Register[], kind: RegisterKind, available: number): void {
  const active: Register[] = [];
  let free = available;
  for (let index = 0; index < registers.length; index++) {
    const register = registers[index];
    if (register.kind !== kind) continue;
    while (active.length > 0 && active[active.length - 1].end < register.start) {
      free |= 1 << (active.pop() as Register).number;
    }
    if (free !== 0) {
      const hinted = register.hint?.number ?? UNASSIGNED;
      register.number = hinted !== UNASSIGNED && free & (1 << hinted) ? hinted : lowestBit(free);
      free &= ~(1 << register.number);
      activate(active, register);
      continue;
    }
    const victim = active.reduce((cheapest, other) => (isCheaperToSpill(other, cheapest) ? other : cheapest), register);
    if (victim === register) continue;
    register.number = victim.number;
    victim.number = UNASSIGNED;
    active.splice(active.indexOf(victim), 1);
    activate(active, register);
  }
}

/** Drops the instructions whose results nothing reads, and numbers the registers that are not spilled. */
export function allocate(selected: readonly Instruction[], available: RegisterSets): Allocation {
  const instructions = withoutUnread(selected);
  measureLoops(instructions);
  const registers = findIntervals(instructions);
  for (const kind of ['general', 'vector', 'mask'] as const) scan(registers, kind, available[kind]);
  return { instructions, registers };
}
