// The steps that run on the loop nest.
import {
  createView,
  denseView,
  type GatherStep,
  isPermutation,
  type MapStep,
  type ReduceStep,
  type ResampleStep,
  rearrange,
  type ScanStep,
  type ScatterStep,
  type View,
  widthOf,
  withStorage,
} from '@tensel/ir/internal';
import { flatten, type Shape } from '@tensel/ops/internal';
import { ARENA_REGION, createAddress, FAULT_OFFSET } from '../kernels/address.ts';
import {
  bestIndexKernel,
  copyKernel,
  gatherKernel,
  type INDEX_CHECK,
  mapKernel,
  reduceKernel,
  resampleKernel,
  scanKernel,
  type TablePanels,
  unrolledTaps,
} from '../kernels/elements.ts';
import { Formula } from '../kernels/formula.ts';
import type { LoopSpec } from '../kernels/loops.ts';
import type { Arguments } from '../kernels/parameters.ts';
import { scheduleLoops } from './loops.ts';
import type { Schedule } from './schedule.ts';
import { asTransposition, scheduleTransposition } from './transpose.ts';

function walk({ storage, offset }: View, shape: Shape, strides: number[], shift = 0): View {
  return createView(storage, shape, strides, offset + shift);
}

/** Halves that are only moved go as integers, which keeps their bits. The source is the first input. */
export function movingBits(loops: LoopSpec): LoopSpec {
  const [output, source] = loops.views;
  if (output.format !== 'f16' || source.format !== 'f16') return loops;
  return { ...loops, views: loops.views.map((view, index) => (index < 2 ? { ...view, format: 'u16' } : view)) };
}

export const COPY_CYCLES = 5;

export function scheduleCopy(schedule: Schedule, source: View, output: View): void {
  const transposition = asTransposition(source, output);
  if (transposition) scheduleTransposition(schedule, transposition);
  else scheduleLoops(schedule, [output, source], (loops) => copyKernel(movingBits(loops)), COPY_CYCLES, {});
}

/** A map reads an input that lies across its dense output quicker from a transposed copy. The caller must wait for that. */
function alignedWith(schedule: Schedule, output: View, input: View): View {
  if (!isPermutation(output) || !asTransposition(input, output)) return input;
  const copy = withStorage(output, schedule.temporary(output.storage.format, output.storage.length));
  scheduleCopy(schedule, input, copy);
  return copy;
}

export function scheduleMap(schedule: Schedule, { inputs, output, expression }: MapStep): void {
  if (expression.kind === 'operand') {
    scheduleCopy(schedule, inputs[expression.index], output);
    return;
  }
  const formula = new Formula(expression);
  const cycles = 3 + inputs.length + flatten(expression).nodes.length;
  const aligned = inputs.map((input) => alignedWith(schedule, output, input));
  if (aligned.some((view, index) => view !== inputs[index])) schedule.barrier();
  scheduleLoops(schedule, [output, ...aligned], (loops) => mapKernel({ loops, formula }), cycles, {});
}

/** Long axes are combined as a tree of such blocks: that keeps sums accurate, reads in cache, and all threads busy. */
const BLOCK = 32;
/** For lines that are too few to fill a vector. */
const THIN_BLOCK = 8;
/** A small plane, as a global pool takes, needs no tree for any of that. */
const LONGEST_LINE = 512;
const CACHED_ELEMENTS = 2 ** 16;

function scheduleCombining(
  schedule: Schedule,
  operation: Exclude<ReduceStep['operation'], 'argMax' | 'argMin'>,
  input: View,
  output: View,
  divisor: number,
): void {
  const { 0: outer, 1: size, 2: inner } = input.shape;
  const { type } = input.storage;
  const combine = (from: View, to: View, count: number, step: number, how: typeof operation): void =>
    scheduleLoops(schedule, [to, from], (loops) => reduceKernel({ loops, operation: how }), 2 * count, {
      size: count,
      step: step * widthOf(from.storage.format),
      divisor,
    });
  const isWide = inner >= schedule.target.lanes;
  if (size <= (isWide ? 2 * BLOCK : BLOCK) || (isWide && size <= LONGEST_LINE && size * inner <= CACHED_ELEMENTS)) {
    combine(walk(input, [outer, inner], [size * inner, 1]), output, size, inner, operation);
    return;
  }

  // With few elements across, a block takes elements far apart, so that neighbouring blocks make up a vector.
  const block = isWide ? BLOCK : THIN_BLOCK;
  const blocks = Math.floor(size / block);
  const partCount = Math.ceil(size / block);
  const parts = denseView(schedule.temporary(type, outer * partCount * inner), [outer, partCount, inner]);
  const partial = operation === 'mean' ? 'sum' : operation;
  const from = walk(input, [outer, blocks, inner], [size * inner, isWide ? block * inner : inner, 1]);
  combine(from, rearrange(parts, from.shape), block, isWide ? inner : blocks * inner, partial);
  if (partCount > blocks) {
    const rest = walk(input, [outer, inner], [size * inner, 1], blocks * block * inner);
    combine(rest, walk(parts, rest.shape, [partCount * inner, 1], blocks * inner), size % block, inner, partial);
  }
  schedule.barrier();
  scheduleCombining(schedule, operation, parts, output, divisor);
}

/** The first element of each line along the middle axis, with the arguments that walk the line. */
function linesOf(view: View): [View, { size: number; step: number }] {
  const [outer, size, inner] = view.shape;
  return [walk(view, [outer, inner], [size * inner, 1]), { size, step: inner * widthOf(view.storage.format) }];
}

export function scheduleReduce(schedule: Schedule, { operation, inputs: [input], output }: ReduceStep): void {
  if (operation === 'argMax' || operation === 'argMin') {
    const [starts, line] = linesOf(input);
    scheduleLoops(schedule, [output, starts], (loops) => bestIndexKernel({ loops, operation }), 5 * line.size, line);
  } else {
    scheduleCombining(schedule, operation, input, output, input.shape[1]);
  }
}

export function scheduleScan(schedule: Schedule, { operation, inputs: [input], output }: ScanStep): void {
  const [starts, line] = linesOf(input);
  const [outputStarts, { step: outputStep }] = linesOf(output);
  scheduleLoops(schedule, [outputStarts, starts], (loops) => scanKernel({ loops, operation }), 12 * line.size, {
    ...line,
    outputStep,
  });
}

/** The output, the input at index 0, and the tables, all in the output's shape. */
function lookUpViews({ inputs: [input, ...tables], output }: GatherStep | ResampleStep): View[] {
  const [, size, inner] = input.shape;
  const rows = tables.map((table) => walk(table, output.shape, [0, table.shape[1] ?? 1, 0]));
  return [output, walk(input, output.shape, [size * inner, 0, 1]), ...rows];
}

/** The size of the axis that the step's indices pick from. */
export const indexedSize = ({ kind, inputs, output }: GatherStep | ScatterStep): number =>
  kind === 'gather' ? inputs[0].shape[1] : output.shape[0];

export function indexCheckOf(step: GatherStep | ScatterStep, stepIndex: number): Arguments<typeof INDEX_CHECK> {
  return { size: indexedSize(step), stepNumber: stepIndex + 1, fault: createAddress(ARENA_REGION, FAULT_OFFSET) };
}

/** `firstRow` is the table at index 0, in the output's shape, and `rowBytes` the way to the next index. */
export function scheduleLookUp(
  schedule: Schedule,
  step: GatherStep,
  stepIndex: number,
  firstRow: View,
  rowBytes: number,
  panels?: TablePanels,
): void {
  const views = lookUpViews(step).with(1, firstRow);
  scheduleLoops(schedule, views, (loops) => gatherKernel({ loops: movingBits(loops), panels }), 8, {
    check: indexCheckOf(step, stepIndex),
    step: rowBytes,
  });
}

export function scheduleGather(schedule: Schedule, step: GatherStep, stepIndex: number): void {
  const [, line] = linesOf(step.inputs[0]);
  scheduleLookUp(schedule, step, stepIndex, lookUpViews(step)[1], line.step);
}

export function scheduleResample(schedule: Schedule, step: ResampleStep): void {
  const [, line] = linesOf(step.inputs[0]);
  const tapCount = step.inputs[1].shape[1];
  const taps = unrolledTaps(tapCount);
  scheduleLoops(schedule, lookUpViews(step), (loops) => resampleKernel({ loops, taps }), 4 * tapCount, {
    ...line,
    tapCount,
  });
}
