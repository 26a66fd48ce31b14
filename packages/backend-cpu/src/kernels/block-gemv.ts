// The product of a few rows by weights in blocks, which are never written out. Values are multiplied by the bare levels, and
// a block's numbers apply to the sum: `scale * (sum(value * level) - zeroPoint * sum(value)) + offset * sum(value)`.
import { wordsPerBlock } from '@tensel/ir/internal';
import { times } from '../lanes/lanes.ts';
import { type KernelBuilder, PREFETCH_DISTANCE } from '../vector/builder.ts';
import type { Int, Ints, Term, Variable } from '../vector/code.ts';
import { F32_BYTES, load, loadVector } from '../vector/memory.ts';
import { f32x, i32, i32x, min, offsetBy } from '../vector/operations.ts';
import type { Target } from '../vector/target.ts';
import { constant } from '../vector/terms.ts';
import { WORD_BYTES } from './address.ts';
import { BLOCK_PARTS, blockNumbers, type Coding, levelsPerWord, paddedWidthOf } from './blocks.ts';
import { forPanelStreams } from './gemv.ts';
import { defineKernel, type Given } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { type ResultParameters, type ResultSpec, resultParameters } from './results.ts';

interface BlockGemvSpec {
  /** All that a call has. */
  readonly rows: number;
  readonly coding: Coding;
  readonly result: ResultSpec;
}

/** The two sums nearly cancel, so a long block is taken in parts, within which they stay small. */
const LONGEST_SUM = 64;
/** With fewer, each addition waits for the one before. */
const FEWEST_SUMS = 4;

/** Whether the kernel can take so many rows. With more, decoding once for all of them is cheaper. */
export function suitsBlockGemv({ lanes, registers }: Target, rows: number, coding: Coding): boolean {
  const vectors = Math.ceil(coding.columns / lanes);
  return coding.fillsWords && !coding.hasCodebook && rows * (vectors + 1) + vectors + 2 <= registers && rows <= 4;
}

/** `first` is the panel at which the call's columns start. */
const PARAMETERS = { parts: BLOCK_PARTS, ...addresses('left'), ...numbers('leftStride', 'first', 'columnBytes') };

function blockGemv(
  fn: KernelBuilder,
  args: Given<typeof PARAMETERS & { results: ResultParameters }>,
  { rows, coding, result }: BlockGemvSpec,
): void {
  const { lanes } = fn.target;
  const { parts } = args;
  const { blockSize, columns } = coding;
  const width = paddedWidthOf(fn, coding);
  const vectors = width / lanes;
  const streams = Math.max(1, Math.floor(FEWEST_SUMS / (rows * vectors)));
  const zeros = (count: number, name: string): Variable<'f32x'>[] =>
    times(count, () => fn.let(constant('f32x', 0), name));
  const lefts = times(rows, (row) => fn.let(offsetBy(args.left, row, args.leftStride), 'left'));

  forPanelStreams(fn, args, { columns, streams, result }, (panels) => {
    const firstBlocks = panels.map((panel) => fn.let(i32.mul(i32.add(args.first, panel), parts.blocks), 'firstBlock'));
    const blockBytes = WORD_BYTES * wordsPerBlock(coding) * width;
    const cursors = firstBlocks.map((block) => fn.let(offsetBy(parts.levels, block, blockBytes), 'cursor'));
    // A row's vectors, stream after stream.
    const totals = times(rows, () => zeros(streams * vectors, 'total'));

    const addPart = (block: Term<'i32'>, start: Int, end: Int): void => {
      const sums = times(rows, () => zeros(streams * vectors, 'sum'));
      const valueSums = zeros(rows, 'valueSum');
      fn.for(start, end, levelsPerWord(coding), (first) => {
        const words = cursors.flatMap((cursor) =>
          times(vectors, (place) => fn.let(loadVector('i32', cursor, place * fn.vectorBytes), 'words')),
        );
        for (const cursor of cursors) fn.prefetch(cursor, PREFETCH_DISTANCE, WORD_BYTES * width);
        const sources = lefts.map((left) => fn.let(offsetBy(left, first, F32_BYTES), 'source'));
        const addField = (field: Int, levelsOf: (word: Variable<'i32x'>) => Ints, weight = 1): void => {
          const values = sources.map((source, row) => {
            const value = fn.let(f32x.splat(load('f32', offsetBy(source, field, F32_BYTES))), 'value');
            fn.set(valueSums[row], f32x.add(valueSums[row], value));
            return weight === 1 ? value : fn.let(f32x.mul(value, 1 / weight), 'scaled');
          });
          for (const [place, word] of words.entries()) {
            const levels = fn.let(f32x.fromI32(levelsOf(word)), 'levels');
            for (const [row, own] of sums.entries()) fn.set(own[place], f32x.fma(values[row], levels, own[place]));
          }
        };
        const lowest = 2 ** coding.bits - 1;
        if (fn.target.reordersCode) {
          fn.for(0, levelsPerWord(coding), 1, (field) => {
            addField(field, (word) => i32x.and(word, lowest));
            for (const word of words) fn.set(word, i32x.shiftRightU(word, coding.bits));
          });
        } else {
          // A field that is masked where it lies needs no shift. It is then too large by a power of two, so the value is made smaller.
          const last = levelsPerWord(coding) - 1;
          for (let field = 0; field < last; field++) {
            const weight = 2 ** (field * coding.bits);
            addField(field, (word) => i32x.and(word, lowest * weight), weight);
          }
          addField(last, (word) => i32x.shiftRightU(word, last * coding.bits));
        }
        for (const cursor of cursors) fn.advance(cursor, WORD_BYTES * width);
      });
      for (let place = 0; place < streams * vectors; place++) {
        const blockEntry = i32.mul(i32.add(firstBlocks[Math.floor(place / vectors)], block), width);
        const entry = fn.let(i32.add(blockEntry, (place % vectors) * lanes), 'entry');
        fn.prefetch(offsetBy(parts.scales, entry, F32_BYTES), PREFETCH_DISTANCE / 4);
        const { scale, zeroPoint, offset } = blockNumbers(fn, parts, coding, entry, lanes);
        for (const [row, valueSum] of valueSums.entries()) {
          const total = totals[row][place];
          fn.set(total, f32x.fma(scale, f32x.sub(sums[row][place], f32x.mul(zeroPoint, valueSum)), total));
          if (offset) fn.set(total, f32x.fma(offset, valueSum, total));
        }
      }
    };

    fn.for(0, parts.blocks, 1, (block) => {
      const start = fn.let(i32.mul(block, blockSize), 'start');
      const end = fn.let(min(i32.add(start, blockSize), parts.depth), 'end');
      if (blockSize <= LONGEST_SUM) addPart(block, start, end);
      else
        fn.for(start, end, LONGEST_SUM, (first) =>
          addPart(block, first, fn.let(min(i32.add(first, LONGEST_SUM), end))),
        );
    });
    return times(streams, (stream) => totals.map((row) => row.slice(stream * vectors, (stream + 1) * vectors)));
  });
}

export const blockGemvKernel = defineKernel(
  'blockGemv',
  ({ result }: BlockGemvSpec) => ({ ...PARAMETERS, results: resultParameters(result) }),
  blockGemv,
);
