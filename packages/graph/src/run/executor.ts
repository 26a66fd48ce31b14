// Walks a graph stage by stage. Branches, loops and shapes that depend on data end here: backends see straight lines.
import { TenselError, type WideTensor } from '@tensel/ops/internal';
import type { Backend, Note, ProgramOptions } from '../backend.ts';
import { downloaded, type Elements, isResident } from '../gpu.ts';
import { describeOrigin, Graph, type GraphNode, type Ref, usesOf } from '../graph.ts';
import type { HostOperator } from '../operators/operator.ts';
import { operatorNamed } from '../operators/table.ts';
import { isConstantProduct, simplify } from '../passes/simplify.ts';
import { flopsOf, trafficOf } from '../plan/cost.ts';
import { blame } from '../plan/lower-node.ts';
import { type Route, routeThrough } from '../plan/route.ts';
import { planStage, type Slot } from '../plan/stage.ts';
import { isPauseDue, pause } from './pause.ts';
import { elementsIn, fetchAll, fetchingAsNeeded, ResidentTensor } from './resident.ts';
import { type CompiledStage, StageCache } from './stage-cache.ts';

/** One step of a run. Fusion gives a step several nodes, and a node may take several steps. */
export interface ProfileEntry {
  nodes: string[];
  /** The operators of those nodes, as the model file names them. */
  operators: string[];
  /** The primitive that ran. */
  kind: string;
  milliseconds: number;
  flops: number;
  bytes: number;
}

export interface Execution {
  signal?: AbortSignal;
  /** When given, the run appends its steps. */
  profile?: ProfileEntry[];
  /** The graph's outputs may stay on the GPU. */
  gpuOutputs?: boolean;
}

type Slots = Map<Ref, Slot>;

function slotOf(ref: Ref, slots: Slots): Slot {
  const slot = ref.constant ? { ...ref.constant, planned: true } : slots.get(ref);
  if (!slot) throw new TenselError('invalid-model', 'the graph uses a tensor that belongs to another graph');
  return slot;
}

async function runProgram(
  { program, results }: CompiledStage,
  inputs: readonly Elements[],
  keptRefs: readonly Ref[],
  options: ProgramOptions,
): Promise<Elements[]> {
  if (!program) return [];
  if (!program.runOnGpu) return program.run(await Promise.all(inputs.map(downloaded)), options);
  const kept: boolean[] = [];
  for (const { ref, source } of results) if (typeof source === 'number') kept[source] = keptRefs.includes(ref);
  return program.runOnGpu(inputs, kept, options);
}

export class Executor {
  graph: Graph;
  #isFolded = false;
  readonly #backend: Backend;
  readonly #note: (note: Note) => void;
  readonly #stages = new StageCache();
  readonly #routes = new Map<Graph, Route>();

  constructor(graph: Graph, backend: Backend, note: (note: Note) => void) {
    this.graph = simplify(graph);
    this.#backend = backend;
    this.#note = note;
  }

  /** Takes a tensor for each input that the graph needs, in order. The caller owns the results. One run at a time. */
  async run(inputs: readonly (WideTensor | undefined)[], execution: Execution): Promise<WideTensor[]> {
    while (!this.#isFolded) await this.#foldProducts(execution);
    const results = await this.#runGraph(this.graph, inputs, new Map(), execution);
    if (execution.gpuOutputs) return results;
    await fetchAll(results);
    const seen = new Set<ArrayBufferLike>();
    return results.map(({ dtype, shape, data, planned }) => {
      const isShared = planned || seen.has(data.buffer);
      seen.add(data.buffer);
      return { dtype, shape, data: isShared ? data.slice() : data };
    });
  }

  async dispose(): Promise<void> {
    this.#stages.clear();
    await this.#backend.dispose();
  }

  async #foldProducts({ signal }: Execution): Promise<void> {
    const products = this.graph.nodes.filter(isConstantProduct);
    this.#isFolded = products.length === 0;
    if (this.#isFolded) return;
    const ports = products.map(({ outputs: [ref] }) => ({ name: '', dtype: ref.dtype, shape: null, ref }));
    const results = await this.#runGraph(new Graph([], ports, products), [], new Map(), { signal });
    this.#stages.clear();
    const constants = new Map(ports.map(({ ref, dtype }, index) => [ref, { dtype, constant: results[index] }]));
    this.graph = simplify(this.graph, constants);
  }

  // Refs are unique across subgraphs, so one map of slots serves a whole run.
  async #runGraph(
    graph: Graph,
    inputs: readonly (Slot | undefined)[],
    slots: Slots,
    execution: Execution,
  ): Promise<Slot[]> {
    graph.inputs.forEach(({ ref }, index) => {
      const input = inputs[index];
      if (input) slots.set(ref, input);
    });
    const route = this.#routes.get(graph) ?? routeThrough(graph);
    this.#routes.set(graph, route);
    let index = 0;
    do {
      if (isPauseDue()) await pause();
      execution.signal?.throwIfAborted();
      if (index === route.length) break;
      if (route[index].isOnHost) await this.#runHostNode(route[index++], slots, execution);
      else index = await this.#runStage(route, index, slots, execution);
    } while (index < route.length);
    return graph.outputs.map(({ ref }) => slotOf(ref, slots));
  }

  async #runHostNode(node: GraphNode, slots: Slots, execution: Execution): Promise<void> {
    const { run } = operatorNamed(node.operator) as HostOperator<unknown>;
    if (this.#backend.gpu) {
      this.#noteOnCpu(node, 'runs on the CPU: what it does depends on data');
      await fetchAll(usesOf(node).map((ref) => slots.get(ref)));
    }
    const inputs = node.inputs.map((ref) => ref && slotOf(ref, slots)) as Slot[];
    const runGraph = (graph: Graph, given: readonly Slot[]): Promise<Slot[]> =>
      this.#runGraph(graph, given, slots, execution);
    try {
      const results = await run(inputs, node.attributes, { runGraph });
      for (const [index, ref] of node.outputs.entries()) slots.set(ref, results[index]);
    } catch (error) {
      execution.signal?.throwIfAborted();
      throw blame(node.origin, error);
    }
  }

  async #runStage(route: Route, start: number, slots: Slots, execution: Execution): Promise<number> {
    const { signal, profile, gpuOutputs } = execution;
    const stage = await fetchingAsNeeded(
      () => this.#stages.find(route[start], slots) ?? this.#compile(route, start, slots, signal),
    );
    const timings: number[] = [];
    const inputs = stage.inputs.map((ref) => elementsIn(slotOf(ref, slots)));
    const keptRefs = gpuOutputs ? this.graph.outputs.map(({ ref }) => ref) : [];
    const outputs = await runProgram(stage, inputs, keptRefs, { signal, timings: profile && timings });
    for (const { ref, dtype, shape, source } of stage.results) {
      const planned = typeof source !== 'number';
      const data = planned ? source : outputs[source];
      slots.set(ref, isResident(data) ? new ResidentTensor(dtype, shape, data) : { dtype, shape, data, planned });
    }
    timings.forEach((milliseconds, index) => {
      const step = stage.plan.steps[index];
      profile?.push({
        nodes: step.origins.map((origin) => origin.name),
        operators: step.origins.map((origin) => origin.operator),
        kind: step.kind,
        milliseconds,
        flops: flopsOf(step),
        bytes: trafficOf(step),
      });
    });
    return stage.end;
  }

  async #compile(route: Route, start: number, slots: Slots, signal?: AbortSignal): Promise<CompiledStage> {
    const stage = await planStage(route, start, slots, this.#backend.repeats, signal);
    const program = stage.plan.steps.length > 0 ? await this.#backend.compile(stage.plan, this.#note) : undefined;
    const next = route[stage.end];
    if (this.#backend.gpu && next && !next.isOnHost) {
      this.#noteOnCpu(next, 'waits for values to reach the CPU: its shapes depend on them');
    }
    const compiled = { ...stage, program };
    this.#stages.add(route[start], compiled);
    return compiled;
  }

  #noteOnCpu({ origin }: GraphNode, reason: string): void {
    this.#note({ code: 'on-cpu', message: `${describeOrigin(origin)} ${reason}`, node: origin.name });
  }
}
