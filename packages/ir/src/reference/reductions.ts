// The steps that look along one axis.
import { isFloatType, type Scalar, type ScalarFunction, type ScalarType, scalarFunction } from '@tensel/ops/internal';
import type { NormStep, ReduceStep, ScanStep, SoftmaxStep, Step, TopKStep } from '../step.ts';
import { type Arrays, elementsOf, type Floats } from './arrays.ts';
import { runRows } from './rows.ts';

export const combiningInstructions = { sum: 'add', mean: 'add', product: 'mul', max: 'max', min: 'min' } as const;

/** Floats combine in float64. */
export function combiner(
  operation: keyof typeof combiningInstructions,
  type: ScalarType,
): (a: Scalar, b: Scalar) => Scalar {
  const wide = isFloatType(type) ? 'f64' : type;
  const apply: ScalarFunction = scalarFunction(combiningInstructions[operation], wide, wide);
  return (a, b) => apply(a, b, a);
}

/** Hands `transform` each line along axis 1 of the input, and writes what it returns along the same axis. */
function transformLines(step: Step, arrays: Arrays, transform: (line: Scalar[]) => Scalar[]): void {
  const [outer, size, inner = 1] = step.inputs[0].shape;
  const input = elementsOf(step.inputs[0], arrays);
  const output = elementsOf(step.output, arrays);
  const line: Scalar[] = [];
  for (let block = 0; block < outer; block++) {
    for (let lane = 0; lane < inner; lane++) {
      for (let index = 0; index < size; index++) line[index] = input[(block * size + index) * inner + lane];
      const result = transform(line);
      for (let index = 0; index < result.length; index++) {
        output[(block * result.length + index) * inner + lane] = result[index];
      }
    }
  }
}

function bestIndex(line: Scalar[], largest: boolean): number {
  let best: Scalar = largest ? -Infinity : Infinity;
  let bestAt = 0;
  line.forEach((value, index) => {
    if (largest ? value > best : value < best) [best, bestAt] = [value, index];
  });
  return bestAt;
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function runReduce(step: ReduceStep, arrays: Arrays): void {
  const { operation } = step;
  if (operation === 'argMax' || operation === 'argMin') {
    transformLines(step, arrays, (line) => [bestIndex(line, operation === 'argMax')]);
    return;
  }
  const combine = combiner(operation, step.output.storage.type);
  transformLines(step, arrays, (line) => {
    const total = line.reduce(combine);
    return [operation === 'mean' ? Number(total) / line.length : total];
  });
}

export function runScan(step: ScanStep, arrays: Arrays): void {
  const combine = combiner(step.operation, step.output.storage.type);
  transformLines(step, arrays, (line) => {
    for (let index = 1; index < line.length; index++) line[index] = combine(line[index - 1], line[index]);
    return line;
  });
}

export function runSoftmax(step: SoftmaxStep, arrays: Arrays): void {
  transformLines(step, arrays, (line) => {
    const values = line as number[];
    const largest = values.reduce((a, b) => Math.max(a, b));
    const powers = values.map((value) => Math.exp(value - largest));
    const total = sum(powers);
    return step.log ? values.map((value) => value - largest - Math.log(total)) : powers.map((power) => power / total);
  });
}

export function runNorm(step: NormStep, arrays: Arrays): void {
  const input = elementsOf<Floats>(step.inputs[0], arrays);
  runRows(step, arrays, (row, results) => {
    const values = Array.from(input.subarray(row * results.length, (row + 1) * results.length));
    const mean = step.centred ? sum(values) / values.length : 0;
    const deviation = Math.sqrt(sum(values.map((value) => (value - mean) ** 2)) / values.length + step.epsilon);
    results.set(values.map((value) => (value - mean) / deviation));
  });
}

/** An order in which NaN comes last, and equals itself. */
export function ascending(a: Scalar, b: Scalar): number {
  if (a < b) return -1;
  return a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
}

/** The first place from `start` on whose value may beat the bar, or else the end. */
function findContender(row: ArrayLike<Scalar>, start: number, bar: Scalar, largest: boolean): number {
  let place = start;
  if (largest) while (place < row.length && row[place] <= bar) place++;
  else while (place < row.length && row[place] >= bar) place++;
  return place;
}

function isWorse(row: ArrayLike<Scalar>, a: number, b: number, largest: boolean): boolean {
  const order = ascending(row[a], row[b]);
  return order === 0 ? a > b : order < 0 === largest;
}

/** Puts a place at a node of a heap whose root is the worst, and moves it down to where it belongs. */
function sink(
  row: ArrayLike<Scalar>,
  heap: Int32Array,
  size: number,
  from: number,
  place: number,
  largest: boolean,
): void {
  let node = from;
  for (let child = 2 * node + 1; child < size; child = 2 * node + 1) {
    if (child + 1 < size && isWorse(row, heap[child + 1], heap[child], largest)) child++;
    if (!isWorse(row, heap[child], place, largest)) break;
    heap[node] = heap[child];
    node = child;
  }
  heap[node] = place;
}

/** Only what beats the k-th best so far enters the heap, so a long row costs little more than one pass. */
function findBest(row: ArrayLike<Scalar>, heap: Int32Array, largest: boolean): void {
  const k = heap.length;
  for (let node = k - 1; node >= 0; node--) sink(row, heap, k, node, node, largest);
  for (let place = k; ; place++) {
    place = findContender(row, place, row[heap[0]], largest);
    if (place === row.length) break;
    if (isWorse(row, heap[0], place, largest)) sink(row, heap, k, 0, place, largest);
  }
  for (let size = k - 1; size > 0; size--) {
    const last = heap[size];
    heap[size] = heap[0];
    sink(row, heap, size, 0, last, largest);
  }
}

export function runTopK(step: TopKStep, arrays: Arrays): void {
  const [rows, size] = step.inputs[0].shape;
  const k = step.output.shape[1];
  const input = elementsOf(step.inputs[0], arrays);
  const output = elementsOf<Int32Array>(step.output, arrays);
  for (let row = 0; row < rows; row++) {
    findBest(input.subarray(row * size, (row + 1) * size), output.subarray(row * k, (row + 1) * k), step.largest);
  }
}
