import { invalidInput, narrow, TenselError, type Tensor, type WideTensor } from '@tensel/ops/internal';
import type { Backend, BackendName, Note } from '../backend.ts';
import type { GpuAccess, GpuTensor } from '../gpu.ts';
import { type Graph, type TensorInfo, usesOf } from '../graph.ts';
import { checkOptions } from '../options.ts';
import { Executor, type ProfileEntry } from './executor.ts';
import { type Input, takeInputs } from './inputs.ts';
import { elementsIn, releaseAll } from './resident.ts';
import { Turns } from './turns.ts';

export interface RunOptions {
  signal?: AbortSignal;
  /** Called after the run with the time, the arithmetic and the traffic of each step. */
  onProfile?: (profile: ProfileEntry[]) => void;
}

type Inputs = Readonly<Record<string, Input>>;

const describePort = ({ name, dtype, shape }: TensorInfo): TensorInfo => ({ name, dtype, shape: shape && [...shape] });

/** A graph that is ready to run. */
export class Model {
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  /** Every fallback taken so far, and why. */
  readonly notes: Note[] = [];
  #executor: Executor | undefined;
  readonly #backend: Backend;
  readonly #required: ReadonlySet<string>;
  readonly #turns = new Turns();
  #disposal: Promise<void> | undefined;

  /** @internal */
  constructor(graph: Graph, backend: Backend) {
    this.#executor = new Executor(graph, backend, (note) => this.#addNote(note));
    this.#backend = backend;
    this.inputs = graph.inputs.map(describePort);
    this.outputs = graph.outputs.map(describePort);
    const used = new Set([...graph.nodes.flatMap(usesOf), ...graph.outputs.map(({ ref }) => ref)]);
    this.#required = new Set(graph.inputs.filter(({ ref }) => used.has(ref)).map(({ name }) => name));
    for (const note of backend.notes ?? []) this.#addNote(note);
  }

  /** The one in use. Under `auto`, it turns to `cpu` if the GPU is lost. */
  get backend(): BackendName {
    return this.#backend.name;
  }

  /**
   * Runs are taken in turn. The inputs are copied before this returns.
   * With `gpuOutputs`, the `webgpu` backend leaves the outputs in buffers, which the caller owns.
   */
  run(inputs: Inputs, options: RunOptions & { gpuOutputs: true }): Promise<Record<string, GpuTensor>>;
  run(inputs: Inputs, options?: RunOptions): Promise<Record<string, Tensor>>;
  async run(
    inputs: Inputs,
    options: RunOptions & { gpuOutputs?: boolean } = {},
  ): Promise<Record<string, Tensor | GpuTensor>> {
    const executor = this.#executor;
    if (!executor) throw new TenselError('disposed', 'the model has been disposed');
    checkOptions(options);
    const { signal, onProfile, gpuOutputs } = options;
    const { gpu, name } = this.#backend;
    if (gpuOutputs && !gpu) invalidInput(`gpuOutputs needs the webgpu backend, but the model runs on ${name}`);
    const tensors = takeInputs(executor.graph.inputs, this.#required, inputs, gpu);
    const profile: ProfileEntry[] = [];
    const results = await this.#turns.take(async (): Promise<(Tensor | GpuTensor)[]> => {
      try {
        const results = await executor.run(tensors, { signal, profile: onProfile && profile, gpuOutputs });
        return gpu && gpuOutputs ? await giveBuffers(results, gpu) : results.map(narrow);
      } finally {
        releaseAll(tensors);
      }
    });
    onProfile?.(profile);
    return Object.fromEntries(executor.graph.outputs.map(({ name }, index) => [name, results[index]]));
  }

  /** Lets the runs that have been asked for finish, then frees all that the model holds. */
  async dispose(): Promise<void> {
    const executor = this.#executor;
    this.#executor = undefined;
    if (executor) this.#disposal = this.#turns.take(() => executor.dispose());
    await this.#disposal;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  #addNote(note: Note): void {
    const isSame = ({ message, node }: Note): boolean => message === note.message && node === note.node;
    if (!this.notes.some(isSame)) this.notes.push(note);
  }
}

function giveBuffers(results: readonly WideTensor[], gpu: GpuAccess): Promise<GpuTensor[]> {
  return Promise.all(
    results.map(async (tensor) => {
      const { dtype, shape } = tensor;
      return { dtype, shape: [...shape], buffer: await gpu.give(elementsIn(tensor), dtype) };
    }),
  );
}

/** Joins a graph to a backend, which then belongs to the model. */
export async function createModel(graph: Graph, backend: Backend): Promise<Model> {
  try {
    return new Model(graph, backend);
  } catch (error) {
    await backend.dispose();
    throw error;
  }
}
