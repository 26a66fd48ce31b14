// Walks a graph stage by stage. Branches, loops and shapes that depend on data end here: backends see straight lines.

import { type Backend, blame, describeOrigin, isPauseDue, type Note, pause, release } from '@tensel/ir/internal';
import { narrow, widen } from '@tensel/ops/internal';
import type { Graph, GraphNode, Ref } from '../graph.ts';
import { isLowered } from '../operators/load.ts';
import type { ControlOperator, HostOperator, RunGraph } from '../operators/operator.ts';
import { type PreparedGraph, weightsOf } from '../plan/prepare.ts';
import { planStage } from '../plan/stage.ts';
import { RunTensor, releaseAll } from '../run-tensor.ts';
import { Frame } from './frame.ts';
import { letFileGo } from './let-file-go.ts';
import { type ProfileEntry, profileEntry } from './profile.ts';
import { type CompiledStage, StageCache } from './stage-cache.ts';

export interface Execution {
  readonly signal?: AbortSignal;
  /** When given, the run appends its steps. */
  readonly profile?: ProfileEntry[];
  /** The outputs to leave in the backend. */
  readonly kept: ReadonlySet<Ref>;
}

interface Run extends Execution {
  readonly frame: Frame;
  readonly keepsPlans: boolean;
}

export class Executor {
  readonly #prepared: PreparedGraph;
  readonly #backend: Backend;
  readonly #note: (note: Note) => void;
  readonly #stages = new StageCache();
  readonly #outputs: ReadonlySet<Ref>;
  #hasRun = false;

  constructor(prepared: PreparedGraph, backend: Backend, note: (note: Note) => void) {
    this.#prepared = prepared;
    this.#backend = backend;
    this.#note = note;
    this.#outputs = new Set(prepared.graph.outputs.map(({ ref }) => ref));
  }

  /** Takes a tensor for each input that the graph needs, in order. The caller owns the results. One run at a time. */
  async run(inputs: readonly (RunTensor | undefined)[], execution: Execution): Promise<RunTensor[]> {
    const frame = new Frame(this.#prepared);
    const { graph, padding } = this.#prepared;
    const { kept, signal } = execution;
    const runOn = (given: typeof inputs): Promise<RunTensor[]> =>
      this.#runGraph(graph, given, { ...execution, frame, keepsPlans: true });
    try {
      const context = { backend: this.#backend, frame, keeps: kept.size > 0, signal };
      const results = await (padding ? padding.run(inputs, runOn, context) : runOn(inputs));
      for (const tensor of results) tensor.retain();
      if (!this.#hasRun) letFileGo(weightsOf(this.#prepared));
      this.#hasRun = true;
      return results;
    } finally {
      frame.dispose();
    }
  }

  async dispose(): Promise<void> {
    this.#stages.clear();
    await this.#backend.dispose();
  }

  async #runGraph(graph: Graph, inputs: readonly (RunTensor | undefined)[], run: Run): Promise<RunTensor[]> {
    const { frame, signal } = run;
    const { nodes } = graph;
    frame.set(
      graph.inputs.map(({ ref }) => ref),
      inputs,
    );
    let index = 0;
    // A body with no nodes has to yield too: a loop may run it for ever.
    do {
      if (isPauseDue()) await pause();
      signal?.throwIfAborted();
      if (index === nodes.length) break;
      if (isLowered(nodes[index], this.#prepared.operators)) index = await this.#runStage(graph, index, run);
      else await this.#runHostNode(nodes[index++], run);
    } while (index < nodes.length);
    return graph.outputs.map(({ ref }) => frame.get(ref));
  }

  async #runHostNode(node: GraphNode, run: Run): Promise<void> {
    const { frame, signal } = run;
    const operator = this.#prepared.operators[node.operator] as HostOperator<unknown> | ControlOperator<unknown>;
    const isBookkeeping = 'control' in operator && operator.isBookkeeping;
    if (this.#backend.gpu && !isBookkeeping) this.#noteOnCpu(node, 'runs on the CPU: what it does depends on data');
    const inputs = node.inputs.map((ref) => ref && frame.get(ref)) as RunTensor[];
    try {
      if ('control' in operator) {
        const runGraph: RunGraph = (graph, given, options) =>
          this.#runGraph(graph, given, options ? { ...run, ...options } : run);
        const results = await operator.control(inputs, node.attributes, runGraph, signal);
        frame.set(node.outputs, results);
        if (operator.createsBuffers) releaseAll(results);
      } else {
        const tensors = await Promise.all(inputs.map(async (tensor) => tensor && widen(await tensor.read(signal))));
        frame.set(node.outputs, operator.run(tensors, node.attributes).map(narrow).map(RunTensor.of));
      }
    } catch (error) {
      signal?.throwIfAborted();
      throw blame(node.origin, error);
    }
  }

  async #runStage(graph: Graph, start: number, run: Run): Promise<number> {
    const first = graph.nodes[start];
    const known =
      this.#stages.latest(first, run.frame.get) ?? (await this.#stages.find(first, run.frame.get, run.signal));
    const stage = known ?? (await this.#compile(graph, start, run));
    if (!known && run.keepsPlans) this.#stages.add(first, stage);
    try {
      await this.#runProgram(stage, run);
      return stage.end;
    } finally {
      if (!run.keepsPlans) stage.program?.dispose();
    }
  }

  async #runProgram(stage: CompiledStage, run: Run): Promise<void> {
    const { frame, signal, profile } = run;
    const { program, plan, results } = stage;
    const keep: boolean[] = [];
    for (const { ref, source } of results)
      if (typeof source === 'number') keep[source] = this.#staysInBackend(ref, run);
    const timings: number[] = [];
    const inputs = stage.inputs.map((ref) => frame.get(ref).contents);
    const outputs = (await program?.run(inputs, { signal, keep, timings: profile && timings })) ?? [];
    frame.set(
      results.map(({ ref }) => ref),
      results.map(
        ({ ref, shape, source }) =>
          new RunTensor(ref.dtype, shape, typeof source === 'number' ? outputs[source] : source),
      ),
    );
    outputs.forEach(release);
    for (const [index, milliseconds] of timings.entries()) profile?.push(profileEntry(plan.steps[index], milliseconds));
  }

  /** On a GPU, a run that keeps nothing has all on the host between stages, so that it can go on if the device is lost. */
  #staysInBackend(ref: Ref, { kept }: Run): boolean {
    return this.#outputs.has(ref) ? kept.has(ref) : kept.size > 0 || !this.#backend.gpu;
  }

  async #compile(graph: Graph, start: number, { frame, signal }: Run): Promise<CompiledStage> {
    const backend = this.#backend;
    const stage = await planStage({
      prepared: this.#prepared,
      graph,
      start,
      tensorOf: frame.get,
      repeats: backend.repeats,
      signal,
    });
    const program = stage.plan.steps.length > 0 ? await backend.compile(stage.plan, this.#note, signal) : undefined;
    const next = graph.nodes[stage.end];
    if (backend.gpu && next && isLowered(next, this.#prepared.operators)) {
      this.#noteOnCpu(next, 'waits for values to reach the CPU: its shapes depend on them');
    }
    return { ...stage, program };
  }

  #noteOnCpu({ origin }: GraphNode, reason: string): void {
    this.#note({ code: 'on-cpu', message: `${describeOrigin(origin)} ${reason}`, node: origin.name });
  }
}
