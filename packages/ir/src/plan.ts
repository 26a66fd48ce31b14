import type { Origin } from './origin.ts';
import { readsOf, type Step } from './step.ts';
import type { Storage } from './storage.ts';
import type { View } from './view.ts';

export type PlannedStep = Step & { readonly origins: readonly Origin[] };

/** Runs its body `count` times. Only a backend that `repeats` is given one. */
export interface RepeatStep {
  readonly kind: 'repeat';
  /** What the body reads and does not write. */
  readonly inputs: readonly View[];
  /** The one storage that the body writes for later steps. It may read what an earlier step or iteration has put there. */
  readonly output: View;
  /** The first iteration: products and element-wise work, in float32. */
  readonly body: readonly PlannedStep[];
  readonly count: number;
  /** By how many elements the body's views of these storages move from one iteration to the next. */
  readonly advances: ReadonlyMap<Storage, number>;
  readonly origins: readonly Origin[];
}

export type AnyStep = PlannedStep | RepeatStep;

/**
 * Straight-line work for one set of shapes. A storage is an input, a constant, or written by steps;
 * all its writers come before its readers. Outputs are distinct and written by steps. Nothing in a plan ever changes.
 * Only `append` writes to an input. That storage is then an output too, and is updated in place.
 */
export interface Plan<Steps extends AnyStep = PlannedStep> {
  readonly inputs: readonly Storage[];
  readonly outputs: readonly Storage[];
  readonly steps: readonly Steps[];
}

/** For each storage that is no constant, the index of the last step that needs it. Outputs outlive all steps. */
export function lastUses({ outputs, steps }: Plan<AnyStep>): Map<Storage, number> {
  const uses = new Map<Storage, number>();
  for (let index = 0; index < steps.length; index++) {
    const reads = readsOf(steps[index]);
    for (let place = 0; place < reads.length; place++) {
      if (!reads[place].storage.constant) uses.set(reads[place].storage, index);
    }
    uses.set(steps[index].output.storage, index);
  }
  for (const storage of outputs) uses.set(storage, steps.length);
  return uses;
}
