// The instructions in use, each in the notation of Intel's manual.
//
// The first word says where each operand is encoded: R in ModRM's reg, M in its r/m, V in vvvv, X in the top of a last
// byte. A `U` is an M that takes no memory. Then come a prefix, a map and the opcode, and among the options:
// `/4` extends the opcode, `ib` and `id` are immediates, `W1` makes it 64 bits wide, `rex` forces that prefix, `vex`
// never uses EVEX, and `N4` or `N/2` gives the bytes of a memory operand where that is no whole vector.

export interface Form {
  readonly name: string;
  readonly layout: string;
  readonly scheme: 'legacy' | 'vex' | 'vector';
  /** None, 66, F3 or F2, as VEX numbers them. */
  readonly prefix: number;
  /** None, 0F, 0F38 or 0F3A, likewise. */
  readonly map: number;
  readonly opcode: number;
  readonly extension: number;
  readonly immediateBytes: number;
  readonly isWide: boolean;
  readonly needsRex: boolean;
  /** Of a memory operand, if fixed. Otherwise it is the vector's bytes over `memoryShare`. */
  readonly memoryBytes: number;
  readonly memoryShare: number;
}

const PREFIXES = ['', '66', 'F3', 'F2'];
const MAPS = ['', '0F', '0F38', '0F3A'];

function parse(name: string, text: string, scheme: Form['scheme']): Form {
  const [layout, encoding, ...options] = text.split(' ');
  const parts = encoding.split('.');
  const opcode = Number.parseInt(parts.pop() as string, 16);
  const numberAfter = (start: string): number =>
    Number(options.find((option) => option.startsWith(start))?.slice(start.length)) || 0;
  return {
    name,
    layout: layout === '-' ? '' : layout,
    scheme: options.includes('vex') ? 'vex' : scheme,
    prefix: Math.max(0, PREFIXES.indexOf(parts[0])),
    map: Math.max(0, MAPS.indexOf(parts[parts.length - 1])),
    opcode,
    extension: numberAfter('/'),
    immediateBytes: options.includes('id') ? 4 : Number(options.includes('ib')),
    isWide: options.includes('W1'),
    needsRex: options.includes('rex'),
    memoryBytes: numberAfter('N'),
    memoryShare: numberAfter('N/') || 1,
  };
}

function table<Name extends string>(scheme: Form['scheme'], texts: Record<Name, string>): Record<Name, Form> {
  const entries = Object.entries<string>(texts).map(([name, text]) => [name, parse(name, text, scheme)]);
  return Object.fromEntries(entries);
}

/** What follows a `_` tells apart forms of one mnemonic. */
// biome-ignore format: a table
export const general = table('legacy', {
  mov: 'RM 8B', mov_wide: 'RM 8B W1', mov_constant: 'M C7 /0 id', lea: 'RM 8D',
  mov_store: 'MR 89', mov_storeWide: 'MR 89 W1', mov_store16: 'MR 66.89', mov_store8: 'MR 88 rex',
  movzx_8: 'RM 0F.B6 rex', movzx_16: 'RM 0F.B7', movsx_8: 'RM 0F.BE rex', movsx_16: 'RM 0F.BF',
  add: 'RM 03', or: 'RM 0B', and: 'RM 23', sub: 'RM 2B', xor: 'RM 33', cmp: 'RM 3B', imul: 'RM 0F.AF',
  add_constant: 'M 81 /0 id', or_constant: 'M 81 /1 id', and_constant: 'M 81 /4 id', sub_constant: 'M 81 /5 id',
  xor_constant: 'M 81 /6 id', cmp_constant: 'M 81 /7 id', imul_constant: 'RM 69 id',
  and_wide: 'M 81 /4 id W1', sub_wide: 'M 81 /5 id W1',
  shl: 'M C1 /4 ib', shr: 'M C1 /5 ib', sar: 'M C1 /7 ib',
  shlx: 'RMV 66.0F38.F7 vex', shrx: 'RMV F2.0F38.F7 vex', sarx: 'RMV F3.0F38.F7 vex',
  div: 'M F7 /6', idiv: 'M F7 /7', cdq: '- 99',
  cmovb: 'RM 0F.42', cmovae: 'RM 0F.43', cmove: 'RM 0F.44', cmovne: 'RM 0F.45', cmovbe: 'RM 0F.46', cmova: 'RM 0F.47',
  cmovl: 'RM 0F.4C', cmovge: 'RM 0F.4D', cmovle: 'RM 0F.4E', cmovg: 'RM 0F.4F',
  push: 'M FF /6', pop: 'M 8F /0', jmp: 'M FF /4', call: 'M FF /2', ret: '- C3',
  movups: 'RM 0F.10', movups_store: 'MR 0F.11',
  cpuid: '- 0F.A2', xgetbv: '- 0F.01 ib', prefetcht1: 'M 0F.18 /2', vzeroupper: '- 0F.77 vex',
});

/** These have the same opcode under VEX and EVEX, though not always the same name. */
// biome-ignore format: a table
export const vector = table('vector', {
  vmovups: 'RM 0F.10', vmovups_store: 'MR 0F.11', vmovd: 'RM 66.0F.6E N4', vmovd_store: 'MR 66.0F.7E N4',
  vbroadcastss: 'RM 66.0F38.18 N4',
  vaddps: 'RVM 0F.58', vmulps: 'RVM 0F.59', vsubps: 'RVM 0F.5C', vminps: 'RVM 0F.5D', vdivps: 'RVM 0F.5E',
  vmaxps: 'RVM 0F.5F', vsqrtps: 'RM 0F.51', vroundps: 'RM 66.0F3A.08 ib', vcmpps: 'RVM 0F.C2 ib',
  vfmadd213ps: 'RVM 66.0F38.A8', vfmadd231ps: 'RVM 66.0F38.B8',
  vcvtdq2ps: 'RM 0F.5B', vcvttps2dq: 'RM F3.0F.5B', vcvtph2ps: 'RM 66.0F38.13 N/2', vcvtps2ph: 'MR 66.0F3A.1D ib N/2',
  vpand: 'RVM 66.0F.DB', vpor: 'RVM 66.0F.EB', vpxor: 'RVM 66.0F.EF',
  vpaddd: 'RVM 66.0F.FE', vpsubd: 'RVM 66.0F.FA', vpsubw: 'RVM 66.0F.F9', vpmulld: 'RVM 66.0F38.40', vpabsd: 'RM 66.0F38.1E',
  vpminsd: 'RVM 66.0F38.39', vpminud: 'RVM 66.0F38.3B', vpmaxsd: 'RVM 66.0F38.3D', vpmaxud: 'RVM 66.0F38.3F',
  vpmaddwd: 'RVM 66.0F.F5', vpdpbusd: 'RVM 66.0F38.50', vpdpwssd: 'RVM 66.0F38.52',
  vpslld: 'VU 66.0F.72 /6 ib', vpsrld: 'VU 66.0F.72 /2 ib', vpsrad: 'VU 66.0F.72 /4 ib',
  vpsllw: 'VU 66.0F.71 /6 ib', vpsrlw: 'VU 66.0F.71 /2 ib', vpsraw: 'VU 66.0F.71 /4 ib',
  vpsllvd: 'RVM 66.0F38.47', vpsrlvd: 'RVM 66.0F38.45', vpsravd: 'RVM 66.0F38.46',
  vpmovsxbw: 'RM 66.0F38.20 N/2', vpmovsxbd: 'RM 66.0F38.21 N/4', vpmovsxwd: 'RM 66.0F38.23 N/2',
  vpmovzxbw: 'RM 66.0F38.30 N/2', vpmovzxbd: 'RM 66.0F38.31 N/4', vpmovzxwd: 'RM 66.0F38.33 N/2',
  vinsertps: 'RVM 66.0F3A.21 ib N4', vpinsrd: 'RVM 66.0F3A.22 ib N4', vpextrd: 'MR 66.0F3A.16 ib N4',
  vinsertf128: 'RVM 66.0F3A.18 ib N16', vextractf128: 'MR 66.0F3A.19 ib N16',
  vpermilps: 'RM 66.0F3A.04 ib', vpermps: 'RVM 66.0F38.16',
});

// biome-ignore format: a table
export const avx2 = table('vex', {
  vpcmpeqd: 'RVM 66.0F.76', vpcmpgtd: 'RVM 66.0F.66', vblendvps: 'RVMX 66.0F3A.4A', vpshufb: 'RVM 66.0F38.00',
  vmaskmovps: 'RVM 66.0F38.2C', vmaskmovps_store: 'MVR 66.0F38.2E', vperm2f128: 'RVM 66.0F3A.06 ib',
  vunpcklps: 'RVM 0F.14', vunpckhps: 'RVM 0F.15', vmovq_store: 'MR 66.0F.D6', vpextrw: 'MR 66.0F3A.15 ib', vpextrb: 'MR 66.0F3A.14 ib',
});

// biome-ignore format: a table
export const avx512 = table('vector', {
  vpcmpd: 'RVM 66.0F3A.1F ib', vpcmpud: 'RVM 66.0F3A.1E ib', vblendmps: 'RVM 66.0F38.65', vshuff32x4: 'RVM 66.0F3A.23 ib',
  vpermt2d: 'RVM 66.0F38.7E', vpmovdb: 'MR F3.0F38.31 N/4', vpmovdw: 'MR F3.0F38.33 N/2',
  kmovw: 'RM 0F.90 vex', kmovw_store: 'MR 0F.91 vex', knotw: 'RU 0F.44 vex', kandw: 'RVU 0F.41 vex', korw: 'RVU 0F.45 vex',
});

/** By the suffixes of `jcc` and `cmovcc`. A condition's opposite differs in the lowest bit. */
export const CONDITIONS = { b: 2, ae: 3, e: 4, ne: 5, be: 6, a: 7, l: 12, ge: 13, le: 14, g: 15 } as const;
export type Condition = keyof typeof CONDITIONS;
