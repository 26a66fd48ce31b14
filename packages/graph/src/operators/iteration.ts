// Carries states along sequences. Where the backend can repeat steps, planning does not follow the sequences' length.
import { indicesTo, readsOf, sizeOf, sliceAxis } from '@tensel/ops/internal';
import { fuse } from '../plan/fuse.ts';
import { copyStep, type Lowering, type Value } from '../plan/lowering.ts';
import type { PlannedStep } from '../plan/plan.ts';
import { concat } from './joining.ts';
import { sliceAt } from './layout.ts';

/** From one slice of each sequence and the states to the next states. It reads the sequences in no other way. */
type Turn = (slices: Value[], states: Value[]) => Value[];

interface Iterated {
  /** The first state after each turn, in the order of the sequences. */
  every: Value;
  last: Value[];
}

/** Fewer turns plan about as quickly one by one, and then need no copy of the first states. */
const FEWEST_REPEATS = 3;

export function stack(plan: Lowering, parts: readonly Value[], axis = 0): Value {
  const widened = parts.map((part) => plan.reshape(part, part.shape.toSpliced(axis, 0, 1)));
  return concat(plan, widened, axis);
}

/** The states of all turns lie one after the other, so a turn differs from the one before only in its addresses. */
function repeat(plan: Lowering, sequences: Value[], initial: Value[], backwards: boolean, turn: Turn): Iterated {
  const { steps, origins } = plan;
  const [count] = sequences[0].shape;
  const [first, direction] = backwards ? [count, -1] : [0, 1];
  const history = plan.allocate(initial[0].dtype, [count + 1, initial.length, ...initial[0].shape]);
  const statesAt = (place: number): Value[] =>
    initial.map((_, index) => sliceAt(plan, sliceAt(plan, history, place), index));
  // `emit` would turn the history into a constant where the first states are known.
  const store = (states: Value[], place: number): number =>
    steps.push(...statesAt(place).map((target, index) => ({ ...copyStep(states[index], target), origins })));

  const start = store(initial, first);
  const slices = sequences.map((sequence) => sliceAt(plan, sequence, backwards ? count - 1 : 0));
  store(turn(slices, statesAt(first)), first + direction);
  const body = fuse(steps.splice(start), [history.storage]).steps as PlannedStep[];
  const inputs = body.flatMap(readsOf).filter((view) => body.every(({ output }) => output.storage !== view.storage));
  const advances = new Map([history, ...sequences].map(({ storage, strides }) => [storage, direction * strides[0]]));
  steps.push({ kind: 'repeat', inputs, output: history, body, count, advances, origins });
  const every = sliceAxis(sliceAt(plan, history, 0, 1), 0, backwards ? 0 : 1, count);
  return { every, last: statesAt(count - first) };
}

/** The sequences share their first axis, and the states their shape and dtype. */
export function iterate(
  plan: Lowering,
  sequences: Value[],
  initial: Value[],
  backwards: boolean,
  turn: Turn,
): Iterated {
  const [count] = sequences[0].shape;
  const [{ dtype, shape, storage }] = initial;
  // Work on a known slice would be done at planning, and so for one turn only.
  const canRepeat = plan.repeats && storage.type === 'f32' && !sequences.some((sequence) => sequence.storage.data);
  if (canRepeat && count >= FEWEST_REPEATS && sizeOf(shape) > 0)
    return repeat(plan, sequences, initial, backwards, turn);
  let last = initial;
  const every: Value[] = [];
  for (const index of backwards ? indicesTo(count).reverse() : indicesTo(count)) {
    const slices = sequences.map((sequence) => sliceAt(plan, sequence, index));
    last = turn(slices, last);
    every[index] = last[0];
  }
  return { every: count * sizeOf(shape) > 0 ? stack(plan, every) : plan.filled(dtype, [count, ...shape], 0), last };
}
