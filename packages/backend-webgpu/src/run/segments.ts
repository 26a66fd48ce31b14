// Cuts a plan where it has to pass between the GPU and the CPU.
import {
  type Contents,
  type Plan,
  type PlannedStep,
  type Program,
  readsOf,
  release,
  retain,
  type Storage,
} from '@tensel/ir/internal';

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
    const read = [...new Set(storagesRead(steps))].filter((storage) => !storage.constant && !written.has(storage));
    const inputs = [...read, ...plan.inputs.filter((storage) => written.has(storage))];
    return { plan: { inputs, outputs: [...written].filter((storage) => neededLater.has(storage)), steps }, isOnCpu };
  });
}

/** Runs the segments in order. `programs` has one for each. */
export function joinPrograms(plan: Plan, segments: readonly Segment[], programs: readonly Program[]): Program {
  const readOnCpu = new Set(segments.flatMap((segment) => (segment.isOnCpu ? segment.plan.inputs : [])));
  return {
    async run(inputs, { signal, keep, timings }) {
      const contents = new Map(plan.inputs.map((storage, index) => [storage, inputs[index]]));
      const contentsOf = (storage: Storage): Contents => contents.get(storage) as Contents;
      const produced: Contents[] = [];
      try {
        for (const [index, { plan: part, isOnCpu }] of segments.entries()) {
          // What only the GPU writes and reads stays there.
          const isKept = (storage: Storage): boolean => {
            const place = plan.outputs.indexOf(storage);
            return place < 0 ? !isOnCpu && !readOnCpu.has(storage) : Boolean(keep?.[place]);
          };
          const partTimings: number[] = [];
          const options = { signal, keep: part.outputs.map(isKept), timings: timings && partTimings };
          const results = await programs[index].run(part.inputs.map(contentsOf), options);
          produced.push(...results);
          for (const [place, storage] of part.outputs.entries()) contents.set(storage, results[place]);
          if (!timings) continue;
          for (const [place, step] of part.steps.entries()) timings[plan.steps.indexOf(step)] = partTimings[place];
        }
        const outputs = plan.outputs.map(contentsOf);
        outputs.forEach(retain);
        return outputs;
      } finally {
        produced.forEach(release);
      }
    },
    dispose() {
      for (const program of programs) program.dispose();
    },
  };
}
