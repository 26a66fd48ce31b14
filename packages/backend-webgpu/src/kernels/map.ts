import { coalesce, isDense, isNarrow, type MapStep, memoryOrder, permute, type View } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { wgslType } from '../wgsl/expression.ts';
import type { Kernel, StepDispatch } from './kernel.ts';

/** Fewer axes are padded to this many, so that they all share a pipeline. */
const LEAST_RANK = 4;
const ELEMENTS_PER_THREAD = 4;

function innermostFirst(values: readonly number[], filler: number): number[] {
  return Array.from({ length: Math.max(LEAST_RANK, values.length) }, (_, axis) => values.at(-1 - axis) ?? filler);
}

/** Statements that split `index` into `at0`, `at1` and so on, for axes of these sizes. */
function coordinatesCode(kernel: Kernel, index: string, sizes: readonly number[]): string {
  const named = sizes.slice(0, -1).map((size, axis) => [`at${axis}`, size]);
  return kernel.unravel(index, Object.fromEntries(named), `at${sizes.length - 1}`);
}

/** Code for where a view's row at those coordinates starts, and for the step along it. */
function rowCode(kernel: Kernel, view: View): { start: string; step: string } {
  const [step, ...strides] = innermostFirst(view.strides, 0);
  const offsets = strides.map((stride, axis) => ` + at${axis + 1} * ${kernel.int(stride)}`);
  return { start: `${kernel.int(view.offset)}${offsets.join('')}`, step: kernel.int(step) };
}

const placeOf = (view: number): string => `start${view} + along * step${view}`;

/** Declares `name(index)`, which computes the element of that index in row-major order. */
export function declareElement(kernel: Kernel, step: MapStep, name: string): void {
  const [output, ...inputs] = coalesce([step.output, ...step.inputs]);
  const loads = inputs.map((view) => {
    const row = rowCode(kernel, view);
    return kernel.reader(view.storage)(`${row.start} + at0 * ${row.step}`);
  });
  declareEvaluate(kernel, step, `${name}Of`);
  kernel.declare(`fn ${name}(index: i32) -> ${wgslType(output.storage.type)} {
    ${coordinatesCode(kernel, 'index', innermostFirst(output.shape, 1))}
    return ${name}Of(${loads});
  }`);
}

function valueCode(kernel: Kernel, { inputs }: MapStep): string {
  return `evaluate(${inputs.map(({ storage }, index) => kernel.reader(storage)(placeOf(index)))})`;
}

function declareEvaluate(kernel: Kernel, { inputs, expression }: MapStep, name = 'evaluate'): void {
  const types = inputs.map(({ storage }) => storage.type);
  kernel.define(name, types, expression);
}

/** A thread takes a few elements of the last axis, spaced so that neighbouring threads touch neighbouring elements. */
function mapElements(kernel: Kernel, step: MapStep): StepDispatch {
  const views = coalesce([...step.inputs, step.output]);
  const [length, ...outer] = innermostFirst(views[0].shape, 1);
  const spacing = Math.ceil(length / ELEMENTS_PER_THREAD);
  const starts = views
    .map((view) => rowCode(kernel, view))
    .map((row, index) => `let start${index} = ${row.start}; let step${index} = ${row.step};`);
  const value = valueCode(kernel, step);
  const { write } = kernel.access(step.output.storage);
  declareEvaluate(kernel, step);
  const body = `
    ${kernel.ints({ length, spacing })}
    ${coordinatesCode(kernel, 'thread', [spacing, ...outer])}
    ${starts.join('\n')}
    for (var iteration = 0; iteration < ${ELEMENTS_PER_THREAD}; iteration++) {
      let along = at0 + iteration * spacing;
      if (along < length) { ${write(placeOf(step.inputs.length), value)} }
    }`;
  return kernel.forEach(spacing * sizeOf(outer), body);
}

/** A thread takes the elements of one word of a dense output. It finds its rows at the start, and again where they end. */
function mapWords(kernel: Kernel, step: MapStep): StepDispatch {
  const [output, ...inputs] = coalesce([step.output, ...step.inputs]);
  const sizes = innermostFirst(output.shape, 1);
  const rows = inputs.map((view) => rowCode(kernel, view));
  declareEvaluate(kernel, step);
  const prologue = `
    ${kernel.ints({ length: sizes[0] })}
    var along = length;
    ${rows.map((row, index) => `var start${index} = 0; let step${index} = ${row.step};`).join('\n')}`;
  const advance = (element: string): string => `
    along++;
    if (along >= length) {
      ${coordinatesCode(kernel, element, sizes)}
      along = at0;
      ${rows.map((row, index) => `start${index} = ${row.start};`).join('\n')}
    }`;
  return kernel.fill(output, (element) => ({ statements: advance(element), value: valueCode(kernel, step) }), prologue);
}

export function mapKernel(kernel: Kernel, step: MapStep): StepDispatch[] {
  if (!isNarrow(step.output.storage.format)) return [mapElements(kernel, step)];
  const order = memoryOrder(step.output);
  const [output, ...inputs] = [step.output, ...step.inputs].map((view) => permute(view, order));
  return [(isDense(output) ? mapWords : mapElements)(kernel, { ...step, inputs, output })];
}
