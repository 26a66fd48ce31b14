import { type Expression, flatten } from '../expression/expression.ts';
import { scalarFunction } from '../expression/instructions.ts';
import type { Scalar } from '../scalar.ts';
import { sizeOf } from '../shape.ts';
import type { MapStep } from '../step.ts';
import { coalesce } from '../view.ts';
import type { Arrays } from './arrays.ts';

/** An expression as a function of its operands' values. */
export function evaluator(expression: Expression): (operands: readonly Scalar[]) => Scalar {
  if (expression.kind === 'operand') return (operands) => operands[expression.index];
  const values: Scalar[] = [];
  const parts = flatten(expression).nodes.map(({ node, args }): ((operands: readonly Scalar[]) => Scalar) => {
    if (node.kind === 'operand') return (operands) => operands[node.index];
    if (node.kind === 'literal') return () => node.value;
    const apply = scalarFunction(node.instruction, node.args[node.args.length - 1].type, node.type);
    const [a, b = a, c = a] = args;
    return () => apply(values[a], values[b], values[c]);
  });
  return (operands) => {
    for (let place = 0; place < parts.length; place++) values[place] = parts[place](operands);
    return values[parts.length - 1];
  };
}

export function runMap({ inputs, output, expression }: MapStep, arrays: Arrays): void {
  const views = coalesce([...inputs, output]);
  const data = views.map((view) => arrays(view.storage));
  const { shape } = views[0];
  const width = shape.at(-1) ?? 1;
  const steps = views.map((view) => view.strides.at(-1) ?? 0);
  const evaluate = evaluator(expression);
  const operands: Scalar[] = [];
  const starts: number[] = [];
  const last = inputs.length;
  const rows = sizeOf(shape) / width;
  for (let row = 0; row < rows; row++) {
    for (let index = 0; index <= last; index++) {
      starts[index] = views[index].offset;
      for (let axis = shape.length - 2, rest = row; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
        starts[index] += (rest % shape[axis]) * views[index].strides[axis];
      }
    }
    for (let column = 0; column < width; column++) {
      for (let index = 0; index < last; index++) operands[index] = data[index][starts[index] + column * steps[index]];
      data[last][starts[last] + column * steps[last]] = evaluate(operands);
    }
  }
}
