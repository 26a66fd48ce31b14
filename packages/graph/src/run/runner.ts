// What a model and its streams share, and all that disposing of the model frees.

import { type Backend, type BackendName, Mutex, type Note, type TargetName } from '@tensel/ir/internal';
import { invalidInput, quote, TenselError } from '@tensel/ops/internal';
import type { Graph, Port, TensorInfo } from '../graph.ts';
import { checkOptions, type OptionNames, unknownOptionNotes } from '../options.ts';
import type { PreparedGraph } from '../plan/prepare.ts';
import { type RunTensor, releaseAll } from '../run-tensor.ts';
import { type Execution, Executor } from './executor.ts';
import { type Inputs, takeInputs, unknownPictureOptionNotes } from './inputs.ts';
import { KeptTensor } from './kept-tensor.ts';
import { type AnyOutput, giveOutputs, type OutputForms } from './outputs.ts';
import type { ProfileEntry } from './profile.ts';

export interface RunOptions {
  signal?: AbortSignal;
  /** Called after the run with the time, the arithmetic and the traffic of each step. */
  onProfile?: (profile: ProfileEntry[]) => void;
}

export interface AnyRunOptions extends RunOptions {
  keep?: readonly string[];
  gpuOutputs?: boolean;
}

const RUN_OPTIONS: OptionNames<AnyRunOptions> = { signal: true, onProfile: true, keep: true, gpuOutputs: true };

/** Inputs that come from earlier runs. Its methods are called when the run's place in the queue has come. */
export interface Feedback {
  /** The inputs that it can supply. */
  readonly inputs: ReadonlySet<string>;
  /** The outputs that it takes. They stay in the backend, and the caller gets only those that it asks to keep. */
  readonly outputs: ReadonlySet<string>;
  /** Adds the inputs that the caller has not given. The runner releases them. */
  supply(tensors: Map<string, RunTensor>): void;
  /** After a run that has succeeded. */
  take(inputs: ReadonlyMap<string, RunTensor>, outputs: ReadonlyMap<string, RunTensor>): void;
}

export class Runner {
  readonly graph: Graph;
  /** The inputs that some node or output uses. */
  readonly required: ReadonlySet<string>;
  readonly #outputNames: ReadonlySet<string>;
  readonly #backend: Backend;
  readonly #executor: Executor;
  readonly #note: (note: Note) => void;
  readonly #mutex = new Mutex();

  constructor(prepared: PreparedGraph, required: ReadonlySet<string>, backend: Backend, note: (note: Note) => void) {
    this.graph = prepared.graph;
    this.required = required;
    this.#outputNames = new Set(this.graph.outputs.map(({ name }) => name));
    this.#backend = backend;
    this.#note = note;
    this.#executor = new Executor(prepared, backend, note);
  }

  get backendName(): BackendName {
    return this.#backend.name;
  }

  get target(): TargetName | undefined {
    return this.#backend.name === 'cpu' ? this.#backend.target : undefined;
  }

  checkOptions(call: string, options: object, known: Readonly<Record<string, true>>): void {
    checkOptions(options);
    unknownOptionNotes(call, options, known).forEach(this.#note);
  }

  /** The inputs are copied before this returns. */
  async run(inputs: Inputs, options: AnyRunOptions, feedback?: Feedback): Promise<Record<string, AnyOutput>> {
    this.checkOptions('run', options, RUN_OPTIONS);
    const { signal, onProfile } = options;
    const forms = this.#formsOf(options);
    const isRequired = (name: string): boolean => this.required.has(name) && !feedback?.inputs.has(name);
    const tensors = takeInputs(this.graph.inputs, isRequired, inputs, this.#backend);
    unknownPictureOptionNotes(inputs).forEach(this.#note);
    const profile: ProfileEntry[] = [];
    const work = (): Promise<Record<string, AnyOutput>> =>
      this.#execute(tensors, forms, { signal, profile: onProfile && profile }, feedback);
    try {
      const outputs = await this.#mutex.runExclusive(work, signal);
      onProfile?.(profile);
      return outputs;
    } finally {
      releaseAll(tensors.values());
    }
  }

  /** Checks and copies the inputs of a run that cannot start yet, and that takes these beside the graph's. */
  keepInputs(inputs: Inputs, others: readonly TensorInfo[]): Record<string, KeptTensor> {
    const ports = [...this.graph.inputs, ...others];
    const tensors = takeInputs(ports, (name) => this.required.has(name), inputs, this.#backend);
    const kept = Array.from(tensors, ([name, tensor]) => [name, new KeptTensor(tensor)]);
    releaseAll(tensors.values());
    return Object.fromEntries(kept);
  }

  /** Does something once the runs that have been asked for have ended. */
  afterRuns(work: () => void): Promise<void> {
    return this.#mutex.runExclusive(async () => work());
  }

  dispose(): Promise<void> {
    return this.#mutex.runExclusive(() => this.#executor.dispose());
  }

  #formsOf({ keep, gpuOutputs }: AnyRunOptions): OutputForms {
    const { gpu, name } = this.#backend;
    if (gpuOutputs && !gpu) invalidInput(`gpuOutputs needs the webgpu backend, but the model runs on ${name}`);
    if (keep != null && !Array.isArray(keep)) invalidInput('`keep` is a list of the names of outputs');
    const kept = new Set(keep);
    for (const each of kept)
      if (!this.#outputNames.has(each)) invalidInput(`there is no output ${quote(each)} to keep`);
    return { keep: kept, gpu: gpuOutputs ? gpu : undefined };
  }

  async #execute(
    tensors: Map<string, RunTensor>,
    forms: OutputForms,
    execution: Omit<Execution, 'kept'>,
    feedback?: Feedback,
  ): Promise<Record<string, AnyOutput>> {
    const { inputs, outputs } = this.graph;
    const isFedBack = ({ name }: Port): boolean => feedback?.outputs.has(name) ?? false;
    const kept = outputs.filter((port) => forms.gpu || forms.keep.has(port.name) || isFedBack(port));
    feedback?.supply(tensors);
    const results = await this.#executor.run(
      inputs.map(({ name }) => tensors.get(name)),
      { ...execution, kept: new Set(kept.map(({ ref }) => ref)) },
    );
    try {
      const given = await giveOutputs(outputs, results, forms, isFedBack, execution.signal);
      feedback?.take(tensors, new Map(outputs.map(({ name }, index) => [name, results[index]])));
      return given;
    } finally {
      releaseAll(results);
    }
  }
}

export function modelDisposed(): never {
  throw new TenselError('disposed', 'the model has been disposed');
}
