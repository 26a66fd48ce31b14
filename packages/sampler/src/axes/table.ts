import { addressIndex, BORDER } from '../addressing.ts';
import { checkResultLength } from '../checks.ts';

/**
 * A filter along one axis: `output[o] = Σ weights[o·taps + t] · input[indices[o·taps + t]]`.
 * Every index is in range. An output's indices are consecutive; where it needs fewer than `taps`, the last
 * one repeats with weight 0.
 */
export interface AxisTable {
  taps: number;
  indices: Int32Array;
  weights: Float32Array;
}

export interface Kernel {
  /** The weight is 0 from this distance on. */
  radius: number;
  weight(distance: number): number;
  /** The same as polynomials in the distance, from 0 to 1, from 1 to 2 and so on. The highest power comes first. */
  polynomials: readonly (readonly number[])[];
}

export const LINEAR_KERNEL: Kernel = {
  radius: 1,
  weight: (distance) => Math.max(0, 1 - Math.abs(distance)),
  polynomials: [[-1, 1]],
};

/** Keys' cubic convolution weight. The coefficient is −0.75 in OpenCV, PyTorch and MNN, and −0.5 in Pillow. */
export function cubicWeight(distance: number, coefficient: number): number {
  const x = Math.abs(distance);
  if (x >= 2 || x === 1) return 0;
  if (x < 1) return 1 + x * x * ((coefficient + 2) * x - (coefficient + 3));
  return coefficient * (x - 1) * (x - 2) * (x - 2);
}

export function cubicKernel(a: number): Kernel {
  const polynomials = [
    [a + 2, -a - 3, 0, 1],
    [a, -5 * a, 8 * a, -4 * a],
  ];
  return { radius: 2, weight: (distance) => cubicWeight(distance, a), polynomials };
}

export interface TableOptions {
  /** The length of the axis that positions refer to. */
  size: number;
  kernel: Kernel;
  /** How much wider than its own radius the kernel is: the shrink factor when antialiasing, else 1. */
  stretch: number;
  /** Whether taps past the ends are left out and the rest rescaled. Otherwise they read the edge. */
  excludeOutside: boolean;
  /** Where an element of the axis is stored, if not at its own index. A tap on the `BORDER` loses its weight. */
  locate?: (index: number) => number;
}

/** Drops the taps that no output needs. */
function compact(table: AxisTable, counts: Int32Array): AxisTable {
  const taps = counts.reduce((most, count) => Math.max(most, count), 1);
  const indices = new Int32Array(counts.length * taps);
  const weights = new Float32Array(counts.length * taps);
  for (let output = 0; output < counts.length; output++) {
    const from = output * table.taps;
    const last = Math.max(0, counts[output] - 1);
    for (let tap = 0; tap < taps; tap++) {
      indices[output * taps + tap] = table.indices[from + Math.min(tap, last)];
      weights[output * taps + tap] = tap < counts[output] ? table.weights[from + tap] : 0;
    }
  }
  return { taps, indices, weights };
}

/** Centres a kernel on each position, where element `i` lies at `i`. A NaN position gets no weight at all. */
export function tabulate(positions: Float64Array, options: TableOptions): AxisTable {
  const { size, kernel, stretch, excludeOutside, locate } = options;
  const reach = kernel.radius * stretch;
  const taps = Math.ceil(2 * reach);
  checkResultLength(Math.max(1, positions.length) * taps);
  const indices = new Int32Array(positions.length * taps);
  const weights = new Float32Array(positions.length * taps);
  const counts = new Int32Array(positions.length);
  const sums = new Float64Array(taps);

  for (let output = 0; output < positions.length; output++) {
    // Farther out, every tap reads the edge all the same, and counting by ones would stop working.
    const position = Math.max(-reach - 1, Math.min(size + reach, positions[output]));
    if (Number.isNaN(position)) continue;
    const row = output * taps;
    let first = Math.floor(position - reach) + 1;
    let last = first + taps - 1;
    if (excludeOutside) {
      first = Math.max(first, 0);
      last = Math.min(last, size - 1);
    }
    while (first <= last && kernel.weight((first - position) / stretch) === 0) first++;
    while (first <= last && kernel.weight((last - position) / stretch) === 0) last--;

    let count = 0;
    let total = 0;
    for (let element = first; element <= last; element++) {
      const weight = kernel.weight((element - position) / stretch);
      total += weight;
      const clamped = addressIndex(element, size, 'clamp-to-edge');
      const index = locate ? locate(clamped) : clamped;
      if (index === BORDER) continue;
      // Taps that clamp to the same element become one.
      if (count === 0 || indices[row + count - 1] !== index) {
        indices[row + count] = index;
        sums[count++] = 0;
      }
      sums[count - 1] += weight;
    }
    for (let tap = 0; tap < count; tap++) weights[row + tap] = sums[tap] / total;
    counts[output] = count;
  }
  return compact({ taps, indices, weights }, counts);
}
