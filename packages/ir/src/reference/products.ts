// Convolution, pooling and matrix products. Sums are taken in float64.

import { sizeOf } from '@tensel/ops/internal';
import { lowestOf } from '../format.ts';
import type { ConvStep, MatmulStep, PoolStep, Window } from '../step.ts';
import type { View } from '../view.ts';
import { type Arrays, elementsOf, type Floats } from './arrays.ts';
import { runRows } from './rows.ts';

/** Visits the taps of one output pixel that lie inside the input, each with the index of its first channel. */
function forEachTap(
  input: View,
  window: Window,
  pixel: number,
  visit: (start: number, tapY: number, tapX: number) => void,
): void {
  const [, height, width, channels] = input.shape;
  const { size, stride, dilation, padding, outputSize } = window;
  const outputX = pixel % outputSize[1];
  const outputY = Math.floor(pixel / outputSize[1]) % outputSize[0];
  const image = Math.floor(pixel / sizeOf(outputSize));
  for (let tapY = 0; tapY < size[0]; tapY++) {
    const y = outputY * stride[0] + tapY * dilation[0] - padding[0];
    if (y < 0 || y >= height) continue;
    for (let tapX = 0; tapX < size[1]; tapX++) {
      const x = outputX * stride[1] + tapX * dilation[1] - padding[1];
      if (x >= 0 && x < width) visit(((image * height + y) * width + x) * channels, tapY, tapX);
    }
  }
}

/** Sums `length` products for one column. The first factor's elements are adjacent. */
type Dot = (column: number, aStart: number, bStart: number, bStep: number, length: number) => number;

function dotOf({ inputs }: ConvStep | MatmulStep, arrays: Arrays): Dot {
  const [a, b, aZeros, bZeros] = inputs.map(({ storage }) => arrays(storage) as Floats);
  const aZero = aZeros?.[inputs[2].offset] ?? 0;
  return (column, aStart, bStart, bStep, length) => {
    const bZero = bZeros?.[inputs[3].offset + column * inputs[3].strides[0]] ?? 0;
    let sum = 0;
    for (let index = 0; index < length; index++)
      sum += (a[aStart + index] - aZero) * (b[bStart + index * bStep] - bZero);
    return sum;
  };
}

export function runConv(step: ConvStep, arrays: Arrays): void {
  const [input, weights] = step.inputs;
  const dot = dotOf(step, arrays);
  const [columns, , , depth] = weights.shape;
  const [columnStep, yStep, xStep, depthStep] = weights.strides;
  const groupColumns = columns / step.groups;
  runRows(step, arrays, (pixel, sums) =>
    forEachTap(input, step.window, pixel, (start, tapY, tapX) => {
      const tap = weights.offset + tapY * yStep + tapX * xStep;
      for (let column = 0; column < columns; column++) {
        const group = Math.floor(column / groupColumns);
        sums[column] += dot(column, input.offset + start + group * depth, tap + column * columnStep, depthStep, depth);
      }
    }),
  );
}

export function runPool(step: PoolStep, arrays: Arrays): void {
  const x = elementsOf<Floats>(step.inputs[0], arrays);
  const lowest = lowestOf(step.inputs[0].storage.format);
  runRows(step, arrays, (pixel, results) => {
    if (step.operation === 'max') results.fill(lowest);
    forEachTap(step.inputs[0], step.window, pixel, (start) => {
      for (let channel = 0; channel < results.length; channel++) {
        const value = x[start + channel];
        if (step.operation === 'sum') results[channel] += value;
        else if (value > results[channel]) results[channel] = value;
      }
    });
  });
}

export function runMatmul(step: MatmulStep, arrays: Arrays): void {
  const [a, b] = step.inputs;
  const dot = dotOf(step, arrays);
  const [, innerBatches, height, depth] = a.shape;
  runRows(step, arrays, (row, sums) => {
    const batch = Math.floor(row / height);
    const [p, q] = [Math.floor(batch / innerBatches), batch % innerBatches];
    const leftStart = a.offset + p * a.strides[0] + q * a.strides[1] + (row % height) * a.strides[2];
    const rightStart = b.offset + p * b.strides[0] + q * b.strides[1];
    for (let column = 0; column < sums.length; column++) {
      sums[column] = dot(column, leftStart, rightStart + column * b.strides[3], b.strides[2], depth);
    }
  });
}
