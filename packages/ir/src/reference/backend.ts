import type { TensorData } from '@tensel/ops/internal';
import type { Backend, ProgramOptions } from '../backend.ts';
import { type Contents, readContents } from '../buffer.ts';
import { formats } from '../format.ts';
import { blame } from '../origin.ts';
import { lastUses, type Plan } from '../plan.ts';
import { checkMemory, type MemoryOptions, memoryLimitOf } from '../runtime/memory.ts';
import { isPauseDue, pause } from '../runtime/pause.ts';
import { readsOf } from '../step.ts';
import { byteLengthOf, type Storage } from '../storage.ts';
import { piecesOf } from './pieces.ts';
import { runStep } from './run-step.ts';

/** Runs a plan with no bound on its memory. Its outputs are arrays, which are this backend's own memory. */
export async function runPlan(
  plan: Plan,
  inputs: readonly Contents[],
  { signal, timings }: ProgramOptions,
): Promise<TensorData[]> {
  const uses = lastUses(plan);
  const given = await Promise.all(inputs.map((input) => readContents(input, signal)));
  const live = new Map(plan.inputs.map((storage, index) => [storage, given[index]]));
  const arrayOf = (storage: Storage): TensorData => {
    const array = live.get(storage) ?? storage.constant?.read() ?? new formats[storage.format].array(storage.length);
    live.set(storage, array);
    return array;
  };
  for (const [index, step] of plan.steps.entries()) {
    let milliseconds = 0;
    for (const piece of piecesOf(step)) {
      if (isPauseDue()) await pause(signal);
      const start = performance.now();
      try {
        runStep(piece, arrayOf);
      } catch (error) {
        throw blame(step.origins[0], error);
      }
      milliseconds += performance.now() - start;
    }
    timings?.push(milliseconds);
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
    const bytes = uses.delete(storage) ? byteLengthOf(storage) : 0;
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
