import { readsOf, runStep, type Storage, type WideArray, wideArrayTypes } from '@tensel/ops/internal';
import type { Backend, ProgramOptions } from '../backend.ts';
import { blame } from '../plan/lower-node.ts';
import { lastUses, type Plan } from '../plan/plan.ts';
import { isPauseDue, pause } from './pause.ts';

async function runPlan(
  plan: Plan,
  inputs: readonly WideArray[],
  { signal, timings }: ProgramOptions,
): Promise<WideArray[]> {
  const uses = lastUses(plan);
  const live = new Map(plan.inputs.map((storage, index) => [storage, inputs[index]]));
  const arrayOf = (storage: Storage): WideArray => {
    const array = storage.data ?? live.get(storage) ?? new wideArrayTypes[storage.type](storage.length);
    live.set(storage, array);
    return array;
  };
  for (const [index, step] of plan.steps.entries()) {
    if (isPauseDue()) await pause(signal);
    const start = performance.now();
    try {
      runStep(step, arrayOf);
    } catch (error) {
      throw blame(step.origins[0], error);
    }
    timings?.push(performance.now() - start);
    for (const { storage } of readsOf(step)) if (uses.get(storage) === index) live.delete(storage);
  }
  return plan.outputs.map(arrayOf);
}

/** Runs plans in plain JavaScript. */
export function createReferenceBackend(): Backend {
  return {
    name: 'reference',
    compile: async (plan) => ({ run: (inputs, options) => runPlan(plan, inputs, options), dispose: () => {} }),
    dispose: async () => {},
  };
}
