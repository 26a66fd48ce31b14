import { type AnyStep, type ConvStep, isOnBytes, takesEpilogue } from '@tensel/ir/internal';
import { type Expression, flatten } from '@tensel/ops/internal';
import type { Target } from '../vector/target.ts';
import { goesByQuery } from './attention.ts';

export type RareSteps = typeof import('./rare.ts');

const RARE_INSTRUCTIONS: readonly string[] = ['pow', 'sin', 'cos'] satisfies (keyof RareSteps['routines'])[];

function callsRare(expression: Expression | undefined): boolean {
  const nodes = expression ? flatten(expression).nodes : [];
  return nodes.some(({ node }) => node.kind === 'call' && RARE_INSTRUCTIONS.includes(node.instruction));
}

/** Whether it has one channel, or groups of more than one. */
function hasFewChannels({ groups, inputs: [input, weights] }: ConvStep): boolean {
  return groups > 1 ? weights.shape[3] > 1 : input.shape[3] === 1;
}

export function needsRare(step: AnyStep, target: Target): boolean {
  if (step.kind === 'repeat') return step.body.some((inner) => needsRare(inner, target));
  if (step.kind === 'append' || step.kind === 'scatter' || step.kind === 'topK' || step.kind === 'forest') return true;
  if (step.kind === 'attention') return goesByQuery(step, target);
  if (step.kind === 'map') return callsRare(step.expression);
  if (step.inputs.some(({ storage }) => storage.constant?.quantization)) return true;
  if (!takesEpilogue(step)) return false;
  return isOnBytes(step) || callsRare(step.epilogue?.expression) || (step.kind === 'conv' && hasFewChannels(step));
}
