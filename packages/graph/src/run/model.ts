import { narrow, TenselError, type Tensor, type WideTensor } from '@tensel/ops/internal';
import type { Backend, BackendName, Note } from '../backend.ts';
import { type Graph, type TensorInfo, usesOf } from '../graph.ts';
import { Executor, type ProfileEntry } from './executor.ts';
import { type Input, takeInputs } from './inputs.ts';

export interface RunOptions {
  signal?: AbortSignal;
  /** Called after the run with the time, the arithmetic and the traffic of each step. */
  onProfile?: (profile: ProfileEntry[]) => void;
}

const describePort = ({ name, dtype, shape }: TensorInfo): TensorInfo => ({ name, dtype, shape: shape && [...shape] });

/** A graph that is ready to run. */
export class Model {
  readonly backend: BackendName;
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  /** Every fallback taken so far, and why. */
  readonly notes: Note[] = [];
  #executor: Executor | undefined;
  readonly #required: ReadonlySet<string>;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(graph: Graph, backend: Backend) {
    this.#executor = new Executor(graph, backend, (note) => this.#addNote(note));
    this.backend = backend.name;
    this.inputs = graph.inputs.map(describePort);
    this.outputs = graph.outputs.map(describePort);
    const used = new Set([...graph.nodes.flatMap(usesOf), ...graph.outputs.map(({ ref }) => ref)]);
    this.#required = new Set(graph.inputs.filter(({ ref }) => used.has(ref)).map(({ name }) => name));
    for (const note of backend.notes ?? []) this.#addNote(note);
  }

  /** Runs are taken in turn. The inputs are copied before this returns. */
  async run(inputs: Readonly<Record<string, Input>>, options: RunOptions = {}): Promise<Record<string, Tensor>> {
    const executor = this.#executor;
    if (!executor) throw new TenselError('disposed', 'the model has been disposed');
    const { signal, onProfile } = options;
    signal?.throwIfAborted();
    const tensors = takeInputs(executor.graph.inputs, this.#required, inputs);
    const profile: ProfileEntry[] = [];
    const turn = this.#queue.then(
      (): Promise<WideTensor[]> => executor.run(tensors, { signal, profile: onProfile && profile }),
    );
    this.#queue = turn.then(ignore, ignore);
    const results = await turn;
    onProfile?.(profile);
    return Object.fromEntries(executor.graph.outputs.map(({ name }, index) => [name, narrow(results[index])]));
  }

  /** Lets the runs that have been asked for finish, then frees all that the model holds. */
  async dispose(): Promise<void> {
    const executor = this.#executor;
    this.#executor = undefined;
    if (executor) this.#queue = this.#queue.then(() => executor.dispose());
    await this.#queue;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  #addNote(note: Note): void {
    const isSame = ({ message, node }: Note): boolean => message === note.message && node === note.node;
    if (!this.notes.some(isSame)) this.notes.push(note);
  }
}

function ignore(): void {}

/** Joins a graph to a backend, which then belongs to the model. */
export async function createModel(graph: Graph, backend: Backend): Promise<Model> {
  try {
    return new Model(graph, backend);
  } catch (error) {
    await backend.dispose();
    throw error;
  }
}
