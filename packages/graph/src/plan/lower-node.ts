import {
  type AnyStep,
  createStorage,
  dtypeFormats,
  isNarrow,
  readsOf,
  type Storage,
  type View,
  withStorage,
} from '@tensel/ir/internal';
import type { GraphNode, Ref } from '../graph.ts';
import type { LoadedOperators } from '../operators/load.ts';
import type { LoweredOperator } from '../operators/operator.ts';
import type { Lowering, TensorView } from './lowering.ts';

type Inputs = readonly (TensorView | undefined)[];

interface NodeContext {
  readonly operators: LoadedOperators;
  readonly staysWide: ReadonlySet<Ref>;
}

/** A storage in its dtype's own format for each result that the steps make and do not read again. */
function narrowStorages(steps: readonly AnyStep[], results: readonly TensorView[]): Map<Storage, Storage> {
  const narrowed = new Map<Storage, Storage>();
  for (const { dtype, storage } of results) {
    const format = dtypeFormats[dtype];
    if (!isNarrow(format) || isNarrow(storage.format)) continue;
    const isMade = steps.some(({ output }) => output.storage === storage);
    const isUsedAgain = steps.some(
      (step) => step.kind === 'repeat' || readsOf(step).some((view) => view.storage === storage),
    );
    if (isMade && !isUsedAgain) narrowed.set(storage, createStorage(format, storage.length));
  }
  return narrowed;
}

/**
 * Emits a node's steps and gives its results. Operators work in the arithmetic types, so that nothing overflows inside
 * one; their results are then stored at their own width, but for those that `staysWide` names.
 */
export function lowerNode(
  plan: Lowering,
  node: GraphNode,
  inputs: Inputs,
  { operators, staysWide }: NodeContext,
): TensorView[] {
  const { outputs, attributes, origin } = node;
  const { lower } = operators[node.operator] as LoweredOperator<unknown>;
  const isToNarrow = outputs.map((ref) => isNarrow(dtypeFormats[ref.dtype]) && !staysWide.has(ref));
  const lowerAll = (): TensorView[] => {
    const results = lower(plan, inputs as TensorView[], attributes);
    return outputs.map((ref, index) => plan.cast(Array.isArray(results) ? results[index] : results, ref.dtype));
  };
  plan.origins = [origin];
  if (!isToNarrow.includes(true)) return lowerAll();

  const { result: results, steps } = plan.capture(lowerAll);
  const narrowed = narrowStorages(
    steps,
    results.filter((_, index) => isToNarrow[index]),
  );
  const moved = <V extends View>(view: V): V => withStorage(view, narrowed.get(view.storage) ?? view.storage);
  for (const step of steps) plan.append({ ...step, output: moved(step.output) });
  return results.map(moved);
}
