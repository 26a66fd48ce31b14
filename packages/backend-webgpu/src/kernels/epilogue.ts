import type { EpilogueStep, View } from '@tensel/ir/internal';
import { operand } from '@tensel/ops/internal';
import { vectorOf, type Width } from '../wgsl/access.ts';
import { repeat } from '../wgsl/shader.ts';
import { isAligned, type Kernel } from './kernel.ts';

const isUniformInRow = (view: View): boolean => view.strides[1] === 0;

/** Whether a step's results can be stored four columns at a time. */
export function storesVectors({ output, epilogue }: EpilogueStep): boolean {
  return isAligned(output) && (epilogue?.operands ?? []).every((view) => isUniformInRow(view) || isAligned(view));
}

/** Declares `store(row, column, result)`, which puts `width` adjacent results through the epilogue. */
export function declareStore(kernel: Kernel, { output, epilogue }: EpilogueStep, width: Width): void {
  const { expression, operands } = epilogue ?? { expression: operand(0, 'f32'), operands: [] };
  kernel.define('epilogue', ['f32', ...operands.map(({ storage }) => storage.type)], expression);
  const type = vectorOf('f32', width);
  const place = ({ offset, strides }: View): string =>
    `${kernel.int(offset)} + row * ${kernel.int(strides[0])} + column * ${kernel.int(strides[1])}`;

  const loads = operands.map((view, index) => {
    const moved = isUniformInRow(view) ? 1 : width;
    return `let operand${index} = ${type}(${kernel.reader(view.storage, moved)(place(view))});`;
  });
  const names = ['result', ...operands.map((_, index) => `operand${index}`)];
  const lanes = repeat(
    width,
    (lane) => `epilogue(${names.map((name) => (width === 1 ? name : `${name}[${lane}]`))})`,
    ',',
  );
  kernel.declare(`fn store(row: i32, column: i32, result: ${type}) {
    ${loads.join('\n')}
    ${kernel.access(output.storage, width).write(place(output), `${type}(${lanes})`)}
  }`);
}
