// Builds a plan's pipelines, buffers and bind groups.
import { isPauseDue, type Plan, pause, type Storage, untilAborted } from '@tensel/ir/internal';
import { guarded } from '../device.ts';
import { type Launch, pipelineFor } from '../pipelines.ts';
import { updatedBy } from '../storages.ts';
import { type Bindings, bindPlan } from './bindings.ts';
import type { LoweredPlan } from './lower.ts';
import { assignBuffers } from './memory.ts';
import type { Lease } from './shared-buffers.ts';
import { type Weighed, weighDispatches } from './submits.ts';

export interface CompiledPlan extends Omit<Bindings, 'launches'> {
  readonly plan: Plan;
  /** Holds the buffers. */
  readonly lease: Lease;
  readonly buffers: ReadonlyMap<Storage, GPUBuffer>;
  readonly steps: readonly (readonly Weighed<Launch<Storage>>[])[];
  /** The status word, if any step can fail. */
  readonly watched: readonly Storage[];
  /** The inputs that are outputs too. They have no buffers of their own. */
  readonly updated: ReadonlySet<Storage>;
}

/** Runs work on the device to its end, and lets the event loop run between its slices. */
async function runInSlices<Result>(
  device: GPUDevice,
  work: Generator<void, Result>,
  signal?: AbortSignal,
): Promise<Result> {
  const verdicts: Promise<void>[] = [];
  let progress: IteratorResult<void, Result> | undefined;
  const runSlice = (): void => {
    do progress = work.next();
    while (!progress.done && !isPauseDue());
  };
  for (;;) {
    // In a browser the GPU's verdict takes a round trip, so the next slice does not wait for it.
    const verdict = guarded(device, runSlice);
    verdict.catch(() => {});
    verdicts.push(verdict);
    if (progress?.done) break;
    await pause(signal);
  }
  await untilAborted(Promise.all(verdicts), signal);
  return progress.value;
}

/** No step of the plan may have been refused. One at a time among the plans that share buffers. */
export async function compilePlan(
  lease: Lease,
  { plan, steps, status }: LoweredPlan,
  signal?: AbortSignal,
): Promise<CompiledPlan> {
  const { device } = lease;
  const weighed = weighDispatches(plan, steps);
  const dispatches = weighed.flat();
  const watched = dispatches.some(({ resources }) => resources.includes(status)) ? [status] : [];
  const updated = updatedBy(plan);
  const needs = {
    dispatches,
    first: [...plan.inputs, ...watched],
    last: [...plan.outputs, ...watched],
    brought: updated,
  };
  // The pipelines compile on other threads while this one packs the weights.
  const compiling = guarded(device, () => Promise.all(dispatches.map(({ code }) => pipelineFor(device, code))));
  compiling.catch(() => {});
  try {
    const buffers = await runInSlices(device, assignBuffers(lease, needs), signal);
    const pipelines = await untilAborted(compiling, signal);
    const binding = guarded(device, () => bindPlan(lease, dispatches, pipelines, buffers));
    const { launches, parameters, words } = await untilAborted(binding, signal);
    const launchesByStep = weighed.map((own) =>
      launches.splice(0, own.length).map((launch, index) => ({ ...launch, work: own[index].work })),
    );
    return { plan, lease, buffers, parameters, words, watched, updated, steps: launchesByStep };
  } catch (error) {
    lease.end();
    throw error;
  }
}
