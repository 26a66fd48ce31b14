// Lays a matrix of small integers out as `Quantization.levels`.
import { blocksPerRow, type Quantization, wordsPerBlock } from '@tensel/ir/internal';

/** Leaves the work on `length` items until later, where it can pause between ranges of them. */
export type Defer = (length: number, work: (start: number, end: number) => void) => void;

export type Blocking = Pick<Quantization, 'rows' | 'depth' | 'bits' | 'blockSize'>;

/** Fields with the first in the lowest bits. The strides count fields. */
export interface LevelSource {
  readonly bytes: Uint8Array;
  /** No fewer than the levels need. */
  readonly width: number;
  readonly isSigned: boolean;
  readonly rowStride: number;
  readonly depthStride: number;
}

/** So many rows are packed side by side, so that a transposition uses all of each cache line that it reads. */
const BAND = 64;

function packBand(source: LevelSource, blocking: Blocking, words: Uint32Array, firstRow: number): void {
  const { bytes, width, isSigned, rowStride, depthStride } = source;
  const { rows, depth, bits, blockSize } = blocking;
  const [perWord, blockWords, mask] = [32 / bits, wordsPerBlock(blocking), (1 << bits) - 1];
  const rowWords = blocksPerRow(blocking) * blockWords;
  const signs = isSigned ? (0xffffffff / mask) << (bits - 1) : 0;
  const lastRow = Math.min(rows, firstRow + BAND);
  for (let word = 0; word < rowWords; word++) {
    const blockStart = Math.floor(word / blockWords) * blockSize;
    const first = blockStart + (word % blockWords) * perWord;
    const count = Math.min(first + perWord, blockStart + blockSize, depth) - first;
    for (let row = firstRow; row < lastRow; row++) {
      let fields = 0;
      let bit = (row * rowStride + first * depthStride) * width;
      for (let index = 0; index < count; index++, bit += depthStride * width) {
        fields |= ((bytes[bit >>> 3] >> (bit & 7)) & mask) << (index * bits);
      }
      words[row * rowWords + word] = fields ^ signs;
    }
  }
}

/** Signed levels rise by half their range. Bytes that already lie as they should are not copied. */
export function packLevels(source: LevelSource, blocking: Blocking, defer: Defer): Uint8Array {
  const { rows, depth, bits, blockSize } = blocking;
  const blocks = blocksPerRow(blocking);
  const hasFullWords = (blockSize * bits) % 32 === 0 && source.rowStride === blocks * blockSize;
  if (hasFullWords && source.depthStride === 1 && source.width === bits && !source.isSigned) return source.bytes;
  const words = new Uint32Array(rows * blocks * wordsPerBlock(blocking));
  const bandLength = BAND * depth;
  defer(rows * depth, (start, end) => {
    for (let band = Math.ceil(start / bandLength); band * bandLength < end; band++) {
      packBand(source, blocking, words, band * BAND);
    }
  });
  return new Uint8Array(words.buffer);
}

/** With less, the scales take much of the room that packing saves, and floats have the faster kernels. */
export function isWorthPacking(rows: number, depth: number): boolean {
  return depth >= 32 && rows * depth >= 4096;
}
