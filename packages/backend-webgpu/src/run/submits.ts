// Windows resets a GPU that spends about two seconds on one submit, so long work is cut into several.
import { flopsOf, type Plan, type Step, trafficOf } from '@tensel/ir/internal';
import { indicesTo } from '@tensel/ops/internal';
import type { StepDispatch } from '../kernels/kernel.ts';
import { MAX_GROUPS_ACROSS } from '../wgsl/shader.ts';
import type { LoweredStep } from './lower.ts';

/** With an estimate of its work, in arithmetic operations. */
export type Weighed<Item = object> = Item & { readonly work: number };

/** Half a second of a laptop's integrated GPU at 100 GFLOP/s. The largest GPUs still take a millisecond. */
const MOST_WORK = 5e10;
const WORK_PER_BYTE = 10;
/** A tree's branch is three loads from anywhere. */
const WORK_PER_VISIT = 100;

function workOf(step: Step): number {
  return flopsOf(step) * (step.kind === 'forest' ? WORK_PER_VISIT : 1) + WORK_PER_BYTE * trafficOf(step);
}

/** Groups do not wait for each other, so any of them can go into a dispatch of their own. */
function slicesOf(dispatch: StepDispatch, work: number): Weighed<StepDispatch>[] {
  if (work <= MOST_WORK) return [{ ...dispatch, work }];
  const groups = dispatch.grid[0] * dispatch.grid[1];
  const length = Math.min(MAX_GROUPS_ACROSS, Math.ceil(groups / Math.ceil(work / MOST_WORK)));
  return indicesTo(Math.ceil(groups / length)).map((slice) => {
    const count = Math.min(length, groups - slice * length);
    const parameters = dispatch.parameters.with(-1, slice * length);
    return { ...dispatch, parameters, grid: [count, 1], work: (work * count) / groups };
  });
}

/** For each step its dispatches, which share its work evenly. The last step of a bundle has the work of all. */
export function weighDispatches(plan: Plan, steps: readonly LoweredStep[]): Weighed<StepDispatch>[][] {
  let work = 0;
  return steps.map(({ dispatches }, index) => {
    work += workOf(plan.steps[index]);
    const slices = dispatches.flatMap((dispatch) => slicesOf(dispatch, work / dispatches.length));
    if (dispatches.length > 0) work = 0;
    return slices;
  });
}

/** The items in their order, in at least one list. Each list is little enough for one submit. */
export function inSubmits<Item extends Weighed>(items: readonly Item[], mostItems = Infinity): Item[][] {
  const submits: Item[][] = [[]];
  let work = 0;
  for (const item of items) {
    const { length } = submits[submits.length - 1];
    if (length > 0 && (work + item.work > MOST_WORK || length === mostItems)) {
      submits.push([]);
      work = 0;
    }
    submits[submits.length - 1].push(item);
    work += item.work;
  }
  return submits;
}
