// The planner. A stage is the longest run of nodes that can be planned from what is known at its start.

import {
  type AnyStep,
  blame,
  type Constant,
  constantStorage,
  createConstant,
  createStorage,
  dtypeFormats,
  formats,
  isPauseDue,
  isWhole,
  type Plan,
  pause,
  readsOf,
  type Storage,
  withStorage,
} from '@tensel/ir/internal';
import { type Shape, sizeOf } from '@tensel/ops/internal';
import type { Graph, GraphNode, Ref } from '../graph.ts';
import { isLowered, type LoadedOperators } from '../operators/load.ts';
import type { LoweredOperator } from '../operators/operator.ts';
import type { RunTensor } from '../run-tensor.ts';
import { fuse } from './fuse.ts';
import { lowerNode } from './lower-node.ts';
import { Lowering, type TensorView, tensorView } from './lowering.ts';
import type { PreparedGraph } from './prepare.ts';

/** More work on known values is left to the backend, which is a hundred times faster than the reference. */
const FOLD_LIMIT = 2 ** 22;

/** What a plan took for granted about one of the tensors that it started from. */
export interface Assumption {
  readonly ref: Ref;
  readonly shape: Shape;
  readonly values?: Constant;
}

export interface StageResult {
  readonly ref: Ref;
  readonly shape: Shape;
  /** The index of one of the plan's outputs, or else the values, which are known already. */
  readonly source: number | Constant;
}

export interface Stage {
  /** The index of the first node after the stage. */
  readonly end: number;
  readonly assumptions: readonly Assumption[];
  readonly plan: Plan<AnyStep>;
  /** The ref behind each of the plan's inputs. */
  readonly inputs: readonly Ref[];
  readonly results: readonly StageResult[];
}

export interface StageRequest {
  readonly prepared: PreparedGraph;
  /** The prepared graph, or one of its subgraphs. */
  readonly graph: Graph;
  /** The index of the first node, which is no host operator. */
  readonly start: number;
  /** The tensors from before the stage. The stage's assumptions list all that is taken from them. */
  readonly tensorOf: (ref: Ref) => RunTensor;
  /** Whether the backend takes a `RepeatStep`. */
  readonly repeats?: boolean;
  readonly signal?: AbortSignal;
}

/** The tensors that enter a stage. Each is an input of the plan, until its values have to be known. */
class Entries {
  readonly assumptions = new Map<Storage, Assumption>();
  readonly #known = new Map<Storage, Storage>();
  readonly #tensorOf: StageRequest['tensorOf'];

  constructor(tensorOf: StageRequest['tensorOf']) {
    this.#tensorOf = tensorOf;
  }

  enter(ref: Ref): TensorView {
    const { dtype, shape, constant } = this.#tensorOf(ref);
    const format = dtypeFormats[dtype];
    const length = sizeOf(shape);
    const values = constant ?? (length === 0 ? createConstant(format, new formats[format].array(0)) : undefined);
    const storage = values ? constantStorage(values) : createStorage(format, length);
    this.assumptions.set(storage, { ref, shape, values });
    return tensorView(dtype, shape, storage);
  }

  /** From now on the plan relies on the values of a storage that has entered. */
  async reveal(storage: Storage, signal?: AbortSignal): Promise<void> {
    const { ref, shape } = this.assumptions.get(storage) as Assumption;
    const { data } = await this.#tensorOf(ref).read(signal);
    const values = createConstant(storage.format, data.slice());
    this.assumptions.set(storage, { ref, shape, values });
    this.#known.set(storage, constantStorage(values));
  }

  /** The view with its values, if they have been revealed. */
  withValues(view: TensorView): TensorView {
    const known = this.#known.get(view.storage);
    return known ? withStorage(view, known) : view;
  }
}

/** The storages whose values a node has to read, and which are not known yet. */
function unknownStaticInputs(node: GraphNode, operators: LoadedOperators, viewOf: (ref: Ref) => TensorView): Storage[] {
  const { staticInputs = [] } = operators[node.operator] as LoweredOperator<unknown>;
  const unknown: Storage[] = [];
  for (const index of staticInputs) {
    const ref = node.inputs[index];
    const view = ref && viewOf(ref);
    if (view && !view.storage.constant && sizeOf(view.shape) > 0) unknown.push(view.storage);
  }
  return unknown;
}

/** A pure function: it changes nothing that it is given, and equal requests give equal stages. */
export async function planStage({ prepared, graph, start, tensorOf, repeats, signal }: StageRequest): Promise<Stage> {
  const { nodes } = graph;
  const lowering = new Lowering({ foldLimit: FOLD_LIMIT, fixed: prepared.fixed, repeats });
  const entries = new Entries(tensorOf);
  const views = new Map<Ref, TensorView>();
  const viewOf = (ref: Ref): TensorView => {
    let view = views.get(ref) ?? prepared.weights.get(ref);
    if (!view) {
      view = entries.enter(ref);
      views.set(ref, view);
    }
    return entries.withValues(view);
  };

  let end = start;
  for (; end < nodes.length && isLowered(nodes[end], prepared.operators); end++) {
    if (isPauseDue()) await pause(signal);
    const node = nodes[end];
    const unknown = unknownStaticInputs(node, prepared.operators, viewOf);
    // Values that this very stage computes are known only to the next one.
    if (!unknown.every((storage) => entries.assumptions.has(storage))) break;
    for (const storage of unknown) await entries.reveal(storage, signal);
    const inputs = node.inputs.map((ref) => ref && viewOf(ref));
    try {
      const results = lowerNode(lowering, node, inputs, prepared);
      for (let index = 0; index < results.length; index++) views.set(node.outputs[index], results[index]);
    } catch (error) {
      throw blame(node.origin, error);
    }
  }

  const lastUses = prepared.lastUses.get(graph) as ReadonlyMap<Ref, number>;
  const outputs: Storage[] = [];
  const results: StageResult[] = [];
  const taken = new Set([...entries.assumptions.keys()].filter((storage) => !lowering.updated.has(storage)));
  for (const node of nodes.slice(start, end)) {
    for (const ref of node.outputs) {
      if ((lastUses.get(ref) ?? -1) < end) continue;
      const view = viewOf(ref);
      const format = dtypeFormats[ref.dtype];
      const isFree = view.storage.constant !== undefined || !taken.has(view.storage);
      lowering.origins = [node.origin];
      const { storage } =
        isFree && isWhole(view) && view.storage.format === format ? view : lowering.copy(view, format);
      taken.add(storage);
      results.push({ ref, shape: view.shape, source: storage.constant ?? outputs.push(storage) - 1 });
    }
  }

  if (isPauseDue()) await pause(signal);
  const steps = fuse(lowering.steps, outputs);
  const read = new Set(lowering.updated);
  for (const step of steps) for (const { storage } of readsOf(step)) read.add(storage);
  const inputs = [...entries.assumptions].filter(([storage]) => !storage.constant && read.has(storage));
  return {
    end,
    assumptions: [...entries.assumptions.values()],
    plan: { inputs: inputs.map(([storage]) => storage), outputs, steps },
    inputs: inputs.map(([, { ref }]) => ref),
    results,
  };
}
