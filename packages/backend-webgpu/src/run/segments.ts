// Cuts a plan where it has to pass between the GPU and the CPU.
import {
  type Contents,
  type Plan,
  type PlannedStep,
  type ProgramOptions,
  readsOf,
  type Storage,
} from '@tensel/ir/internal';

/** A compiled plan, on either processor. */
export interface Runner {
  run(inputs: readonly Contents[], kept: readonly boolean[], options: ProgramOptions): Promise<Contents[]>;
  dispose(): void;
}

export interface Segment {
  readonly plan: Plan;
  readonly isOnCpu: boolean;
}

const storagesRead = (steps: readonly PlannedStep[]): Storage[] => steps.flatMap(readsOf).map(({ storage }) => storage);

export function splitPlan(plan: Plan, cpuSteps: ReadonlySet<PlannedStep>): Segment[] {
  // The steps that write one storage stay together, in the place of the last.
  const writers = new Map<Storage, PlannedStep[]>();
  for (const step of plan.steps) {
    const earlier = writers.get(step.output.storage) ?? [];
    writers.delete(step.output.storage);
    writers.set(step.output.storage, [...earlier, step]);
  }
  const runs: { steps: PlannedStep[]; isOnCpu: boolean }[] = [];
  for (const steps of writers.values()) {
    const isOnCpu = steps.some((step) => cpuSteps.has(step));
    const last = runs.at(-1);
    if (last?.isOnCpu === isOnCpu) last.steps.push(...steps);
    else runs.push({ steps, isOnCpu });
  }
  return runs.map(({ steps, isOnCpu }, index) => {
    const written = new Set(steps.map(({ output }) => output.storage));
    const neededLater = new Set([...plan.outputs, ...runs.slice(index + 1).flatMap((run) => storagesRead(run.steps))]);
    const inputs = [...new Set(storagesRead(steps))].filter((storage) => !storage.constant && !written.has(storage));
    return { plan: { inputs, outputs: [...written].filter((storage) => neededLater.has(storage)), steps }, isOnCpu };
  });
}

export function joinRunners(plan: Plan, segments: readonly Segment[], runners: readonly Runner[]): Runner {
  return {
    async run(inputs, kept, { signal, timings }) {
      const values = new Map(plan.inputs.map((storage, index) => [storage, inputs[index]]));
      const valuesOf = (storages: readonly Storage[]): Contents[] =>
        storages.map((storage) => values.get(storage) as Contents);
      for (const [index, { plan: part }] of segments.entries()) {
        const partKept = part.outputs.map((storage) => kept[plan.outputs.indexOf(storage)]);
        const partTimings: number[] = [];
        const results = await runners[index].run(valuesOf(part.inputs), partKept, {
          signal,
          timings: timings && partTimings,
        });
        for (const [place, storage] of part.outputs.entries()) values.set(storage, results[place]);
        if (timings)
          for (const [place, step] of part.steps.entries()) timings[plan.steps.indexOf(step)] = partTimings[place];
      }
      return valuesOf(plan.outputs);
    },
    dispose() {
      for (const runner of runners) runner.dispose();
    },
  };
}
