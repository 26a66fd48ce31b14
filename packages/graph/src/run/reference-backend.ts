import { bytesOf, readsOf, runStep, type Storage, type WideArray, wideArrayTypes } from '@tensel/ops/internal';
import type { Backend, ProgramOptions } from '../backend.ts';
import { blame } from '../plan/lower-node.ts';
import { checkMemory, type MemoryOptions, memoryLimitOf } from '../plan/memory.ts';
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

/** The most bytes that `runPlan` holds at once. */
function peakBytes(plan: Plan): number {
  const uses = lastUses(plan);
  const freedAfter = new Float64Array(plan.steps.length + 1);
  let [held, peak] = [0, 0];
  plan.steps.forEach(({ output: { storage } }, index) => {
    const last = uses.get(storage) ?? index;
    const bytes = uses.delete(storage) ? storage.length * bytesOf(storage.type) : 0;
    freedAfter[last] += bytes;
    peak = Math.max(peak, held + bytes);
    held += bytes - freedAfter[index];
  });
  return peak;
}

/** Runs plans in plain JavaScript. */
export function createReferenceBackend(options: MemoryOptions = {}): Backend {
  const memoryLimit = memoryLimitOf(options);
  return {
    name: 'reference',
    async compile(plan: Plan) {
      checkMemory(peakBytes(plan), memoryLimit);
      return { run: (inputs, options) => runPlan(plan, inputs, options), dispose: () => {} };
    },
    dispose: async () => {},
  };
}
