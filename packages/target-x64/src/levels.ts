// The sets of instructions that code is written for, and which of them this processor runs.
import { Assembler } from './assembler.ts';
import { general } from './forms.ts';
import { fixedRegister, RAX, RBX, RCX, RDI, RDX, RSI } from './machine.ts';
import type { System } from './systems/system.ts';

export interface Level {
  readonly name: string;
  readonly lanes: 8 | 16;
  readonly registers: 16 | 32;
  readonly hasVnni: boolean;
}

/** The best comes first. */
export const LEVELS: readonly Level[] = [
  { name: 'avx512-vnni', lanes: 16, registers: 32, hasVnni: true },
  { name: 'avx512', lanes: 16, registers: 32, hasVnni: false },
  { name: 'avx2-vnni', lanes: 8, registers: 16, hasVnni: true },
  { name: 'avx2', lanes: 8, registers: 16, hasVnni: false },
];

export interface Processor {
  cpuid(leaf: number, subleaf: number): Record<'eax' | 'ebx' | 'ecx' | 'edx', number>;
  /** Which registers the operating system saves. It faults where `cpuid` does not report OSXSAVE. */
  savedState(): number;
}

const FEATURES = { fma: 12, osxsave: 27, avx: 28, f16c: 29 };
const AVX2_FEATURES = { avx2: 5, bmi2: 8 };
const AVX512_FEATURES = { f: 16, dq: 17, bw: 30, vl: 31 };
const AVX_STATE = { xmm: 1, ymm: 2 };
const AVX512_STATE = { masks: 5, zmm: 6, upperZmm: 7 };
const [AVX512_VNNI, AVX_VNNI] = [{ vnni: 11 }, { vnni: 4 }];
const EXTENDED_LEAF = 7;

const has = (word: number, bits: Record<string, number>): boolean =>
  Object.values(bits).every((bit) => (word >>> bit) & 1);

export function levelsOf({ cpuid, savedState }: Processor): Level[] {
  if (cpuid(0, 0).eax < EXTENDED_LEAF || !has(cpuid(1, 0).ecx, FEATURES)) return [];
  const [state, { eax: lastSubleaf, ebx, ecx }] = [savedState(), cpuid(EXTENDED_LEAF, 0)];
  if (!has(state, AVX_STATE) || !has(ebx, AVX2_FEATURES)) return [];
  const hasAvx512 = has(state, AVX512_STATE) && has(ebx, AVX512_FEATURES);
  const hasAvxVnni = lastSubleaf >= 1 && has(cpuid(EXTENDED_LEAF, 1).eax, AVX_VNNI);
  return LEVELS.filter(({ lanes, hasVnni }) =>
    lanes === 16 ? hasAvx512 && (!hasVnni || has(ecx, AVX512_VNNI)) : !hasVnni || hasAvxVnni,
  );
}

const XGETBV_LAST_BYTE = 0xd0;

/** A function of a leaf, a subleaf and an index, which gives the result register of that index. */
function writeCpuid(assembler: Assembler): void {
  const index = fixedRegister('general', 8);
  assembler.write(general.push, [RBX]);
  assembler.write(general.mov, [index, RDX]);
  assembler.write(general.mov, [RAX, RDI]);
  assembler.write(general.mov, [RCX, RSI]);
  assembler.write(general.cpuid, []);
  for (const [place, result] of [RBX, RCX, RDX].entries()) {
    assembler.write(general.cmp_constant, [index], { immediate: place + 1 });
    assembler.write(general.cmove, [RAX, result]);
  }
  assembler.write(general.pop, [RBX]);
  assembler.write(general.ret, []);
}

export function detectLevels(system: System): Level[] {
  const assembler = new Assembler(32);
  writeCpuid(assembler);
  const stateAt = assembler.length;
  assembler.write(general.mov_constant, [RCX], { immediate: 0 });
  assembler.write(general.xgetbv, [], { immediate: XGETBV_LAST_BYTE });
  assembler.write(general.ret, []);
  const pages = system.load(assembler.finish());
  try {
    return levelsOf({
      cpuid(leaf, subleaf) {
        const [eax, ebx, ecx, edx] = [0, 1, 2, 3].map((index) => system.call(leaf, subleaf, index, pages.address));
        return { eax, ebx, ecx, edx };
      },
      savedState: () => system.call(0, 0, 0, pages.address + stateAt),
    });
  } finally {
    pages.free();
  }
}
