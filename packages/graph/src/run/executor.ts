// Walks a graph stage by stage. Branches, loops and shapes that depend on data end here: backends see straight lines.

import {
  type Backend,
  blame,
  type Contents,
  describeOrigin,
  isPauseDue,
  type Note,
  pause,
  release,
} from '@tensel/ir/internal';
import type { Graph, GraphNode, Ref } from '../graph.ts';
import { isLowered } from '../operators/load.ts';
import type { ControlOperator, HostOperator, RunGraph } from '../operators/operator.ts';
import type { PreparedGraph } from '../plan/prepare.ts';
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

/** The frame takes over the program's outputs. */
function storeResults({ results }: CompiledStage, outputs: readonly Contents[], frame: Frame): void {
  for (const { ref, shape, source } of results)
    frame.setOne(ref, new RunTensor(ref.dtype, shape, typeof source === 'number' ? outputs[source] : source));
  for (const output of outputs) release(output);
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
      if (!this.#hasRun) letFileGo(this.#prepared.parts);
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

  /** A loop calls this for each iteration, so a stage whose plan is at hand awaits nothing but its program. */
  async #runGraph(graph: Graph, inputs: readonly (RunTensor | undefined)[], run: Run): Promise<RunTensor[]> {
    const { frame, signal, profile } = run;
    const { nodes } = graph;
    frame.setPorts(graph.inputs, inputs);
    let index = 0;
    // A body with no nodes has to yield too: a loop may run it for ever.
    do {
      if (isPauseDue()) await pause();
      signal?.throwIfAborted();
      if (index === nodes.length) break;
      let stage = this.#stages.latest(nodes[index], frame.get);
      if (!stage && !isLowered(nodes[index], this.#prepared.operators)) {
        await this.#runHostNode(nodes[index++], run);
        continue;
      }
      stage ??= await this.#stageAt(graph, index, run);
      const { program, plan } = stage;
      try {
        const timings: number[] | undefined = profile && [];
        const given = stage.inputs.map((ref) => frame.get(ref).contents);
        const outputs = program ? await program.run(given, { signal, keep: this.#keptOf(stage, run), timings }) : [];
        storeResults(stage, outputs, frame);
        timings?.forEach((milliseconds, step) => void profile?.push(profileEntry(plan.steps[step], milliseconds)));
      } finally {
        if (!run.keepsPlans) program?.dispose();
      }
      index = stage.end;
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
        const tensors = await Promise.all(inputs.map((tensor) => tensor?.read(signal)));
        frame.set(node.outputs, (await operator.run(tensors, node.attributes, signal)).map(RunTensor.of));
      }
    } catch (error) {
      signal?.throwIfAborted();
      throw blame(node.origin, error);
    }
  }

  async #stageAt(graph: Graph, start: number, run: Run): Promise<CompiledStage> {
    const first = graph.nodes[start];
    const known = await this.#stages.find(first, run.frame.get, run.signal);
    if (known) return known;
    const stage = await this.#compile(graph, start, run);
    if (run.keepsPlans) this.#stages.add(first, stage);
    return stage;
  }

  #keptOf({ results }: CompiledStage, run: Run): boolean[] {
    const keep: boolean[] = [];
    for (const { ref, source } of results)
      if (typeof source === 'number') keep[source] = this.#staysInBackend(ref, run);
    return keep;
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
