import { readsOf, type Step, type Storage } from '@tensel/ops/internal';
import type { Origin } from '../graph.ts';

export type PlannedStep = Step & { readonly origins: readonly Origin[] };

/**
 * Straight-line work for one set of shapes. A storage is an input, a constant (it has `data`), or written by steps;
 * all its writers come before its readers. Outputs are distinct and written by steps.
 */
export interface Plan {
  readonly inputs: readonly Storage[];
  readonly outputs: readonly Storage[];
  readonly steps: readonly PlannedStep[];
}

/** For each storage that is no constant, the index of the last step that needs it. Outputs outlive all steps. */
export function lastUses({ outputs, steps }: Plan): Map<Storage, number> {
  const uses = new Map<Storage, number>();
  steps.forEach((step, index) => {
    readsOf(step).forEach(({ storage }) => {
      if (!storage.data) uses.set(storage, index);
    });
    uses.set(step.output.storage, index);
  });
  for (const storage of outputs) uses.set(storage, steps.length);
  return uses;
}
