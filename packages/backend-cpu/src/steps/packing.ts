// Kernels pack constants several times faster than JavaScript does. They reach only the heap, so a constant is first copied
// as it is to scratch memory, one piece at a time. Each form has a job of its own, which runs once.
import {
  byteLengthOf,
  copyElements,
  createStorage,
  denseView,
  type Format,
  invertOrder,
  memoryOrder,
  permute,
  type Storage,
  type View,
} from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { writeArenaHeader } from '../kernels/address.ts';
import type { Form } from '../runtime/constants.ts';
import { HeapBuffer } from '../runtime/heap-buffer.ts';
import { runAlone } from '../runtime/protocol.ts';
import { type Resources, Schedule } from './schedule.ts';

/** Short enough to stay in cache between its copy and its kernels, and long enough that scheduling it costs little. */
export const PIECE_BYTES = 2 ** 20;
/** V8 copies into shared memory byte by byte, five times slower, unless both sides are equally far from such a word. */
const COPIED_WORD_BYTES = 8;

export interface Packing {
  readonly schedule: Schedule;
  readonly output: Storage;
  /** Begins a piece, and gives a view of the heap that holds these elements of the constant until the next one. */
  stage(source: View): View;
}

interface Piece {
  /** Both in the order of the constant's memory. */
  readonly source: View;
  readonly staged: View;
  readonly firstTask: number;
}

/** A function of its own, so that what it returns does not hold the schedule. */
function writerOf({ heap, library }: Resources, schedule: Schedule, pieces: Piece[], isPadded: boolean): Form['write'] {
  const [words, { arenaBytes, scratchBytes, taskCount }] = [schedule.toWords(), schedule];
  return function* (data, target) {
    const arena = new HeapBuffer(heap, 'u8', arenaBytes + scratchBytes + words.byteLength);
    try {
      const job = arena.address + arenaBytes + scratchBytes;
      if (isPadded) {
        for (const array of [target(), heap.array('u8', arena.address, arenaBytes)]) array.fill(0 as never);
      }
      heap.write('i32', job, words);
      writeArenaHeader(heap.words(), arena.address, [{ address: target().byteOffset }]);
      for (let index = 0; index < pieces.length; index++) {
        const { source, staged, firstTask } = pieces[index];
        const start = data.byteOffset + source.offset * data.BYTES_PER_ELEMENT;
        const scratch = arena.address + arenaBytes + (start % COPIED_WORD_BYTES);
        copyElements(data, source, heap.array(staged.storage.format, scratch, staged.storage.length), staged);
        const endTask = pieces[index + 1]?.firstTask ?? taskCount;
        runAlone(heap.words(), library.functions, job, firstTask, endTask, arena.address, scratch);
        yield;
      }
    } finally {
      arena.release();
    }
  };
}

interface PackedLayout {
  readonly format: Format;
  readonly length: number;
  /** If so, the output and the temporaries start as zeros. */
  readonly isPadded: boolean;
}

/** A form that is written by the calls that `pack` schedules. Their kernels are compiled with the plan's. */
export function kernelForm(
  { resources, target }: Schedule,
  { format, length, isPadded }: PackedLayout,
  pack: (packing: Packing) => void,
): Form {
  const output = createStorage(format, length);
  const schedule = new Schedule({ ...resources, threads: 1 }, { inputs: [], outputs: [output] }, target);
  const pieces: Piece[] = [];
  const stage = (view: View): View => {
    schedule.endStep();
    const order = memoryOrder(view);
    const source = permute(view, order);
    const staged = denseView(createStorage(view.storage.format, sizeOf(view.shape)), source.shape);
    schedule.placeAt(staged.storage, schedule.scratch(byteLengthOf(staged.storage) + COPIED_WORD_BYTES));
    pieces.push({ source, staged, firstTask: schedule.taskCount });
    return permute(staged, invertOrder(order));
  };
  pack({ schedule, output, stage });
  return { format, length, write: writerOf(resources, schedule, pieces, isPadded) };
}
