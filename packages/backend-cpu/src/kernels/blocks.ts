// Weights that are quantised in blocks, as `Quantization` describes them. Each part lies in panels of its own: the levels as
// 32-bit words, and the scales, zero points and offsets with one entry for each block.
import { type Format, widthOf, wordsPerBlock } from '@tensel/ir/internal';
import { floatLanes, floatsOf, times, vectorOf } from '../lanes/lanes.ts';
import { gatherLanes, loadInteger, loadLanes, storeLanes } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Int, Ints, Pointer, Term } from '../vector/code.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { f32x, i32, i32x, lane, min, offsetBy, stepped } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { WORD_BYTES } from './address.ts';
import { checkedIndex, INDEX_CHECK, placeInPanels } from './elements.ts';
import { defineKernel, type Given } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';

export interface Coding {
  readonly bits: 2 | 4 | 8;
  readonly blockSize: number;
  /** The one for all blocks, or the format of their own. */
  readonly zeroPoints: number | 'u8' | 'f32';
  readonly hasOffsets: boolean;
  readonly hasCodebook: boolean;
  /** Whether the levels of every block fill whole words. */
  readonly fillsWords: boolean;
  /** Of a panel. */
  readonly columns: number;
}

/** Nothing is read through the address of a part that the coding lacks. `blocks` and `depth` are those of a column. */
export const BLOCK_PARTS = {
  ...addresses('levels', 'scales', 'zeroPoints', 'offsets', 'codebook'),
  ...numbers('blocks', 'depth'),
};
export type BlockParts = Given<typeof BLOCK_PARTS>;

export const levelsPerWord = ({ bits }: Pick<Coding, 'bits'>): number => (8 * WORD_BYTES) / bits;

export function paddedWidthOf({ target }: KernelBuilder, { columns }: Coding): number {
  return Math.ceil(columns / target.lanes) * target.lanes;
}

export interface BlockNumbers {
  readonly scale: Floats;
  readonly zeroPoint: Floats;
  readonly offset: Floats | undefined;
}

/** Those of `count` adjacent columns. `entry` is the first one's place among the scales. */
export function blockNumbers(
  fn: KernelBuilder,
  parts: BlockParts,
  coding: Coding,
  entry: Int,
  count: number,
): BlockNumbers {
  const { zeroPoints } = coding;
  const loaded = (start: Pointer, format: Format): Floats => {
    const lanes = loadLanes(fn, format, count, offsetBy(start, entry, widthOf(format)), 'next');
    return format === 'f32' ? floatsOf(lanes) : fn.let(f32x.fromI32(vectorOf(lanes) as Ints));
  };
  return {
    scale: loaded(parts.scales, 'f32'),
    zeroPoint: typeof zeroPoints === 'number' ? constant('f32x', zeroPoints) : loaded(parts.zeroPoints, zeroPoints),
    offset: coding.hasOffsets ? loaded(parts.offsets, 'f32') : undefined,
  };
}

/** Decodes `count` adjacent columns of a panel. `write` is given the weights at the index `first + field` of the depth. */
function decodeColumns(
  fn: KernelBuilder,
  parts: BlockParts,
  coding: Coding,
  [panel, column, count]: readonly [panel: Int, column: Int, count: number],
  write: (first: Term<'i32'>, field: number, weights: Floats) => void,
): void {
  const { bits, blockSize } = coding;
  const width = paddedWidthOf(fn, coding);
  const blockLevels = wordsPerBlock(coding) * width;
  const firstBlock = fn.let(i32.mul(panel, parts.blocks), 'firstBlock');
  const meaningOf = (levels: Ints): Floats => {
    if (!coding.hasCodebook) return f32x.fromI32(levels);
    const places = fn.let(i32x.shiftLeft(levels, Math.log2(F32_BYTES)));
    return floatsOf(
      gatherLanes(
        fn,
        'f32',
        times(count, (index) => offsetBy(parts.codebook, lane(places, index))),
      ),
    );
  };
  fn.for(0, parts.blocks, 1, (index) => {
    const block = fn.let(i32.add(firstBlock, index), 'block');
    const entry = fn.let(i32.add(i32.mul(block, width), column), 'entry');
    const { scale, zeroPoint, offset } = blockNumbers(fn, parts, coding, entry, count);
    const cursor = fn.let(offsetBy(parts.levels, i32.add(i32.mul(block, blockLevels), column), WORD_BYTES), 'cursor');
    const start = fn.let(i32.mul(index, blockSize), 'start');
    const end = fn.let(min(i32.add(start, blockSize), parts.depth), 'end');
    fn.for(start, end, levelsPerWord(coding), (first) => {
      const words = vectorOf(loadLanes(fn, 'i32', count, cursor, 'next')) as Ints;
      for (let field = 0; field < levelsPerWord(coding); field++) {
        const decode = (): void => {
          const levels = i32x.and(field ? i32x.shiftRightU(words, field * bits) : words, 2 ** bits - 1);
          const scaled = f32x.mul(f32x.sub(meaningOf(levels), zeroPoint), scale);
          write(first, field, fn.let(offset ? f32x.add(scaled, offset) : scaled));
        };
        if (coding.fillsWords) decode();
        else fn.if(i32.less(i32.add(first, field), end), decode);
      }
      fn.advance(cursor, WORD_BYTES * width);
    });
  });
}

interface DecodeSpec {
  readonly coding: Coding;
  /** A file may have each channel's taps side by side, where a product wants each tap's channels. Otherwise this is 1. */
  readonly taps: number;
}

/** Writes the panels from `first` to `end` in float32. */
export const decodeKernel = defineKernel(
  'decode',
  (_spec: DecodeSpec) => ({ parts: BLOCK_PARTS, ...addresses('target'), ...numbers('first', 'end') }),
  (fn, { parts, target, first, end }, { coding, taps }) => {
    const { lanes } = fn.target;
    const width = paddedWidthOf(fn, coding);
    const rowBytes = F32_BYTES * width;
    const channels = fn.let(i32.divU(parts.depth, taps), 'channels');
    fn.for(first, end, 1, (panel) => {
      fn.for(0, width, lanes, (column) => {
        const top = fn.let(offsetBy(target, column, F32_BYTES), 'top');
        decodeColumns(fn, parts, coding, [panel, column, lanes], (start, field, weights) => {
          if (taps === 1) return fn.store('f32', offsetBy(top, start, rowBytes), weights, field * rowBytes);
          const index = fn.let(i32.add(start, field));
          const channel = fn.let(i32.divU(index, taps));
          const tap = i32.sub(index, i32.mul(channel, taps));
          fn.store('f32', offsetBy(top, stepped(channel, tap, channels), rowBytes), weights);
        });
      });
      fn.advance(target, i32.mul(parts.depth, rowBytes));
    });
  },
);

interface LookUpSpec {
  readonly coding: Coding;
  readonly indexFormat: Format;
  readonly format: Format;
}

/** Writes the columns at `count` indices, each as a row of the output. */
export const blockLookUpKernel = defineKernel(
  'blockLookUp',
  (_spec: LookUpSpec) => ({
    parts: BLOCK_PARTS,
    check: INDEX_CHECK,
    ...addresses('indices', 'output'),
    ...numbers('count'),
  }),
  (fn, { parts, check, indices, output, count }, { coding, indexFormat, format }) =>
    fn.for(0, count, 1, (place) => {
      const index = checkedIndex(fn, loadInteger(indexFormat, offsetBy(indices, place, widthOf(indexFormat))), check);
      const [panel, column] = placeInPanels(fn, index, check.size, coding.columns);
      decodeColumns(fn, parts, coding, [panel, column, 1], (first, field, weights) =>
        storeLanes(
          fn,
          format,
          floatLanes(weights, 1),
          offsetBy(output, i32.add(first, field), widthOf(format)),
          'next',
        ),
      );
      fn.advance(output, i32.mul(parts.depth, widthOf(format)));
    }),
);
