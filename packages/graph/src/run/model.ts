import { type Backend, type BackendName, type GpuTensor, type Note, pause, type TargetName } from '@tensel/ir/internal';
import type { AnyTensor } from '@tensel/ops/internal';
import { withCacheOperators } from '../caches/load.ts';
import { allNodesOf, type FileFacts, type Graph, type Port, type PortInfo, usesOf } from '../graph.ts';
import { withPadding } from '../lengths/load.ts';
import { loadOperators } from '../operators/load.ts';
import { simplify } from '../passes/simplify.ts';
import { prepareGraph } from '../plan/prepare.ts';
import type { Inputs } from './inputs.ts';
import type { AnyOutput, OutputsKeeping } from './outputs.ts';
import type { Overrides } from './overrides.ts';
import { type AnyRunOptions, modelDisposed, Runner, type RunOptions } from './runner.ts';
import { runFromStart, Stream, type StreamOptions } from './stream.ts';

/** What users see of a graph's inputs or outputs. */
export function describePorts(ports: readonly Port[], facts: FileFacts): PortInfo[] {
  const shown = ports.filter(({ name }) => !facts.variables?.includes(name));
  return shown.map(({ name, dtype, shape, quantization }) => {
    const axes = shape?.map((_, axis) => facts.axes?.get(name)?.[axis] ?? null) ?? null;
    const labels = facts.labels?.get(name)?.slice();
    const extras = { ...(quantization && { quantization }), ...(labels && { labels }) };
    return { name, dtype, shape: shape && [...shape], axes, ...extras };
  });
}

/** Frees what models hold that were dropped without `dispose`. A runner must therefore not refer to its model. */
const dropped = /* @__PURE__ */ new FinalizationRegistry<Runner>((runner) => void runner.dispose().catch(() => {}));

/** A graph that is ready to run. */
export class Model {
  readonly inputs: readonly PortInfo[];
  readonly outputs: readonly PortInfo[];
  /** The file's own strings by key, such as a detector's class names. */
  readonly metadata: Readonly<Record<string, string>>;
  /** Every fallback taken so far, and why. */
  readonly notes: Note[];
  readonly #variables: readonly string[];
  /** Once it is disposed, only what can still be asked of it. */
  #state:
    | { runner: Runner; overrides?: Overrides }
    | { runner?: undefined; backend: BackendName; target: TargetName | undefined; disposal: Promise<void> };

  /** @internal */
  constructor(runner: Runner, notes: Note[], facts: FileFacts, overrides?: Overrides) {
    this.inputs = describePorts(runner.graph.inputs, facts);
    this.outputs = describePorts(runner.graph.outputs, facts);
    this.#variables = facts.variables ?? [];
    this.metadata = { ...facts.metadata };
    this.notes = notes;
    this.#state = { runner, overrides };
    dropped.register(this, runner, this);
  }

  /** The one in use. Under `auto`, it turns to `cpu` if the GPU is lost. */
  get backend(): BackendName {
    return this.#state.runner ? this.#state.runner.backendName : this.#state.backend;
  }

  /** What `cpu` compiles its kernels to. On any other backend it is undefined. */
  get target(): TargetName | undefined {
    return (this.#state.runner ?? this.#state).target;
  }

  /**
   * A model's runs take place one after another. The inputs are copied before this returns.
   * The outputs named in `keep` stay in the backend, and serve as inputs with no copy.
   * With `gpuOutputs`, the `webgpu` backend leaves the outputs in buffers, which the caller owns.
   */
  run<const Name extends string>(
    inputs: Inputs,
    options: RunOptions & { keep: readonly Name[] },
  ): Promise<OutputsKeeping<Name>>;
  run(inputs: Inputs, options: RunOptions & { gpuOutputs: true }): Promise<Record<string, GpuTensor>>;
  run(inputs: Inputs, options?: RunOptions): Promise<Record<string, AnyTensor>>;
  async run(inputs: Inputs, options: AnyRunOptions = {}): Promise<Record<string, AnyOutput>> {
    const { runner, overrides } = this.#state.runner ? this.#state : modelDisposed();
    if (this.#variables.length > 0) return runFromStart(runner, this.#variables, inputs, options);
    return overrides?.run(runner, inputs, options) ?? runner.run(inputs, options);
  }

  /** Starts runs that feed state back by themselves. Several streams may share a model. */
  stream(options: StreamOptions = {}): Stream {
    return new Stream(() => this.#state.runner, this.#variables, options);
  }

  /** Lets the runs that have been asked for finish, then frees all that the model holds. */
  dispose(): Promise<void> {
    if (!this.#state.runner) return this.#state.disposal;
    const { runner, overrides } = this.#state;
    const disposal = runner.dispose().then(() => overrides?.dispose());
    dropped.unregister(this);
    this.#state = { backend: runner.backendName, target: runner.target, disposal };
    return disposal;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}

/** A function of its own, so that what it returns holds nothing but the list. */
function noteTaker(notes: Note[]): (note: Note) => void {
  return (note) => {
    if (!notes.some(({ message, node }) => message === note.message && node === note.node)) notes.push(note);
  };
}

function requiredInputsOf({ inputs, outputs, nodes }: Graph): Set<string> {
  const used = new Set([...nodes.flatMap(usesOf), ...outputs.map(({ ref }) => ref)]);
  return new Set(inputs.filter(({ ref }) => used.has(ref)).map(({ name }) => name));
}

/** `createModel` with a signal. Only with `overrides` may a run give values for weights. */
export async function openModel(
  graph: Graph,
  backend: Backend,
  signal?: AbortSignal,
  overrides?: Overrides,
): Promise<Model> {
  try {
    const operators = await loadOperators(graph);
    const { graph: simple, padding } = await withPadding(await simplify(graph, { operators, backend, signal }));
    const prepared = { ...prepareGraph(simple, await withCacheOperators(operators, simple)), padding };
    // An abort may have been waiting since the last pause.
    if (signal) await pause(signal);
    const notes: Note[] = [];
    const note = noteTaker(notes);
    backend.notes?.forEach(note);
    for (const node of allNodesOf(graph)) node.notes?.forEach(note);
    return new Model(new Runner(prepared, requiredInputsOf(graph), backend, note), notes, graph.facts, overrides);
  } catch (error) {
    await backend.dispose();
    throw error;
  }
}

/** Joins a graph to a backend, which then belongs to the model. */
export function createModel(graph: Graph, backend: Backend): Promise<Model> {
  return openModel(graph, backend);
}
