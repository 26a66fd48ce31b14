// Carries states along sequences. Where the backend can repeat steps, planning does not follow the sequences' length.

import { copyStep, type PlannedStep, readsOf, sliceAxis } from '@tensel/ir/internal';
import { indicesTo, sizeOf } from '@tensel/ops/internal';
import { fuse } from '../../plan/fuse.ts';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { concat } from '../joining.ts';
import { sliceAt } from '../layout.ts';

/** From one slice of each sequence and the states to the next states. It reads the sequences in no other way. */
type Iteration = (slices: TensorView[], states: TensorView[]) => TensorView[];

interface Iterated {
  /** The first state after each iteration, in the order of the sequences. */
  every: TensorView;
  last: TensorView[];
}

/** Fewer iterations plan about as quickly one by one, and then need no copy of the first states. */
const FEWEST_REPEATS = 3;

export function stack(plan: Lowering, parts: readonly TensorView[], axis = 0): TensorView {
  const widened = parts.map((part) => plan.reshape(part, part.shape.toSpliced(axis, 0, 1)));
  return concat(plan, widened, axis);
}

/** The states of all iterations lie one after the other, so one differs from the one before only in its addresses. */
function repeat(
  plan: Lowering,
  sequences: TensorView[],
  initial: TensorView[],
  backwards: boolean,
  iteration: Iteration,
): Iterated {
  const [count] = sequences[0].shape;
  const [first, direction] = backwards ? [count, -1] : [0, 1];
  const history = plan.allocate(initial[0].dtype, [count + 1, initial.length, ...initial[0].shape]);
  const statesAt = (place: number): TensorView[] =>
    initial.map((_, index) => sliceAt(plan, sliceAt(plan, history, place), index));
  const store = (states: TensorView[], place: number): void => {
    // `emit` would make the history a constant where the first states are known.
    for (const [index, target] of statesAt(place).entries()) plan.append(copyStep(states[index], target));
  };

  store(initial, first);
  const slices = sequences.map((sequence) => sliceAt(plan, sequence, backwards ? count - 1 : 0));
  const { steps } = plan.capture(() => store(iteration(slices, statesAt(first)), first + direction));
  const body = fuse(steps, [history.storage]) as PlannedStep[];
  const inputs = body.flatMap(readsOf).filter((view) => body.every(({ output }) => output.storage !== view.storage));
  const advances = new Map([history, ...sequences].map(({ storage, strides }) => [storage, direction * strides[0]]));
  plan.append({ kind: 'repeat', inputs, output: history, body, count, advances });
  const every = sliceAxis(sliceAt(plan, history, 0, 1), 0, backwards ? 0 : 1, count);
  return { every, last: statesAt(count - first) };
}

/** The sequences share their first axis, and the states their shape and dtype. */
export function iterate(
  plan: Lowering,
  sequences: TensorView[],
  initial: TensorView[],
  backwards: boolean,
  iteration: Iteration,
): Iterated {
  const [count] = sequences[0].shape;
  const [{ dtype, shape, storage }] = initial;
  // Work on a known slice would be done at planning, and so for one iteration only.
  const canRepeat = plan.repeats && storage.type === 'f32' && !sequences.some((sequence) => sequence.storage.constant);
  if (canRepeat && count >= FEWEST_REPEATS && sizeOf(shape) > 0)
    return repeat(plan, sequences, initial, backwards, iteration);
  let last = initial;
  const every: TensorView[] = [];
  for (const index of backwards ? indicesTo(count).reverse() : indicesTo(count)) {
    const slices = sequences.map((sequence) => sliceAt(plan, sequence, index));
    last = iteration(slices, last);
    every[index] = last[0];
  }
  return { every: count * sizeOf(shape) > 0 ? stack(plan, every) : plan.filled(dtype, [count, ...shape], 0), last };
}
