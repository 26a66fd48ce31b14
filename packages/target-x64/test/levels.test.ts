import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { levelsOf } from '../src/levels.ts';
import { isLinuxOnX64, levels } from './levels.ts';

// What a Haswell reports, and what later processors add.
const HASWELL = { leaves: 13, features: 0x7ffafbff, extended: 0x27ab, more: 0, subleaf: 0, state: 0x7 };
const SKYLAKE_X = { ...HASWELL, extended: 0xd19f4fbb, state: 0xff };

function namesFor({ leaves, features, extended, more, subleaf, state }) {
  const answers = {
    '0.0': { eax: leaves },
    '1.0': { ecx: features },
    '7.0': { eax: subleaf ? 1 : 0, ebx: extended, ecx: more },
    '7.1': { eax: subleaf },
  };
  const savedState = () => {
    if (!(features & (1 << 27))) throw new Error('xgetbv faults');
    return state;
  };
  return levelsOf({ cpuid: (leaf, part) => answers[`${leaf}.${part}`], savedState }).map(({ name }) => name);
}

test.each([
  ['Haswell', HASWELL, ['avx2']],
  ['Alder Lake', { ...HASWELL, subleaf: 0x10 }, ['avx2-vnni', 'avx2']],
  ['Skylake-X', SKYLAKE_X, ['avx512', 'avx2']],
  ['Cascade Lake', { ...SKYLAKE_X, more: 0x800 }, ['avx512-vnni', 'avx512', 'avx2']],
  ['a system that does not save the wide registers', { ...SKYLAKE_X, more: 0x800, state: 0x7 }, ['avx2']],
  ['a system that saves no AVX registers', { ...HASWELL, state: 0x3 }, []],
  ['a system without xgetbv', { ...HASWELL, features: HASWELL.features & ~(1 << 27) }, []],
  ['a virtual machine that hides FMA', { ...HASWELL, features: HASWELL.features & ~(1 << 12) }, []],
  ['a processor without the extended leaf', { ...HASWELL, leaves: 5 }, []],
])('%s gets the levels that it can run', (_name, processor, names) => expect(namesFor(processor)).toEqual(names));

test.runIf(isLinuxOnX64)('the levels found here are those that Linux lists', () => {
  const flags = readFileSync('/proc/cpuinfo', 'utf8')
    .match(/^flags.*/m)[0]
    .split(' ');
  const needs = { 'avx512-vnni': 'avx512_vnni', avx512: 'avx512vl', 'avx2-vnni': 'avx_vnni', avx2: 'avx2' };
  expect(levels.map(({ name }) => name)).toEqual(Object.keys(needs).filter((name) => flags.includes(needs[name])));
});
