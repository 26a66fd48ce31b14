import { type AnyStep, isPauseDue, lastUses, type Note, type Plan, pause, type Storage } from '@tensel/ir/internal';
import { needsRare } from './steps/needs-rare.ts';
import type { Schedule } from './steps/schedule.ts';
import { scheduleStep } from './steps/step.ts';

export interface Timeline {
  /** For each step, the number of tasks up to its end. */
  readonly stepEnds: readonly number[];
  /** The indices of the steps that the reference runs, on the caller's thread. */
  readonly plainSteps: readonly number[];
}

/** Schedules all steps, giving each storage a place for just as long as it is needed. */
export async function schedulePlan(
  schedule: Schedule,
  plan: Plan<AnyStep>,
  note: (note: Note) => void,
  signal?: AbortSignal,
): Promise<Timeline> {
  const rare = needsRare(plan.steps, schedule.target) ? await import('./steps/rare.ts') : undefined;
  schedule.routines = rare?.routines;
  const ending: Storage[][] = plan.steps.map(() => []);
  lastUses(plan).forEach((index, storage) => {
    ending[index]?.push(storage);
  });
  const stepEnds: number[] = [];
  const plainSteps: number[] = [];
  for (let index = 0; index < plan.steps.length; index++) {
    const step = plan.steps[index];
    if (isPauseDue()) await pause(signal);
    schedule.place(step.output.storage);
    if (!schedule.withFallback(() => scheduleStep(schedule, plan.steps, step, index, rare))) {
      plainSteps.push(index);
      const message = `${step.kind} in float64 has no kernel and runs in plain JavaScript`;
      note({ code: 'float64', message, node: step.origins[0].name });
    }
    schedule.endStep();
    ending[index].forEach(schedule.vacate, schedule);
    stepEnds.push(schedule.taskCount);
  }
  return { stepEnds, plainSteps };
}
