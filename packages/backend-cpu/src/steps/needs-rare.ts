import { type AnyStep, type ConvStep, type GatherStep, isOnBytes, takesEpilogue } from '@tensel/ir/internal';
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

/** Whether a product reads the table that it looks up. */
function mayBeTied({ inputs: [{ storage }] }: GatherStep, steps: readonly AnyStep[]): boolean {
  const { constant } = storage;
  return !!constant && steps.some(({ kind, inputs }) => kind === 'matmul' && inputs[1].storage.constant === constant);
}

function stepNeedsRare(step: AnyStep, steps: readonly AnyStep[], target: Target): boolean {
  if (step.kind === 'repeat') return needsRare(step.body, target);
  if (step.kind === 'gather' && mayBeTied(step, steps)) return true;
  if (step.kind === 'append' || step.kind === 'scatter' || step.kind === 'topK' || step.kind === 'forest') return true;
  if (step.kind === 'attention') return goesByQuery(step, target);
  if (step.kind === 'map') return callsRare(step.expression);
  if (step.inputs.some(({ storage }) => storage.constant?.quantization)) return true;
  if (!takesEpilogue(step)) return false;
  return isOnBytes(step) || callsRare(step.epilogue?.expression) || (step.kind === 'conv' && hasFewChannels(step));
}

export function needsRare(steps: readonly AnyStep[], target: Target): boolean {
  return steps.some((step) => stepNeedsRare(step, steps, target));
}
