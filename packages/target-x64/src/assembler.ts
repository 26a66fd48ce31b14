// Instructions with real registers, as bytes. The constants that they read follow the code.
import type { Form } from './forms.ts';
import { ALWAYS, type Label, Memory, type Modifiers, type Operand, Register } from './machine.ts';

const LEGACY_PREFIXES = [0, 0x66, 0xf3, 0xf2];
const [NO_INDEX, NO_BASE, HAS_SIB] = [4, 5, 4];
const LONGEST_INSTRUCTION = 15;
const CONSTANT_ALIGNMENT = 64;
const BREAKPOINT = 0xcc;
const NO_MODIFIERS: Modifiers = {};

/** A 32-bit distance from the end of an instruction, which is known only later. */
interface Reference {
  readonly place: number;
  readonly from: number;
  readonly to: Label | number;
}

export class Assembler {
  length = 0;
  #bytes = new Uint8Array(2 ** 14);
  readonly #references: Reference[] = [];
  readonly #constants: number[] = [];
  readonly #constantPlaces = new Map<string | number, Memory>();

  /** With vectors of 64 bytes, all vector instructions are encoded with EVEX. */
  constructor(readonly vectorBytes: number) {}

  /** The place of a vector of these 32-bit words, repeated to fill it. */
  constant(words: readonly number[]): Memory {
    const key = words.length === 1 ? words[0] : words.join();
    let place = this.#constantPlaces.get(key);
    if (!place) {
      place = this.reserveConstant();
      for (let lane = 0; lane < this.vectorBytes / 4; lane++) {
        this.#constants[place.displacement / 4 + lane] = words[lane % words.length];
      }
      this.#constantPlaces.set(key, place);
    }
    return place;
  }

  /** A vector of zeros that is shared with no other, for `setAddress`. */
  reserveConstant(): Memory {
    const place = new Memory(undefined, 4 * this.#constants.length);
    for (let lane = 0; lane < this.vectorBytes / 4; lane++) this.#constants.push(0);
    return place;
  }

  setAddress({ displacement }: Memory, address: number): void {
    this.#constants[displacement / 4] = address % 2 ** 32;
    this.#constants[displacement / 4 + 1] = Math.floor(address / 2 ** 32);
  }

  /** Pads with breakpoints, so this is for the gaps between functions. */
  align(bytes: number): void {
    this.#makeRoom(bytes);
    while (this.length % bytes !== 0) this.#byte(BREAKPOINT);
  }

  place(label: Label): void {
    label.position = this.length;
  }

  jump(condition: number, label: Label): void {
    this.#makeRoom(LONGEST_INSTRUCTION);
    if (condition !== ALWAYS) this.#byte(0x0f);
    this.#byte(condition === ALWAYS ? 0xe9 : 0x80 + condition);
    this.#references.push({ place: this.length, from: this.length + 4, to: label });
    this.length += 4;
  }

  /** The operands are in Intel's order. */
  write(form: Form, operands: readonly Operand[], modifiers = NO_MODIFIERS): void {
    this.#makeRoom(LONGEST_INSTRUCTION);
    const { layout } = form;
    let reg = form.extension;
    let vvvv = 0;
    let rm: Operand | undefined;
    let immediate = modifiers.immediate ?? 0;
    let immediateBytes = form.immediateBytes;
    for (let place = 0; place < layout.length; place++) {
      const field = layout[place];
      const operand = operands[place];
      if (field === 'M' || field === 'U') rm = operand;
      else if (field === 'R') reg = (operand as Register).number;
      else if (field === 'V') vvvv = (operand as Register).number;
      else [immediate, immediateBytes] = [(operand as Register).number << 4, 1];
    }
    const base = (rm instanceof Memory ? rm.base?.number : rm?.number) ?? 0;
    // Under EVEX, the bit that would extend an index is the fifth of a register's number.
    const index = rm instanceof Memory ? (rm.index?.number ?? 0) : base >> 1;
    const extensions = ((reg & 8) >> 1) | ((index & 8) >> 2) | ((base & 8) >> 3);
    const bytes = modifiers.bytes ?? (form.scheme === 'vector' ? this.vectorBytes : 0);
    const isEvex = form.scheme === 'vector' && this.vectorBytes === 64;

    if (form.scheme === 'legacy') this.#legacyPrefixes(form, extensions);
    else if (isEvex) this.#evex(form, extensions, reg, vvvv, bytes, modifiers);
    else this.#vex(form, extensions, vvvv, bytes);
    this.#byte(form.opcode);
    if (rm instanceof Register) this.#byte(0xc0 | ((reg & 7) << 3) | (base & 7));
    else if (rm) this.#memory(reg & 7, rm, isEvex ? form.memoryBytes || bytes / form.memoryShare : 1, immediateBytes);
    if (immediateBytes === 1) this.#byte(immediate);
    else if (immediateBytes === 4) this.#word(immediate);
  }

  /** It runs at any address that is a multiple of 64. */
  finish(): Uint8Array {
    this.align(CONSTANT_ALIGNMENT);
    const code = new Uint8Array(this.length + 4 * this.#constants.length);
    code.set(this.#bytes.subarray(0, this.length));
    new Int32Array(code.buffer, this.length).set(this.#constants);
    const view = new DataView(code.buffer);
    for (const { place, from, to } of this.#references) {
      view.setInt32(place, (typeof to === 'number' ? this.length + to : to.position) - from, true);
    }
    return code;
  }

  #legacyPrefixes({ prefix, map, isWide, needsRex }: Form, extensions: number): void {
    if (prefix) this.#byte(LEGACY_PREFIXES[prefix]);
    if (extensions || isWide || needsRex) this.#byte(0x40 | (isWide ? 8 : 0) | extensions);
    if (map) this.#byte(0x0f);
  }

  #vex({ prefix, map }: Form, extensions: number, vvvv: number, bytes: number): void {
    const last = ((~vvvv & 15) << 3) | (bytes === 32 ? 4 : 0) | prefix;
    if (map === 1 && (extensions & 3) === 0) {
      this.#byte(0xc5);
      this.#byte(((~extensions & 4) << 5) | last);
    } else {
      this.#byte(0xc4);
      this.#byte(((~extensions & 7) << 5) | map);
      this.#byte(last);
    }
  }

  #evex(form: Form, extensions: number, reg: number, vvvv: number, bytes: number, { mask, zeroes }: Modifiers): void {
    this.#byte(0x62);
    this.#byte(((~extensions & 7) << 5) | (~reg & 16) | form.map);
    this.#byte(((~vvvv & 15) << 3) | 4 | form.prefix);
    this.#byte((zeroes ? 0x80 : 0) | ((bytes >> 5) << 5) | ((~vvvv & 16) >> 1) | (mask?.number ?? 0));
  }

  /** A displacement of one byte counts in `unit`s. */
  #memory(reg: number, { base, index, scale, displacement }: Memory, unit: number, immediateBytes: number): void {
    if (!base) {
      this.#byte((reg << 3) | NO_BASE);
      this.#references.push({ place: this.length, from: this.length + 4 + immediateBytes, to: displacement });
      this.length += 4;
      return;
    }
    const low = base.number & 7;
    const units = displacement / unit;
    const isShort = Number.isInteger(units) && units >= -128 && units < 128;
    const mode = displacement === 0 && low !== NO_BASE ? 0 : isShort ? 1 : 2;
    const hasSib = index !== undefined || low === HAS_SIB;
    this.#byte((mode << 6) | (reg << 3) | (hasSib ? HAS_SIB : low));
    if (hasSib) this.#byte(((31 - Math.clz32(scale)) << 6) | ((index ? index.number & 7 : NO_INDEX) << 3) | low);
    if (mode === 1) this.#byte(units);
    else if (mode === 2) this.#word(displacement);
  }

  #byte(value: number): void {
    this.#bytes[this.length++] = value;
  }

  #word(value: number): void {
    for (let shift = 0; shift < 32; shift += 8) this.#byte(value >> shift);
  }

  #makeRoom(bytes: number): void {
    if (this.length + bytes <= this.#bytes.length) return;
    const larger = new Uint8Array(2 * this.#bytes.length);
    larger.set(this.#bytes);
    this.#bytes = larger;
  }
}
