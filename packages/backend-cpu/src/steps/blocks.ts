// Products and lookups of weights that stay quantised in blocks. Both read the same panels, so a tied table is held once.
import {
  blocksPerRow,
  type Constant,
  constantStorage,
  denseView,
  type GatherStep,
  type Quantization,
  widthOf,
  wordsPerBlock,
} from '@tensel/ir/internal';
import { type Address, shifted, WORD_BYTES } from '../kernels/address.ts';
import { blockGemvKernel, suitsBlockGemv } from '../kernels/block-gemv.ts';
import { type BLOCK_PARTS, blockLookUpKernel, type Coding, decodeKernel, levelsPerWord } from '../kernels/blocks.ts';
import type { Arguments } from '../kernels/parameters.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { packBytePanels } from './byte-panels.ts';
import { indexCheckOf } from './elements.ts';
import { panelFactor, type RightFactor, scratchAfter, weightBlocks } from './multiplier.ts';
import { packPanels } from './panels.ts';
import { type Schedule, type Span, split } from './schedule.ts';

const LOOK_UP_CYCLES = 4;

function packBlocks(schedule: Schedule, quantization: Quantization): [Coding, Arguments<typeof BLOCK_PARTS>] {
  const { rows, depth, bits, blockSize, zeroPoints, offsets, codebook } = quantization;
  const blocks = blocksPerRow(quantization);
  const levelShape = [rows, blocks * WORD_BYTES * wordsPerBlock(quantization)];
  const levels = packBytePanels(schedule, denseView(constantStorage(quantization.levels), levelShape), 0, WORD_BYTES);
  const formatFor = ({ format }: Constant): 'u8' | 'f32' => (format === 'u8' ? format : 'f32');
  const pack = (part: Constant | number | undefined): Address =>
    typeof part === 'object'
      ? packPanels(schedule, denseView(constantStorage(part), [rows, blocks]), 0, levels.width, formatFor(part)).address
      : levels.address;
  const perWord = levelsPerWord(quantization);
  const coding = {
    bits,
    blockSize,
    zeroPoints: typeof zeroPoints === 'number' ? zeroPoints : formatFor(zeroPoints),
    hasOffsets: offsets !== undefined,
    hasCodebook: codebook !== undefined,
    fillsWords: depth % perWord === 0 && (blocks === 1 || blockSize % perWord === 0),
    columns: levels.width,
  };
  const parts = {
    levels: levels.address,
    scales: pack(quantization.scales),
    zeroPoints: pack(zeroPoints),
    offsets: pack(offsets),
    codebook: codebook ? schedule.addressOf(denseView(constantStorage(codebook), [codebook.length])) : levels.address,
    blocks,
    depth,
  };
  return [coding, parts];
}

/** Adds a call that writes some panels in float32. */
type Decode = (panels: Span, target: Address) => void;

/** Weights that are too dear to decode for each tile. A task decodes a block of them, and then all its rows pass over that. */
function decodedFactor(schedule: Schedule, width: number, depth: number, decode: Decode): RightFactor {
  const { lanes } = schedule.target;
  const columnBytes = F32_BYTES * depth;
  const panelBytes = columnBytes * Math.ceil(width / lanes) * lanes;
  return {
    depth,
    columnBytes,
    multiplier(leftMatrix, result) {
      const address = scratchAfter(schedule, leftMatrix, 0);
      const multiply = panelFactor(schedule, { address, width, panelBytes, matrixBytes: 0 }, depth).multiplier(
        leftMatrix,
        result,
      );
      return (left, rows, _matrix, columns, resultsAt) => {
        for (const { start, count } of split(columns.count, weightBlocks(columnBytes, columns.count), width)) {
          const first = columns.start + start;
          const panels = { start: first / width, count: Math.ceil(count / width) };
          scratchAfter(schedule, leftMatrix, panels.count * panelBytes);
          decode(panels, address);
          // What follows the block may be a page that was never touched, and each prefetch from there walks the page table.
          multiply(left, rows, 0, { start: 0, count }, () => resultsAt(first), 0);
        }
      };
    },
  };
}

/** `taps` is as in `decodeKernel`. */
export function blockFactor(schedule: Schedule, quantization: Quantization, taps: number): RightFactor {
  const [coding, parts] = packBlocks(schedule, quantization);
  const decode = decodeKernel({ coding, taps });
  const decoded = decodedFactor(schedule, coding.columns, parts.depth, ({ start, count }, target) =>
    schedule.call(decode, { parts, target, first: start, end: start + count }),
  );
  return {
    ...decoded,
    multiplier(leftMatrix, result) {
      const { rows, stride } = leftMatrix;
      if (taps > 1 || !suitsBlockGemv(schedule.target, rows, coding)) return decoded.multiplier(leftMatrix, result);
      const kernel = blockGemvKernel({ rows, coding, result });
      return (left, _rows, _matrix, { start, count }, resultsAt) =>
        schedule.call(kernel, {
          parts,
          left,
          leftStride: stride,
          first: start / coding.columns,
          columnBytes: F32_BYTES * count,
          results: resultsAt(start),
        });
    },
  };
}

/** The table is all of the quantised matrix. */
export function scheduleBlockGather(
  schedule: Schedule,
  step: GatherStep,
  stepIndex: number,
  quantization: Quantization,
): void {
  const [coding, parts] = packBlocks(schedule, quantization);
  const [indices, output] = [step.inputs[1], step.output];
  const [indexFormat, format] = [indices.storage.format, output.storage.format];
  const kernel = blockLookUpKernel({ coding, indexFormat, format });
  const check = indexCheckOf(step, stepIndex);
  const rows = output.shape[1];
  for (const { start, count } of split(rows, schedule.piecesFor(LOOK_UP_CYCLES * rows * parts.depth))) {
    schedule.task();
    schedule.call(kernel, {
      parts,
      check,
      indices: shifted(schedule.addressOf(indices), start * widthOf(indexFormat)),
      output: shifted(schedule.addressOf(output), start * parts.depth * widthOf(format)),
      count,
    });
  }
}
