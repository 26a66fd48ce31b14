import type { AppendStep } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Kernel, StepDispatch } from './kernel.ts';

/** A thread moves one element. */
export function appendKernel(kernel: Kernel, { inputs: [tokens, places], output }: AppendStep): StepDispatch[] {
  const [, heads, count, size] = tokens.shape;
  const capacity = output.shape[2];
  const axes = ['sequence', 'head', 'token', 'feature'];
  const source = axes.map((axis, index) => ` + ${axis} * ${kernel.int(tokens.strides[index])}`).join('');
  const value = kernel.reader(tokens.storage)(`${kernel.int(tokens.offset)}${source}`);
  const start = kernel.reader(places.storage)(
    `${kernel.int(places.offset)} + sequence * ${kernel.int(places.strides[0])}`,
  );
  const target = `${kernel.int(output.offset)} + ((sequence * heads + head) * capacity + start + token) * size + feature`;
  // After a failure, places that the plan computes may be wrong, and the CPU could not undo what was written there.
  const isGiven = places.storage.constant !== undefined || kernel.context.inputs.has(places.storage);
  const body = `
    ${isGiven ? '' : `if (${kernel.hasFailed()}) { return; }`}
    ${kernel.ints({ heads, capacity, size })}
    ${kernel.unravel('thread', { feature: size, token: count, head: heads }, 'sequence')}
    let start = ${start};
    if (start >= -token && start < capacity - token) { ${kernel.access(output.storage).write(target, value)} }`;
  return sizeOf(tokens.shape) > 0 ? [kernel.forEach(sizeOf(tokens.shape), body)] : [];
}
