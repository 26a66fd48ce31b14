import { type EpilogueStep, resultTypeOf, type Storage, type View } from '@tensel/ir/internal';
import { operand } from '@tensel/ops/internal';
import { vectorOf, type Width } from '../wgsl/access.ts';
import { wgslType } from '../wgsl/expression.ts';
import { repeat } from '../wgsl/shader.ts';
import { isAligned, type Kernel } from './kernel.ts';

const isUniformInRow = (view: View): boolean => view.strides[1] === 0;

/** Whether a step's results can be stored four columns at a time. */
export function storesVectors({ output, epilogue }: EpilogueStep): boolean {
  return isAligned(output) && (epilogue?.operands ?? []).every((view) => isUniformInRow(view) || isAligned(view));
}

const typeIn = ({ type }: Pick<Storage, 'type'>, width: Width): string => vectorOf(wgslType(type), width);
const resultOf = (step: EpilogueStep): Pick<Storage, 'type'> => ({ type: resultTypeOf(step) });

function placeIn(kernel: Kernel, { offset, strides }: View): string {
  return `${kernel.int(offset)} + row * ${kernel.int(strides[0])} + column * ${kernel.int(strides[1])}`;
}

/** Declares `name(row, column, result)`, which puts `width` adjacent results through the epilogue. */
export function declareEpilogue(kernel: Kernel, step: EpilogueStep, width: Width, name: string): void {
  const { expression, operands } = step.epilogue ?? { expression: operand(0, resultTypeOf(step)), operands: [] };
  kernel.define(`${name}Lane`, [resultTypeOf(step), ...operands.map(({ storage }) => storage.type)], expression);
  const type = typeIn(expression, width);
  const loads = operands.map((view, index) => {
    const moved = isUniformInRow(view) ? 1 : width;
    return `let operand${index} = ${typeIn(view.storage, width)}(${kernel.reader(view.storage, moved)(placeIn(kernel, view))});`;
  });
  const values = ['result', ...operands.map((_, index) => `operand${index}`)];
  const lanes = repeat(
    width,
    (lane) => `${name}Lane(${values.map((value) => (width === 1 ? value : `${value}[${lane}]`))})`,
    ',',
  );
  kernel.declare(`fn ${name}(row: i32, column: i32, result: ${typeIn(resultOf(step), width)}) -> ${type} {
    ${loads.join('\n')}
    return ${type}(${lanes});
  }`);
}

/** Declares `name(row, column, result)`, which stores `width` adjacent results as they are. */
export function declareWrite(kernel: Kernel, { output }: EpilogueStep, width: Width, name: string): void {
  kernel.declare(`fn ${name}(row: i32, column: i32, result: ${typeIn(output.storage, width)}) {
    ${kernel.access(output.storage, width).write(placeIn(kernel, output), 'result')}
  }`);
}

/** Declares `store(row, column, result)`, which stores what the epilogue makes of `width` adjacent results. */
export function declareStore(kernel: Kernel, step: EpilogueStep, width: Width, name = 'store'): void {
  declareEpilogue(kernel, step, width, `${name}Epilogue`);
  declareWrite(kernel, step, width, `${name}Write`);
  kernel.declare(`fn ${name}(row: i32, column: i32, result: ${typeIn(resultOf(step), width)}) {
    ${name}Write(row, column, ${name}Epilogue(row, column, result));
  }`);
}
