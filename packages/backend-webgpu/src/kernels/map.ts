import { coalesce, type MapStep } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Kernel, StepDispatch } from './kernel.ts';

/** Fewer axes are padded to this many, so that they all share a pipeline. */
const LEAST_RANK = 4;
const ELEMENTS_PER_THREAD = 4;

/** A thread takes a few elements of the last axis, spaced so that neighbouring threads touch neighbouring elements. */
export function mapKernel(kernel: Kernel, { inputs, output, expression }: MapStep): StepDispatch[] {
  const views = coalesce([...inputs, output]);
  const rank = Math.max(LEAST_RANK, views[0].shape.length);
  const innermostFirst = (values: readonly number[], filler: number): number[] =>
    Array.from({ length: rank }, (_, axis) => values.at(-1 - axis) ?? filler);
  const [length, ...outer] = innermostFirst(views[0].shape, 1);
  const spacing = Math.ceil(length / ELEMENTS_PER_THREAD);
  const sizes = [spacing, ...outer.slice(0, -1)].map((size, axis) => [`at${axis}`, size]);

  const starts = views.map((view, index) => {
    const [step, ...strides] = innermostFirst(view.strides, 0);
    const offsets = strides.map((stride, axis) => ` + at${axis + 1} * ${kernel.int(stride)}`);
    return `let start${index} = ${kernel.int(view.offset)}${offsets.join('')}; let step${index} = ${kernel.int(step)};`;
  });
  const place = (index: number): string => `start${index} + along * step${index}`;
  const operands = inputs.map(({ storage }, index) => kernel.reader(storage)(place(index)));
  const { write } = kernel.access(output.storage);
  const types = inputs.map(({ storage }) => storage.type);
  kernel.define('evaluate', types, expression);

  const body = `
    ${kernel.ints({ length, spacing })}
    ${kernel.unravel('thread', Object.fromEntries(sizes), `at${rank - 1}`)}
    ${starts.join('\n')}
    for (var turn = 0; turn < ${ELEMENTS_PER_THREAD}; turn++) {
      let along = at0 + turn * spacing;
      if (along < length) { ${write(place(inputs.length), `evaluate(${operands})`)} }
    }`;
  return [kernel.forEach(spacing * sizeOf(outer), body)];
}
