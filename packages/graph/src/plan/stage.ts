// A stage is the longest run of nodes that can be planned from what is known at its start.
import {
  createView,
  type DType,
  denseStrides,
  type Shape,
  type Storage,
  scalarTypes,
  sizeOf,
  type WideArray,
  type WideTensor,
} from '@tensel/ops/internal';
import type { Ref } from '../graph.ts';
import { isPauseDue, pause } from '../run/pause.ts';
import { fuse } from './fuse.ts';
import { blame } from './lower-node.ts';
import { Lowering, type Value } from './lowering.ts';
import type { AnyStep, Plan } from './plan.ts';
import { type Cell, lowerOrReuse, type Route } from './route.ts';

/** A tensor between stages. */
export interface Slot extends WideTensor {
  /** Its values follow from shapes and constants, so a plan may rely on them. Plans share its data. */
  readonly planned?: boolean;
}

/** What a plan took for granted about one of the tensors that it started from. */
export interface Assumption {
  readonly ref: Ref;
  readonly shape: Shape;
  data?: WideArray;
}

export interface Stage {
  /** The index of the first node after the stage. */
  readonly end: number;
  readonly assumptions: readonly Assumption[];
  readonly plan: Plan<AnyStep>;
  /** The ref behind each of the plan's inputs. */
  readonly inputs: readonly Ref[];
  /** Each result is one of the plan's outputs, or else known already. */
  readonly results: readonly { ref: Ref; dtype: DType; shape: Shape; source: number | WideArray }[];
}

/** Thrown through an operator that needs values which this very stage computes. */
const STAGE_ENDS = Symbol('stage ends');

export async function planStage(
  nodes: Route,
  start: number,
  slots: ReadonlyMap<Ref, Slot>,
  repeats?: boolean,
  signal?: AbortSignal,
): Promise<Stage> {
  const assumptions = new Map<Storage, Assumption>();
  const reveal = (storage: Storage): void => {
    const assumption = assumptions.get(storage);
    if (!assumption) throw STAGE_ENDS;
    assumption.data = (slots.get(assumption.ref) as Slot).data.slice();
    storage.data = assumption.data;
  };
  const lowering = new Lowering(reveal, repeats);
  const entered = new Map<Ref, Value>();

  const enter = (ref: Ref): Value => {
    const { dtype, shape, planned } = slots.get(ref) as Slot;
    const storage = { type: scalarTypes[dtype], length: sizeOf(shape), data: undefined };
    assumptions.set(storage, { ref, shape });
    if (planned || storage.length === 0) reveal(storage);
    const value = createView(storage, shape, denseStrides(shape), 0, dtype);
    entered.set(ref, value);
    return value;
  };
  const valueIn = (cell: Cell): Value => {
    if (cell.maker < start) return entered.get(cell.ref) ?? enter(cell.ref);
    cell.value ??= lowering.weight(cell.ref.constant as WideTensor);
    return cell.value;
  };

  let end = start;
  for (; end < nodes.length && !nodes[end].isOnHost; end++) {
    if (isPauseDue()) await pause(signal);
    const node = nodes[end];
    try {
      const results = lowerOrReuse(lowering, node, valueIn);
      for (let index = 0; index < results.length; index++) node.targets[index].value = results[index];
    } catch (error) {
      if (error === STAGE_ENDS && end > start) break;
      // With several origins it is the activation that failed, and there the add of its residual.
      throw blame(lowering.origins[1] ?? node.origin, error);
    }
  }

  const outputs: Storage[] = [];
  const taken = new Set(assumptions.keys());
  const results: Stage['results'][number][] = [];
  for (let index = start; index < end; index++) {
    const { origin, targets } = nodes[index];
    for (let place = 0; place < targets.length; place++) {
      const { ref, lastUse } = targets[place];
      const value = targets[place].value as Value;
      targets[place].value = undefined;
      if (lastUse < end) continue;
      lowering.origins = [origin];
      const isTaken = !value.storage.data && taken.has(value.storage);
      const { dtype, shape, storage } = isTaken ? lowering.copy(value) : lowering.whole(value);
      taken.add(storage);
      results.push({ ref, dtype, shape, source: storage.data ?? outputs.push(storage) - 1 });
    }
  }

  if (isPauseDue()) await pause(signal);
  const { steps, isRead } = fuse(lowering.steps, outputs);
  const inputs = [...assumptions].filter(([storage]) => !storage.data && isRead(storage));
  return {
    end,
    assumptions: [...assumptions.values()],
    plan: { inputs: inputs.map(([storage]) => storage), outputs, steps },
    inputs: inputs.map(([, { ref }]) => ref),
    results,
  };
}
