// How shaders load and store the elements of each format. WGSL has only 32-bit words, so narrow elements share one.
import { formats, isNarrow, widthOf } from '@tensel/ir/internal';
import type { GpuStorage } from '../storages.ts';
import { type WgslType, wgslType } from './expression.ts';
import { type Dispatch, repeat, type Shader } from './shader.ts';

/** Elements that a thread moves at once, from an index that is a multiple of this. */
export type Width = 1 | 4;

type Encoding = Pick<GpuStorage, 'format' | 'saturates'>;

/** Code that reads and writes a buffer's elements, from code for an element's index. */
export interface Access {
  read(index: string): string;
  write(index: string, value: string): string;
}

const READ_WRITE = '<storage, read_write>';

export function vectorOf(type: string, width: Width): string {
  return width === 4 ? `vec4<${type}>` : type;
}

/** How the elements of a narrow format lie in a word, and code to take them out and put them in. */
interface Packing {
  readonly perWord: number;
  /** The bits of a word's first element. */
  readonly mask: string;
  readonly type: WgslType;
  wordOf(index: string): string;
  shiftOf(index: string): string;
  decode(word: string, shift: string): string;
  encode(value: string): string;
}

function packingOf({ format, saturates }: Encoding): Packing {
  const bits = 8 * widthOf(format);
  const perWord = 32 / bits;
  const mask = `${2 ** bits - 1}u`;
  return {
    perWord,
    mask,
    type: wgslType(formats[format].type),
    wordOf: (index: string): string => `(${index}) >> ${Math.log2(perWord)}`,
    shiftOf: (index: string): string => `u32((${index}) & ${perWord - 1}) * ${bits}`,
    decode(word: string, shift: string): string {
      if (format === 'f16') return `unpack2x16float(${word} >> (${shift})).x`;
      const isSigned = format === 'i8' || format === 'i16';
      return `i32(extractBits(${isSigned ? `bitcast<i32>(${word})` : word}, ${shift}, ${bits}))`;
    },
    encode(value: string): string {
      if (format === 'f16') return `halfBits(${value}, ${saturates ? '0x7bff' : '0x7c00'})`;
      return `(bitcast<u32>(${value}) & ${mask})`;
    },
  };
}

/** The binding for a WGSL type. */
type Bind = (type: string) => string;

function wideAccess(bind: Bind, { format }: Encoding, width: Width): Access {
  const type = vectorOf(wgslType(formats[format].type), width);
  const name = bind(`array<${type}>`);
  const element = (index: string): string => `${name}[${width === 4 ? `(${index}) >> 2` : index}]`;
  return { read: (index) => `${type}(${element(index)})`, write: (index, value) => `${element(index)} = ${value};` };
}

/** Four narrow elements are one whole word, or two. */
function narrowVectorAccess(shader: Shader<unknown>, bind: Bind, encoding: Encoding): Access {
  const { perWord, type, decode, encode } = packingOf(encoding);
  const [words, bits] = [4 / perWord, 32 / perWord];
  const stored = words === 1 ? 'u32' : 'vec2u';
  const name = bind(`array<${stored}>`);
  return {
    read(index) {
      if (encoding.format === 'f16') return `widenHalves(${name}[(${index}) >> 2])`;
      const laneOf = (lane: number): string =>
        decode(words === 1 ? 'words' : `words[${lane >> 1}]`, `${(lane % perWord) * bits}`);
      shader.declare(`fn ${name}Load(index: i32) -> vec4<${type}> {
        let words = ${name}[index >> 2];
        return vec4(${repeat(4, laneOf, ',')});
      }`);
      return `${name}Load(${index})`;
    },
    write(index, value) {
      const wordOf = (word: number): string =>
        repeat(perWord, (field) => `(${encode(`values[${word * perWord + field}]`)} << ${field * bits})`, '|');
      shader.declare(`fn ${name}Store(index: i32, values: vec4<${type}>) {
        ${name}[index >> 2] = ${stored}(${repeat(words, wordOf, ',')});
      }`);
      return `${name}Store(${index}, ${value});`;
    },
  };
}

/** Other threads may be writing the rest of an element's word, so a write changes its own bits alone, atomically. */
function narrowAccess(shader: Shader<unknown>, bind: Bind, encoding: Encoding, isWritable: boolean): Access {
  const { type, mask, wordOf, shiftOf, decode, encode } = packingOf(encoding);
  const name = bind(isWritable ? 'array<atomic<u32>>' : 'array<u32>');
  const word = `${name}[${wordOf('index')}]`;
  return {
    read(index) {
      shader.declare(`fn ${name}Load(index: i32) -> ${type} {
        return ${decode(isWritable ? `atomicLoad(&${word})` : word, shiftOf('index'))};
      }`);
      return `${name}Load(${index})`;
    },
    write(index, value) {
      shader.declare(`fn ${name}Store(index: i32, value: ${type}) {
        let shift = ${shiftOf('index')};
        atomicAnd(&${word}, ~(${mask} << shift));
        atomicOr(&${word}, ${encode('value')} << shift);
      }`);
      return `${name}Store(${index}, ${value});`;
    },
  };
}

/** Binds a buffer. Loads widen its elements to their arithmetic type, and stores narrow them. */
export function bindElements<Resource>(
  shader: Shader<Resource>,
  resource: Resource,
  encoding: Encoding,
  { width = 1, isWritable }: { width?: Width; isWritable: boolean },
): Access {
  const bind: Bind = (type) => shader.bind(resource, type, isWritable ? READ_WRITE : '<storage>');
  if (!isNarrow(encoding.format)) return wideAccess(bind, encoding, width);
  return width === 4 ? narrowVectorAccess(shader, bind, encoding) : narrowAccess(shader, bind, encoding, isWritable);
}

/** Code for one element of a result. */
export interface ElementCode {
  readonly statements: string;
  readonly value: string;
}

/** A run of adjacent elements in a buffer. */
export interface Span {
  readonly offset: number;
  readonly count: number;
}

/**
 * Fills a span of narrow elements, a word to a thread. `code` computes the `element` of that index in the span. A thread
 * runs `prologue` and then goes through its elements in order. Words at the ends keep what lies outside the span.
 */
export function fillWords<Resource>(
  shader: Shader<Resource>,
  resource: Resource,
  encoding: Encoding,
  { offset, count }: Span,
  { statements, value }: ElementCode,
  prologue = '',
): Dispatch<Resource> {
  const { perWord, mask, wordOf, shiftOf, encode } = packingOf(encoding);
  const name = shader.bind(resource, 'array<u32>', READ_WRITE);
  const body = `
    ${shader.ints({ spanOffset: offset, spanCount: count })}
    let word = (${wordOf('spanOffset')}) + thread;
    let firstElement = word * ${perWord} - spanOffset;
    var bits = 0u;
    var untouched = 0xffffffffu;
    ${prologue}
    for (var element = max(firstElement, 0); element < min(firstElement + ${perWord}, spanCount); element++) {
      ${statements}
      let shift = ${shiftOf('spanOffset + element')};
      bits |= ${encode(value)} << shift;
      untouched &= ~(${mask} << shift);
    }
    if (untouched != 0) { bits |= ${name}[word] & untouched; }
    ${name}[word] = bits;`;
  return shader.forEach(Math.ceil(((offset % perWord) + count) / perWord), body);
}
