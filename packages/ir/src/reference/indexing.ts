// The steps that pick elements by index.
import { invalidInput } from '@tensel/ops/internal';
import type { GatherStep, ResampleStep, ScatterStep } from '../step.ts';
import { type Arrays, elementsOf, type Floats } from './arrays.ts';
import { combiner } from './reductions.ts';

/** Lowering puts this in the place of an index that it has found out of range, so that the step fails. */
export const BAD_INDEX = 2 ** 31 - 1;

export function indexOutOfRange(index: number, size: number): never {
  if (index === BAD_INDEX) invalidInput('an index is out of range');
  invalidInput(`index ${index} is out of range for an axis of size ${size}`);
}

function resolveIndex(index: number, size: number): number {
  if (index < -size || index >= size) indexOutOfRange(index, size);
  return index < 0 ? index + size : index;
}

export function runGather(step: GatherStep, arrays: Arrays): void {
  const [outer, size, inner] = step.inputs[0].shape;
  const input = elementsOf(step.inputs[0], arrays);
  const indices = elementsOf<Int32Array>(step.inputs[1], arrays);
  const output = elementsOf(step.output, arrays);
  let next = 0;
  for (let block = 0; block < outer; block++) {
    for (const index of indices) {
      const start = (block * size + resolveIndex(index, size)) * inner;
      for (let lane = 0; lane < inner; lane++) output[next++] = input[start + lane];
    }
  }
}

export function runScatter(step: ScatterStep, arrays: Arrays): void {
  const [size, inner] = step.output.shape;
  const updates = elementsOf(step.inputs[1], arrays);
  const output = elementsOf(step.output, arrays);
  const combine = step.operation === 'replace' ? undefined : combiner(step.operation, step.output.storage.type);
  let next = 0;
  for (const index of elementsOf<Int32Array>(step.inputs[0], arrays)) {
    const start = resolveIndex(index, size) * inner;
    for (let place = start; place < start + inner; place++, next++) {
      output[place] = combine ? combine(output[place], updates[next]) : updates[next];
    }
  }
}

export function runResample(step: ResampleStep, arrays: Arrays): void {
  const [outer, size, inner] = step.inputs[0].shape;
  const [count, taps] = step.inputs[1].shape;
  const [input, indices, weights] = step.inputs.map((view) => elementsOf<Floats>(view, arrays));
  const output = elementsOf<Floats>(step.output, arrays);
  let next = 0;
  for (let block = 0; block < outer; block++) {
    for (let place = 0; place < count; place++) {
      for (let lane = 0; lane < inner; lane++) {
        let sum = 0;
        for (let tap = place * taps; tap < (place + 1) * taps; tap++) {
          sum += weights[tap] * input[(block * size + indices[tap]) * inner + lane];
        }
        output[next++] = sum;
      }
    }
  }
}
