// Every form, with registers and addresses that need each kind of encoding, as GNU objdump reads it back.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findOnPath, leaveOut } from '@tensel/testing/prerequisites';
import { seededRandom } from '@tensel/testing/seeded-values';
import { expect, test } from 'vitest';
import { Assembler } from '../src/assembler.ts';
import { avx2, avx512, CONDITIONS, general, vector } from '../src/forms.ts';
import { ALWAYS, fixedRegister, Label, Memory } from '../src/machine.ts';
import { isLinuxOnX64 } from './levels.ts';

const hasObjdump =
  isLinuxOnX64 && (findOnPath('objdump') ?? leaveOut("the encoder's tests", 'there is no objdump on the PATH'));

const random = seededRandom(3);
const below = (count) => Math.floor(random() * count);
const oneOf = (...items) => items[below(items.length)];

function disassemble(code, length) {
  const folder = mkdtempSync(join(tmpdir(), 'tensel-x64-'));
  try {
    writeFileSync(join(folder, 'code'), code.subarray(0, length));
    const flags = ['-D', '-b', 'binary', '-m', 'i386:x86-64', '-M', 'intel', '--no-show-raw-insn'];
    const text = execFileSync('objdump', [...flags, join(folder, 'code')], { encoding: 'utf8' });
    return [...text.matchAll(/^ *[0-9a-f]+:\t(.*)$/gm)].map(([, line]) => line.trim().replace(/ +/g, ' '));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const FIRST_EIGHT = ['a', 'c', 'd', 'b', 'sp', 'bp', 'si', 'di'];

/** Registers become `g3`, `v17` or `k1` whatever their width, and numbers decimal. */
function normalise(line) {
  return line
    .replace(/^(\{evex\}|\{vex\}|rex(\.\w+)?) /, '')
    .replace(/\w+ PTR /g, '')
    .replace(/\b[xyz]mm(\d+)/g, 'v$1')
    .replace(/\br(\d+)[dwb]?\b/g, 'g$1')
    .replace(/\b[re]?(?:([a-d])[xl]|(sp|bp|si|di)l?)\b/g, (_, a, b) => `g${FIRST_EIGHT.indexOf(a ?? b)}`)
    .replace('+0x0]', ']')
    .replace(/0x[0-9a-f]+/g, Number);
}

const UNDER_EVEX = {
  ...{ vpand: 'vpandd', vpor: 'vpord', vpxor: 'vpxord', vroundps: 'vrndscaleps' },
  ...{ vinsertf128: 'vinsertf32x4', vextractf128: 'vextractf32x4' },
};
const ON_QUADS = /^(movups|vmovd|vmovq|vinsertps|vpinsrd|vpextr)/;
const ONLY_MEMORY = /^(lea|prefetch|vmaskmov|kmovw_store)/;
const TAKES_MASK = /^(vmovups|vblendmps|vpmov)/;

function kindOf({ name, layout }, place, isEvex) {
  if (name in general) return name.startsWith('movups') ? 'vector' : 'general';
  if (name.startsWith('k') || (isEvex && name.includes('cmp') && place === 0)) return 'mask';
  return /^(vmovd|vpinsrd|vpextr)/.test(name) && layout[place] === 'M' ? 'general' : 'vector';
}

function randomMemory() {
  const base = fixedRegister('general', below(16));
  const index = oneOf(undefined, fixedRegister('general', oneOf(0, 3, 5, 7, 8, 12, 13, 15)));
  const displacement = oneOf(0, 1, 4, 16, 32, 64, 127, 128, 508, 512, 2032, 8128, 8192, -4, -64, -8192, 123456);
  return new Memory(base, displacement, index, index ? oneOf(1, 2, 4, 8) : 1);
}

function textOf(operand) {
  if (!(operand instanceof Memory)) return `${{ general: 'g', vector: 'v', mask: 'k' }[operand.kind]}${operand.number}`;
  const { base, index, scale, displacement } = operand;
  const shift = displacement ? `${displacement > 0 ? '+' : ''}${displacement}` : '';
  return `[${textOf(base)}${index ? `+${textOf(index)}*${scale}` : ''}${shift}]`;
}

/** Writes the form with random operands, and gives how it should read. */
function writeRandom(assembler, form) {
  const isEvex = form.scheme === 'vector' && assembler.vectorBytes === 64;
  const counts = { general: 16, vector: isEvex ? 32 : 16, mask: 8 };
  const operands = [...form.layout].map((field, place) => {
    if (field === 'M' && (ONLY_MEMORY.test(form.name) || oneOf(true, false))) return randomMemory();
    const kind = kindOf(form, place, isEvex);
    return fixedRegister(kind, below(counts[kind]));
  });
  const isLong = form.name in avx2 || /^k(and|or)/.test(form.name);
  const bytes = ON_QUADS.test(form.name) ? 16 : isLong ? 32 : undefined;
  const mask = isEvex && TAKES_MASK.test(form.name) ? fixedRegister('mask', 1 + below(7)) : undefined;
  const zeroes = mask && form.layout[0] === 'R' && oneOf(true, false);
  const immediate =
    form.name === 'xgetbv' ? 0xd0 : [undefined, 0x55, undefined, undefined, 0x12345][form.immediateBytes];
  assembler.write(form, operands, { bytes, mask, zeroes, immediate });

  const texts = operands.map(textOf);
  if (mask) texts[0] += `{${textOf(mask)}}${zeroes ? '{z}' : ''}`;
  if (immediate && operands.length > 0) texts.push(immediate);
  const [mnemonic] = form.name.split('_');
  const hasVector = operands.some(({ kind }) => kind === 'vector');
  return {
    text: `${(isEvex && UNDER_EVEX[mnemonic]) || mnemonic} ${texts}`.trim(),
    widest: hasVector ? { 16: 'xmm', 32: 'ymm', 64: 'zmm' }[bytes ?? assembler.vectorBytes] : undefined,
  };
}

test.runIf(hasObjdump).each([
  ['without vectors', 32, general],
  ['under VEX', 32, { ...vector, ...avx2 }],
  ['under EVEX', 64, { ...vector, ...avx512 }],
])('every form %s reads back', (_name, vectorBytes, forms) => {
  const assembler = new Assembler(vectorBytes);
  const expected = Object.values(forms).flatMap((form) =>
    Array.from({ length: 40 }, () => writeRandom(assembler, form)),
  );
  const { length } = assembler;
  const actual = disassemble(assembler.finish(), length).map((line) => ({
    text: normalise(line),
    widest: ['zmm', 'ymm', 'xmm'].find((width) => line.includes(width)),
  }));
  expect(actual).toEqual(expected);
});

test.runIf(hasObjdump)('scalar forms have the widths that their names say', () => {
  const assembler = new Assembler(32);
  const [register, memory] = [fixedRegister('general', 6), new Memory(fixedRegister('general', 15), 0)];
  for (const name of ['mov', 'mov_wide', 'movzx_8', 'movsx_16']) assembler.write(general[name], [register, memory]);
  for (const name of ['mov_store8', 'mov_store16', 'mov_storeWide']) assembler.write(general[name], [memory, register]);
  const { length } = assembler;
  expect(disassemble(assembler.finish(), length)).toEqual([
    'mov esi,DWORD PTR [r15]',
    'mov rsi,QWORD PTR [r15]',
    'movzx esi,BYTE PTR [r15]',
    'movsx esi,WORD PTR [r15]',
    'mov BYTE PTR [r15],sil',
    'mov WORD PTR [r15],si',
    'mov QWORD PTR [r15],rsi',
  ]);
});

test.runIf(hasObjdump)('jumps reach their labels, and loads their constants', () => {
  const assembler = new Assembler(64);
  const [start, end, first] = [new Label(), new Label(), fixedRegister('vector', 0)];
  assembler.place(start);
  for (const condition of Object.values(CONDITIONS)) assembler.jump(condition, end);
  assembler.jump(ALWAYS, start);
  assembler.place(end);
  assembler.constant([1]);
  assembler.write(vector.vroundps, [first, assembler.constant([7, 9])], { immediate: 8 });
  const { length } = assembler;
  const code = assembler.finish();
  const lines = disassemble(code, length);
  const place = Number(lines.pop().match(/# (0x\w+)/)[1]);
  expect([...new Int32Array(code.buffer, place, 16)]).toEqual(Array(8).fill([7, 9]).flat());
  expect(lines.map(normalise)).toEqual([...Object.keys(CONDITIONS).map((name) => `j${name} ${end.position}`), 'jmp 0']);
});
