// Factors of bytes. To the kernels, a term is a word that holds four bytes along the depth.
import { createStorage, createView, layoutKey, rearrange, type Storage, type View } from '@tensel/ir/internal';
import { denseStrides, sizeOf } from '@tensel/ops/internal';
import type { GpuStorage } from '../../storages.ts';
import { repeat } from '../../wgsl/shader.ts';
import { isAligned, type Kernel, quadsOf, type StepDispatch } from '../kernel.ts';
import { copyInPieces, distinctMatrices, type PackedStorage } from '../weights.ts';
import { type Product, paddedMatrixOf } from './product.ts';

/** Flipping these takes 128 from each unsigned byte of a word, and makes it signed. */
export const SIGN_BITS = 0x80808080;

export function asWords(storage: Storage): GpuStorage {
  return { ...createStorage('u32', quadsOf(storage.length)), aliasOf: storage };
}

/** Code for the word `k` of the row that begins at the byte `start`. Bytes past the row's end are those of `blank`. */
export function wordReader(kernel: Kernel, left: View): (start: string, k: string) => string {
  const read = kernel.reader(asWords(left.storage));
  if (isAligned(left)) return (start, k) => read(`((${start}) >> 2) + ${k}`);
  kernel.declare(`fn leftWord(start: i32, k: i32, blank: u32) -> u32 {
    let first = start + 4 * k;
    let count = min(4, ${kernel.int(left.shape[3])} - 4 * k);
    let shift = 8 * u32(first & 3);
    let bytes = (${read('first >> 2')} >> shift) | ((${read('(first + count - 1) >> 2')} << (31 - shift)) << 1);
    return insertBits(blank, bytes, 0, 8 * u32(count));
  }`);
  return (start, k) => `leftWord(${start}, ${k}, blank)`;
}

function packOnHost(distinct: View, shape: readonly number[]): PackedStorage {
  const { storage, strides } = distinct;
  const [depth, columns] = distinct.shape.slice(-2);
  const byteStrides = denseStrides([...shape, 4]);
  const wholeWords = depth >> 2;
  return {
    ...createStorage('u32', sizeOf(shape)),
    source: storage.constant as PackedStorage['source'],
    key: `words ${layoutKey(distinct)}`,
    *pack(source) {
      const packed = new Uint32Array(sizeOf(shape));
      for (const [first, words, bytes] of [
        [0, wholeWords, 4],
        [wholeWords, 1, depth % 4],
      ]) {
        if (words * bytes === 0) continue;
        const part = [...shape.slice(0, 4), words, columns, bytes];
        const steps = [...strides.slice(0, 4), 4 * strides[4], strides[5], strides[4]];
        const from = rearrange(distinct, part, steps, distinct.offset + 4 * first * strides[4]);
        const to = rearrange(distinct, part, byteStrides, first * byteStrides[4]);
        yield* copyInPieces(source.read(), from, new Uint8Array(packed.buffer), to);
      }
      if (source.format === 'u8') for (let index = 0; index < packed.length; index++) packed[index] ^= SIGN_BITS;
      return packed;
    },
  };
}

function packOnGpu(kernel: Kernel, distinct: View, packed: View): StepDispatch {
  const { storage, offset, shape, strides } = distinct;
  const [, q, tapY, tapX, word, column] = packed.shape;
  const read = kernel.reader(storage);
  const start = ['p', 'q', 'tapY', 'tapX'].map((name, axis) => ` + ${name} * ${kernel.int(strides[axis])}`).join('');
  const byte = (lane: number): string =>
    `(u32(${read(`start + min(4 * word + ${lane}, depth - 1) * depthStep`)} & 255) << ${8 * lane})`;
  return kernel.fill(packed, (element) => ({
    statements: `
      ${kernel.ints({ depth: shape[4], depthStep: strides[4], columns: shape[5], columnStep: strides[5] })}
      ${kernel.unravel(element, { column, word, tapX, tapY, q }, 'p')}
      let start = ${kernel.int(offset)}${start} + min(column, columns - 1) * columnStep;`,
    value: `(${repeat(4, byte, '|')}) ^ ${storage.format === 'u8' ? SIGN_BITS : 0}u`,
  }));
}

/** The right factor as words of signed bytes, in whole quads. One that is no constant takes a dispatch to get there. */
export function packBytes(kernel: Kernel, product: Product): { view: View; preparation: StepDispatch[] } {
  const matrix = paddedMatrixOf(product);
  const { distinct, shape, strides } = distinctMatrices(product.right, matrix);
  const isConstant = distinct.storage.constant !== undefined;
  const storage = isConstant ? packOnHost(distinct, shape) : createStorage('u32', sizeOf(shape));
  const view = createView(storage, shape, strides, 0);
  return { view, preparation: isConstant ? [] : [packOnGpu(kernel.sibling(), distinct, view)] };
}
