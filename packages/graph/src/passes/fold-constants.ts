// Computes a node whose inputs are all constants. Long work is done in pieces, so that the event loop turns.

import {
  type AnyStep,
  type Backend,
  blame,
  constantStorage,
  createConstant,
  flopsOf,
  isWhole,
  type Plan,
  type PlannedStep,
  type Program,
  runPlan,
  type Storage,
  takesEpilogue,
} from '@tensel/ir/internal';
import { sizeOf, TenselError, type TensorData } from '@tensel/ops/internal';
import { constantRef, storedForm } from '../constant-ref.ts';
import type { GraphNode, Ref } from '../graph.ts';
import type { LoadedOperators } from '../operators/load.ts';
import { fuse } from '../plan/fuse.ts';
import { lowerNode } from '../plan/lower-node.ts';
import { Lowering, type TensorView, tensorView } from '../plan/lowering.ts';

/** A few milliseconds of the reference. */
const FOLD_LIMIT = 2 ** 16;
/** Larger products go to the model's backend, which is a hundred times faster. */
const LARGEST_REFERENCE_PRODUCT = 2 ** 22;
const SMALL_TENSOR = 1024;
const NONE_STAYS_WIDE: ReadonlySet<Ref> = new Set();

export interface FoldingContext {
  readonly operators: LoadedOperators;
  readonly backend: Backend;
  readonly signal?: AbortSignal;
}

/** Gives nothing where the backend cannot take the plan: the node is then left for a run to compute or refuse. */
async function runOnBackend(plan: Plan, { backend, signal }: FoldingContext): Promise<TensorData[] | undefined> {
  let program: Program | undefined;
  try {
    program = await backend.compile(plan, () => {}, signal);
    return (await program.run([], { signal })) as TensorData[];
  } catch (error) {
    if (error instanceof TenselError && (error.code === 'limit' || error.code === 'device')) return undefined;
    throw error;
  } finally {
    program?.dispose();
  }
}

async function compute(
  steps: readonly AnyStep[],
  outputs: Storage[],
  context: FoldingContext,
): Promise<TensorData[] | undefined> {
  const plan = { inputs: [], outputs, steps: fuse(steps, outputs) as PlannedStep[] };
  const isHeavy = plan.steps.some((step) => takesEpilogue(step) && flopsOf(step) > LARGEST_REFERENCE_PRODUCT);
  return isHeavy ? runOnBackend(plan, context) : runPlan(plan, [], { signal: context.signal });
}

/** A node's results as constants, unless they are large repetitions or rearrange packed weights: views of those cost nothing. */
export async function foldConstants(node: GraphNode, context: FoldingContext): Promise<Ref[] | undefined> {
  const lowering = new Lowering({ foldLimit: FOLD_LIMIT });
  const inputs = node.inputs.map(
    (ref) => ref?.constant && tensorView(ref.dtype, ref.constant.shape, constantStorage(storedForm(ref.constant))),
  );
  let views: TensorView[];
  try {
    views = lowerNode(lowering, node, inputs, { operators: context.operators, staysWide: NONE_STAYS_WIDE });
  } catch (error) {
    throw blame(node.origin, error);
  }
  if (views.some(({ shape, storage }) => sizeOf(shape) > Math.max(SMALL_TENSOR, storage.length))) return undefined;
  if (views.some((view) => view.storage.constant?.quantization && !isWhole(view))) return undefined;

  const storages = views.map((view) => (isWhole(view) ? view : lowering.copy(view)).storage);
  const outputs = [...new Set(storages)].filter(({ constant }) => !constant);
  const computed = outputs.length > 0 ? await compute(lowering.steps, outputs, context) : [];
  if (!computed) return undefined;
  return storages.map((storage, index) => {
    const stored = storage.constant ?? createConstant(storage.format, computed[outputs.indexOf(storage)]);
    return constantRef(views[index].dtype, views[index].shape, stored);
  });
}
