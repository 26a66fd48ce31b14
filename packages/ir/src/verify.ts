// Backends trust their plans. This proves what they rely on, and the tests run it on every plan.

import { sizeOf } from '@tensel/ops/internal';
import type { AnyStep, Plan, RepeatStep } from './plan.ts';
import { printPlan } from './print.ts';
import { mapViews, readsOf } from './step.ts';
import type { Storage } from './storage.ts';
import { type Check, checkStep } from './verify-step.ts';
import { rearrange, type View } from './view.ts';

function checkRepeat({ body, count, advances, inputs, output }: RepeatStep, check: Check): void {
  const inLastIteration = (view: View): View =>
    rearrange(view, view.shape, view.strides, view.offset + (count - 1) * (advances.get(view.storage) ?? 0));
  const known = new Set([...inputs, output].map(({ storage }) => storage));
  for (const step of body) {
    checkStep(step, check);
    checkStep(mapViews(step, inLastIteration), check);
    check(
      readsOf(step).every(({ storage }) => known.has(storage)),
      'the body reads only its inputs and what it has written',
    );
    known.add(step.output.storage);
  }
}

/** Throws if the plan breaks a rule of `plan.ts` or `step.ts`. The message names the step and the rule. */
export function verifyPlan(plan: Plan<AnyStep>): void {
  const { inputs, outputs, steps } = plan;
  const checkerFor =
    (subject: string, shown: readonly AnyStep[]): Check =>
    (holds, rule) => {
      if (!holds) throw new Error(`${subject} breaks the rule that ${rule}\n${printPlan({ ...plan, steps: shown })}`);
    };
  const given = new Set(inputs);
  const read = new Set<Storage>();
  /** How many elements of each storage have been written. */
  const written = new Map<Storage, number>();
  const isFilled = (storage: Storage): boolean => (written.get(storage) ?? -1) >= storage.length;

  for (const [index, step] of steps.entries()) {
    const check = checkerFor(`step ${index}`, [step]);
    const { storage, shape } = step.output;
    if (step.kind === 'repeat') checkRepeat(step, check);
    else checkStep(step, check);
    check(step.origins.length > 0, 'a step has an origin');
    for (const { storage: source } of readsOf(step)) {
      check(source.constant !== undefined || given.has(source) || isFilled(source), 'what is read has been filled');
      read.add(source);
    }
    const isInPlace = step.kind === 'append' && given.has(storage) && outputs.includes(storage);
    check(isInPlace || (!storage.constant && !given.has(storage)), 'inputs and constants are not written');
    check(!read.has(storage), "a storage's writers come before its readers");
    const updates = step.kind === 'scatter' || step.kind === 'append';
    check(!updates || isInPlace || isFilled(storage), 'what is updated has been filled');
    written.set(storage, (written.get(storage) ?? 0) + sizeOf(shape));
  }

  const check = checkerFor('the plan', []);
  check(given.size === inputs.length && inputs.every(({ constant }) => !constant), 'inputs are distinct and unknown');
  check(
    new Set(outputs).size === outputs.length && outputs.every(isFilled),
    'outputs are distinct and filled by steps',
  );
}
