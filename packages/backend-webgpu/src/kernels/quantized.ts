// Quantised constants stay packed, and kernels decode what they read. All their parts share one buffer, to save bindings.
// Each part is transposed, so that four of the constant's rows, which are columns to a product, come with one load.
import {
  blocksPerRow,
  type Constant,
  createStorage,
  createView,
  denseView,
  type Format,
  formats,
  type Quantization,
  type Storage,
  widthOf,
  wordsPerBlock,
} from '@tensel/ir/internal';
import { roundUp } from '../buffers.ts';
import type { Shader } from '../wgsl/shader.ts';
import { copyInPieces, type PackedStorage } from './weights.ts';

type PartName = 'levels' | 'scales' | 'zeroPoints' | 'offsets' | 'codebook';

/** A matrix `[rows, count]` that lies in the buffer as `[count, pitch]`. */
interface Part {
  readonly format: Format;
  readonly rows: number;
  readonly count: number;
  readonly pitch: number;
  readonly firstWord: number;
}

interface Layout {
  readonly parts: Partial<Record<PartName, Part>>;
  readonly words: number;
}

function layoutOf(quantization: Quantization): Layout {
  const { rows, bits, scales, zeroPoints, offsets, codebook } = quantization;
  const blocks = blocksPerRow(quantization);
  const parts: Layout['parts'] = {};
  let words = 0;
  const add = (name: PartName, format: Format, count: number, height = rows): void => {
    const pitch = roundUp(height, 4);
    parts[name] = { format, rows: height, count, pitch, firstWord: words };
    words += roundUp((count * pitch * widthOf(format)) / 4, 4);
  };
  add('levels', 'u32', blocks * wordsPerBlock(quantization));
  add('scales', scales.format, blocks);
  if (typeof zeroPoints !== 'number') add('zeroPoints', zeroPoints.format, blocks);
  if (offsets) add('offsets', offsets.format, blocks);
  if (codebook) add('codebook', codebook.format, 1, 2 ** bits);
  return { parts, words };
}

/** Equal for constants that the same code and parameters decode. */
export function decodingKey(quantization: Quantization): string {
  const { depth, bits, blockSize, zeroPoints } = quantization;
  return JSON.stringify([depth, bits, blockSize, typeof zeroPoints === 'number' && zeroPoints, layoutOf(quantization)]);
}

export function packQuantized(source: Constant): PackedStorage {
  const { parts, words } = layoutOf(source.quantization as Quantization);
  return {
    ...createStorage('u32', words),
    source,
    key: 'levels',
    *pack({ quantization }) {
      const packed = new Uint32Array(words);
      for (const [name, { format, rows, count, pitch, firstWord }] of Object.entries(parts)) {
        const given = ((quantization as Quantization)[name as PartName] as Constant).read();
        // Levels are bytes, which may lie anywhere in a file.
        const { buffer, byteOffset } =
          given.byteOffset % widthOf(format) === 0 ? given : new Uint8Array(given as Uint8Array);
        const from = new formats[format].array(buffer, byteOffset, rows * count);
        const to = new formats[format].array(packed.buffer, 4 * firstWord, count * pitch);
        const view = denseView(createStorage(format, to.length), [rows, count]);
        yield* copyInPieces(from, view, to, createView(view.storage, view.shape, [1, pitch], 0));
      }
      return packed;
    },
  };
}

/** The names of functions that take an element's place `k` in a row, and the first of four rows: a multiple of 4. */
export interface Decoder {
  /** Gives the element of each row. */
  readonly line: string;
  /** Gives the lines from `k` to `k + 3`, which lie in one block and one word. */
  readonly quad: string;
  /** Takes the index of any one element instead. */
  readonly element: string;
}

export function declareDecoder(shader: Shader<Storage>, source: Constant): Decoder {
  const quantization = source.quantization as Quantization;
  const { depth, bits, blockSize, zeroPoints } = quantization;
  const { parts } = layoutOf(quantization);
  const name = shader.bind(packQuantized(source), 'array<vec4u>', '<storage>');
  const word = (index: string): string => `${name}[(${index}) >> 2][(${index}) & 3]`;
  const ofBlock = ({ format, firstWord }: Part): string => {
    const first = `u32(${shader.int(firstWord)}) + place / ${4 / widthOf(format)}`;
    if (format === 'f32') return `bitcast<vec4f>(${name}[(${first}) >> 2])`;
    if (format === 'f16') return `widenHalves(vec2(${word(first)}, ${word(`${first} + 1`)}))`;
    return `vec4f((vec4(${word(first)}) >> vec4(0, 8, 16, 24)) & vec4(255))`;
  };
  // A constant divisor is a shift. A single block may be of any size, and then needs no code of its own.
  const block =
    blocksPerRow(quantization) === 1 ? 'vec2(0, u32(k))' : `vec2(u32(k) / ${blockSize}, u32(k) % ${blockSize})`;
  const fetch = `
    let block = ${block};
    let pitch = u32(${shader.int(roundUp(quantization.rows, 4))});
    let place = block.x * pitch + u32(row);
    let word = block.x * u32(${shader.int(wordsPerBlock(quantization))}) + block.y / ${32 / bits};
    let fields = ${name}[(word * pitch + u32(row)) >> 2] >> vec4(block.y % ${32 / bits} * ${bits});
    let scale = ${ofBlock(parts.scales as Part)};
    let zero = ${parts.zeroPoints ? ofBlock(parts.zeroPoints) : shader.float(zeroPoints as number)};
    ${parts.offsets ? `let offset = ${ofBlock(parts.offsets)};` : ''}`;
  if (parts.codebook) {
    const entry = (lane: string): string => word(`first + levels.${lane}`);
    shader.declare(`fn ${name}LookUp(levels: vec4u) -> vec4f {
      let first = u32(${shader.int(parts.codebook.firstWord)});
      return bitcast<vec4f>(vec4(${[...'xyzw'].map(entry)}));
    }`);
  }
  const decoded = (field: number): string => {
    const levels = `(fields >> vec4(${field * bits})) & vec4(${2 ** bits - 1})`;
    return `(${parts.codebook ? `${name}LookUp` : 'vec4f'}(${levels}) - zero) * scale${parts.offsets ? ' + offset' : ''}`;
  };
  shader.declare(`
    fn ${name}Line(k: i32, row: i32) -> vec4f { ${fetch} return ${decoded(0)}; }
    fn ${name}Quad(k: i32, row: i32) -> array<vec4f, 4> { ${fetch} return array(${[0, 1, 2, 3].map(decoded)}); }
    fn ${name}Element(index: i32) -> f32 {
      let at = divide(index, ${shader.int(depth)});
      return ${name}Line(at.y, at.x & ~3)[at.x & 3];
    }`);
  return { line: `${name}Line`, quad: `${name}Quad`, element: `${name}Element` };
}
