import { readsOf, type Step, type Storage, type View } from '@tensel/ops/internal';
import type { Origin } from '../graph.ts';

export type PlannedStep = Step & { origins: readonly Origin[] };

/** Runs its body `count` times. Only a backend that `repeats` is given one. */
export interface RepeatStep {
  readonly kind: 'repeat';
  /** What the body reads and does not write. */
  readonly inputs: readonly View[];
  /** The one storage that the body writes for later steps. It may read what an earlier step or turn has put there. */
  readonly output: View;
  /** The first turn: products and element-wise work, in float32. */
  readonly body: readonly PlannedStep[];
  readonly count: number;
  /** By how many elements the body's views of these storages move from one turn to the next. */
  readonly advances: ReadonlyMap<Storage, number>;
  readonly origins: readonly Origin[];
}

export type AnyStep = PlannedStep | RepeatStep;

/**
 * Straight-line work for one set of shapes. A storage is an input, a constant (it has `data`), or written by steps;
 * all its writers come before its readers. Outputs are distinct and written by steps.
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
      if (!reads[place].storage.data) uses.set(reads[place].storage, index);
    }
    uses.set(steps[index].output.storage, index);
  }
  for (const storage of outputs) uses.set(storage, steps.length);
  return uses;
}
