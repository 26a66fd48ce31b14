// Appends to caches. One dispatch takes several, with the element-wise work around them, such as RoPE.
import type { AppendStep, MapStep } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Kernel, StepDispatch } from './kernel.ts';
import { declareElement } from './map.ts';

/** A map has a dense output. */
export interface AppendPart {
  readonly step: AppendStep | MapStep;
  /** The map that fills the whole storage of an append's tokens, in order. It is computed in their place. */
  readonly producer?: MapStep;
}

function appendCode(
  kernel: Kernel,
  { inputs: [tokens, places], output }: AppendStep,
  read: (place: string) => string,
): string {
  const [, heads, count, size] = tokens.shape;
  const capacity = output.shape[2];
  const axes = ['sequence', 'head', 'token', 'feature'];
  const source = axes.map((axis, index) => ` + ${axis} * ${kernel.int(tokens.strides[index])}`).join('');
  const start = kernel.reader(places.storage)(
    `${kernel.int(places.offset)} + sequence * ${kernel.int(places.strides[0])}`,
  );
  const target = `${kernel.int(output.offset)} + ((sequence * heads + head) * capacity + start + token) * size + feature`;
  // After a failure, places that the plan computes may be wrong, and the CPU could not undo what was written there.
  const isGiven = places.storage.constant !== undefined || kernel.context.inputs.has(places.storage);
  return `
    ${isGiven ? '' : `if (${kernel.hasFailed()}) { return; }`}
    ${kernel.ints({ heads, capacity, size })}
    ${kernel.unravel('element', { feature: size, token: count, head: heads }, 'sequence')}
    let start = ${start};
    let value = ${read(`${kernel.int(tokens.offset)}${source}`)};
    if (start >= -token && start < capacity - token) { ${kernel.access(output.storage).write(target, 'value')} }`;
}

function partCode(kernel: Kernel, { step, producer }: AppendPart, name: string): string {
  if (step.kind === 'map') {
    declareElement(kernel, step, name);
    return kernel.access(step.output.storage).write(`${kernel.int(step.output.offset)} + element`, `${name}(element)`);
  }
  if (!producer) return appendCode(kernel, step, kernel.reader(step.inputs[0].storage));
  declareElement(kernel, producer, name);
  return appendCode(kernel, step, (place) => `${name}(${place})`);
}

/** A thread takes one element of one part. No part reads what another writes. */
export function appendKernel(kernel: Kernel, parts: readonly AppendPart[]): StepDispatch[] {
  let threads = 0;
  const pieces = parts.map((part, index) => {
    const { step } = part;
    const [first, count] = [threads, sizeOf((step.kind === 'map' ? step.output : step.inputs[0]).shape)];
    threads += count;
    return `{
      let element = thread - ${kernel.int(first)};
      if (element >= 0 && element < ${kernel.int(count)}) { ${partCode(kernel, part, `part${index}`)} }
    }`;
  });
  return threads > 0 ? [kernel.forEach(threads, pieces.join('\n'))] : [];
}
