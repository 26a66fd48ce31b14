// The steps that pick elements by index, or go through them in order.
import {
  copyStep,
  createStorage,
  denseView,
  type GatherStep,
  type ResampleStep,
  type ScanStep,
  type ScatterStep,
  type TopKStep,
  type View,
} from '@tensel/ir/internal';
import type { ElementCode } from '../wgsl/access.ts';
import { type Kernel, type StepDispatch, writeDense } from './kernel.ts';
import { declareCombine } from './lines.ts';
import { mapKernel } from './map.ts';
import { tiedElementCode } from './tied-table.ts';

/** A thread that takes more iterations than this is slower than the CPU, and may trip the system's watchdog. */
const MAX_SERIAL_ITERATIONS = 32768;

const MAX_COMPARISONS = 2 ** 33;

export function checkIterations(kernel: Kernel, iterations: number): void {
  if (iterations > MAX_SERIAL_ITERATIONS)
    kernel.refuse(`it goes through more than ${MAX_SERIAL_ITERATIONS} elements in order`);
}

export function denseReader(kernel: Kernel, { storage, offset }: View): (index: string) => string {
  const [read, start] = [kernel.reader(storage), kernel.int(offset)];
  return (index) => read(`${start} + ${index}`);
}

/** The rows that indices name, if they are known at planning and all in range. */
function knownRows({ storage, offset, shape }: View, size: number): Int32Array | undefined {
  if (!storage.constant) return undefined;
  const indices = new Int32Array(storage.constant.read().subarray(offset, offset + shape[0]) as Int32Array);
  const rows = indices.map((index) => (index < 0 ? index + size : index));
  return rows.every((row) => row >= 0 && row < size) ? rows : undefined;
}

/** Statements that give the `row` named at `place` of the indices. */
function rowCode(kernel: Kernel, indices: View, size: number): string {
  return `
    let size = ${kernel.int(size)};
    let index = ${denseReader(kernel, indices)('place')};
    let row = select(index, index + size, index < 0);
    ${knownRows(indices, size) ? '' : `if (row < 0 || row >= size) { ${kernel.fail()} return; }`}`;
}

export function gatherKernel(kernel: Kernel, { inputs: [input, indices], output }: GatherStep): StepDispatch[] {
  const [, size, inner] = input.shape;
  const value =
    tiedElementCode(kernel, input) ?? denseReader(kernel, input)(`(block * size + row) * ${kernel.int(inner)} + lane`);
  const compute = (element: string): ElementCode => ({
    statements: `
      ${kernel.unravel(element, { lane: inner, place: indices.shape[0] }, 'block')}
      ${rowCode(kernel, indices, size)}`,
    value,
  });
  return [kernel.fill(output, compute)];
}

/** Updates that may meet in one row are made in order, by one thread for each lane. */
export function scatterKernel(kernel: Kernel, step: ScatterStep): StepDispatch[] {
  const { output, operation } = step;
  const [indices, updates] = step.inputs;
  const [size, inner] = output.shape;
  const [count] = indices.shape;
  const rows = knownRows(indices, size)?.sort();
  const iterations = rows?.every((row, place) => row !== rows[place - 1]) ? 1 : count;
  checkIterations(kernel, iterations);
  if (output.storage.format === 'f16' && iterations > 1 && (operation === 'sum' || operation === 'product')) {
    // Halves are rounded once, after all their updates.
    const wide = denseView(createStorage('f32', size * inner), output.shape);
    return [
      ...mapKernel(kernel.sibling(), copyStep(output, wide)),
      ...scatterKernel(kernel, { ...step, output: wide }),
      ...mapKernel(kernel.sibling(), copyStep(wide, output)),
    ];
  }
  if (operation !== 'replace') declareCombine(kernel, operation, output.storage.type);
  const { read, write } = kernel.access(output.storage);
  const update = denseReader(kernel, updates)('place * inner + lane');
  const body = `
    ${kernel.ints({ inner, iterations })}
    ${kernel.unravel('thread', { lane: inner }, 'first')}
    for (var place = first; place < first + iterations; place++) {
      ${rowCode(kernel, indices, size)}
      let to = ${kernel.int(output.offset)} + row * inner + lane;
      ${write('to', operation === 'replace' ? update : `combine(${read('to')}, ${update})`)}
    }`;
  return [kernel.forEach((count / iterations) * inner, body)];
}

export function resampleKernel(kernel: Kernel, { inputs, output }: ResampleStep): StepDispatch[] {
  const [, size, inner] = inputs[0].shape;
  const [count, taps] = inputs[1].shape;
  const [value, index, weight] = inputs.map((view) => denseReader(kernel, view));
  const compute = (element: string): ElementCode => ({
    statements: `
      ${kernel.ints({ size, inner, taps })}
      ${kernel.unravel(element, { lane: inner, place: count }, 'block')}
      var sum = 0f;
      for (var tap = place * taps; tap < (place + 1) * taps; tap++) {
        sum += ${weight('tap')} * ${value(`(block * size + ${index('tap')}) * inner + lane`)};
      }`,
    value: 'sum',
  });
  return [kernel.fill(output, compute)];
}

export function scanKernel(kernel: Kernel, { inputs: [input], output, operation }: ScanStep): StepDispatch[] {
  const [outer, size, inner] = input.shape;
  checkIterations(kernel, size);
  declareCombine(kernel, operation, input.storage.type);
  const read = denseReader(kernel, input);
  const body = `
    ${kernel.ints({ size, inner })}
    ${kernel.unravel('thread', { lane: inner }, 'block')}
    var place = block * size * inner + lane;
    var total = ${read('place')};
    for (var index = 0; index < size; index++) {
      if (index > 0) { total = combine(total, ${read('place')}); }
      ${writeDense(kernel, output, 'place', 'total')}
      place += inner;
    }`;
  return [kernel.forEach(outer * inner, body)];
}

/** Each element counts those that beat it, and gives up at k: the count is its place. */
export function topKKernel(kernel: Kernel, { inputs: [input], output, largest }: TopKStep): StepDispatch[] {
  const [rows, size] = input.shape;
  checkIterations(kernel, size);
  if (rows * size * size > MAX_COMPARISONS) kernel.refuse('it has too many elements to compare in pairs');
  const read = denseReader(kernel, input);
  const key = (place: string): string => (input.storage.type === 'f32' ? `orderOf(${read(place)})` : read(place));
  const body = `
    ${kernel.ints({ size, k: output.shape[1] })}
    ${kernel.unravel('thread', { index: size }, 'row')}
    let own = ${key('thread')};
    var rank = 0;
    for (var other = 0; other < size && rank < k; other++) {
      let rival = ${key('row * size + other')};
      rank += i32(rival ${largest ? '>' : '<'} own || (rival == own && other < index));
    }
    if (rank < k) { ${writeDense(kernel, output, 'row * k + rank', 'index')} }`;
  return [kernel.forEach(rows * size, body)];
}
