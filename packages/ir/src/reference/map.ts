import { evaluate } from '@tensel/ops/internal';
import type { MapStep } from '../step.ts';
import { coalesce } from '../view.ts';
import type { Arrays } from './arrays.ts';

export function runMap({ inputs, output, expression }: MapStep, arrays: Arrays): void {
  const views = coalesce([output, ...inputs]);
  const [result, ...operands] = views.map(({ storage, strides, offset }) => ({
    data: arrays(storage),
    strides,
    offset,
  }));
  evaluate(expression, views[0].shape, operands, result);
}
