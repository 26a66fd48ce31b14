import {
  type KernelFunction,
  type ModuleBuilder,
  openWasmTarget,
  type ProductTile,
  type Target,
} from '@tensel/backend-cpu/internal';
import { indicesTo, messageOf, TenselError } from '@tensel/ops/internal';
import { Assembler } from './assembler.ts';
import { writeFunction } from './function.ts';
import { openHostSystem } from './host/node.ts';
import { detectLevels, type Level } from './levels.ts';
import type { System } from './systems/system.ts';

interface Machine {
  readonly system: System;
  readonly levels: readonly Level[];
}

let machine: Machine | undefined;

function withMachineCode<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (cause) {
    throw new TenselError('device', `machine code is not available here: ${messageOf(cause)}`, { cause });
  }
}

function openMachine(): Machine {
  machine ??= withMachineCode(() => {
    const system = openHostSystem();
    return { system, levels: detectLevels(system) };
  });
  return machine;
}

/** Those that this processor runs, the best first. It fails with the code `device` where no machine code can run. */
export function availableLevels(): readonly Level[] {
  const { levels } = openMachine();
  return withMachineCode(() => {
    if (levels.length === 0) throw new Error('the processor lacks AVX2, BMI2, FMA or F16C');
    return levels;
  });
}

function createModule(level: Level, system: System): ModuleBuilder {
  const assembler = new Assembler(4 * level.lanes);
  const heapStart = assembler.reserveConstant();
  const starts: number[] = [];
  return {
    add(kernel) {
      starts.push(writeFunction(kernel, level, assembler, heapStart));
    },
    async compile({ memory }) {
      system.askForHugePages(memory);
      assembler.setAddress(heapStart, system.addressOf(memory));
      const { address, free } = withMachineCode(() => system.load(assembler.finish()));
      const entries = starts.map((start) => address + start);
      return {
        functions: entries.map((entry) => bind(system, entry)),
        forWorkers: { caller: system.forWorkers, entries },
        free,
      };
    },
  };
}

/** A function of its own, so that what it returns does not hold the assembler. */
function bind({ call }: System, entry: number): KernelFunction {
  return (record, arena, scratch) => void call(record >>> 0, arena >>> 0, scratch >>> 0, entry);
}

/** Rows by vectors. More than eight rows would not leave a register for each one's address. */
// biome-ignore format: a table
const TILES = {
  16: [[6, 2], [8, 1], [4, 3]],
  32: [[8, 2], [8, 1], [8, 3], [6, 4], [5, 5]],
};

/** A fixed stride saves a few percent, and a kernel takes some milliseconds to compile. */
const OWN_KERNEL_CYCLES = 3_000_000;

function productTileOf({ lanes, registers }: Level): ProductTile {
  const [usual, ...others] = TILES[registers].map(([rows, vectors]) => ({ rows, columns: vectors * lanes }));
  return { ...usual, others, ownKernelCycles: OWN_KERNEL_CYCLES, rowOrder: indicesTo };
}

/** It fails with the code `device` where no machine code can run, and for a level that the processor lacks. */
export function createX64Target(level: Level = availableLevels()[0]): Target {
  const { lanes, registers, hasVnni } = level;
  if (!availableLevels().includes(level)) throw new TenselError('device', `this processor lacks ${level.name}`);
  const { system } = openMachine();
  return {
    name: 'x64',
    lanes,
    registers,
    supports: { fma: true, dotQuads: hasVnni, halves: true, prefetch: true },
    productTile: productTileOf(level),
    depthwiseTile: { narrow: 4, wide: 7 },
    fallback: openWasmTarget(),
    createModule: () => createModule(level, system),
  };
}
