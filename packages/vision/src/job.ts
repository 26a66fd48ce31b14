// What all jobs share: loading their models, and ending in good order.
import type { Graph } from '@tensel/graph';
import { checkOptions, type OptionNames, pickOptions, unknownOptionNotes } from '@tensel/graph/internal';
import { formatShape, invalidInput, invalidModel, TenselError } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import {
  type BackendName,
  type LoadOptions,
  load,
  type Model,
  type ModelSource,
  type Note,
  type Progress,
} from 'tensel';
import { LOAD_OPTIONS, readGraph } from 'tensel/internal';
import { prepareDecoder } from '#host';
import { openDocument, type PictureSource } from './picture.ts';

/** The options of `load` that make sense for a whole job. `onProgress` counts the bytes of all its files together. */
export type JobOptions = Omit<LoadOptions, 'outputs'>;

export interface TaskOptions {
  signal?: AbortSignal;
}

export interface LongTaskOptions extends TaskOptions {
  /** Called with the share of the work that is done, from 0 to 1. */
  onProgress?: (share: number) => void;
}

const { outputs: _outputs, ...loadOptionsOfJobs } = LOAD_OPTIONS;
export const JOB_OPTIONS: OptionNames<JobOptions> = loadOptionsOfJobs;
export const LONG_TASK_OPTIONS: OptionNames<LongTaskOptions> = { onProgress: true, signal: true };

/** Makes one copy of the options for each file of a job, whose reports of progress add up. */
export function shareProgress(options: JobOptions): () => JobOptions {
  const files: Progress[] = [];
  return () => {
    const index = files.push({ loaded: 0, total: null }) - 1;
    const onProgress = (progress: Progress): void => {
      files[index] = progress;
      const loaded = files.reduce((sum, file) => sum + file.loaded, 0);
      const total = files.reduce((sum, file) => sum + (file.total ?? Number.NaN), 0);
      options.onProgress?.({ loaded, total: Number.isNaN(total) ? null : total });
    };
    return { ...options, onProgress };
  };
}

/** Says in a failure which of a job's files it was. */
export async function naming<Result>(role: string, work: Promise<Result>): Promise<Result> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof TenselError)) throw error;
    throw new TenselError(error.code, `the ${role}: ${error.message}`, { cause: error, missing: error.missing });
  }
}

export function checkProbability(name: string, value: number): void {
  if (!(value >= 0 && value <= 1)) invalidInput(`${name} is a number from 0 to 1, not ${value}`);
}

export async function readPictureModel(source: ModelSource, options: JobOptions): Promise<Graph> {
  const graph = await readGraph(source, pickOptions(options, JOB_OPTIONS));
  const { inputs, outputs } = graph;
  if (inputs.length !== 1 || (inputs[0].shape?.length ?? 4) !== 4 || outputs.length === 0) {
    const described = inputs.map(({ name, shape }) => `${JSON.stringify(name)} ${shape ? formatShape(shape) : ''}`);
    invalidModel(`a model that takes one picture is needed, but this one takes ${described.join(', ') || 'nothing'}`);
  }
  return graph;
}

/** Loads all of the graphs or none. */
export async function loadAll(graphs: readonly Graph[], options: JobOptions): Promise<Model[]> {
  await prepareDecoder();
  const models: Model[] = [];
  try {
    for (const graph of graphs) models.push(await load(graph, pickOptions(options, JOB_OPTIONS)));
    return models;
  } catch (error) {
    await Promise.all(models.map((model) => model.dispose()));
    throw error;
  }
}

/** A method of a job that takes a picture. */
export interface Method<Options> {
  name: string;
  options: OptionNames<Options>;
}

export class Job {
  /** The backend of the model that does most of the work. */
  readonly backend: BackendName;
  readonly #models: readonly Model[];
  /** The job's own, by message: a call that is repeated adds none. */
  readonly #notes = new Map<string, Note>();
  readonly #tasks = new Set<Promise<unknown>>();
  #isDisposed = false;

  constructor(models: readonly Model[], notes: readonly Note[]) {
    this.#models = models;
    this.#addNotes(notes);
    this.backend = models[0].backend;
  }

  /** Every fallback that the job's models have taken so far, and every option or page that was ignored. */
  get notes(): Note[] {
    const notes = [...this.#models.flatMap((model) => model.notes), ...this.#notes.values()];
    return [...new Map(notes.map((note) => [`${note.node} ${note.message}`, note])).values()];
  }

  /** Lets the pictures that have been given finish, then frees the models. */
  async dispose(): Promise<void> {
    this.#isDisposed = true;
    await Promise.allSettled(this.#tasks);
    await Promise.all(this.#models.map((model) => model.dispose()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  protected async perform<Options extends TaskOptions, Result>(
    method: Method<Options>,
    picture: PictureSource,
    options: Options,
    work: (pixels: Pixels) => Promise<Result>,
  ): Promise<Result> {
    if (this.#isDisposed) throw new TenselError('disposed', 'the job has been disposed');
    checkOptions(options);
    this.#addNotes(unknownOptionNotes(method.name, options, method.options));
    const task = this.#firstPage(method.name, picture, options).then(work);
    this.#tasks.add(task);
    try {
      return await task;
    } finally {
      this.#tasks.delete(task);
    }
  }

  async #firstPage(call: string, picture: PictureSource, options: TaskOptions): Promise<Pixels> {
    const { pageCount, decodePage } = await openDocument(picture, options);
    if (pageCount > 1) {
      const message = `${call} took only the first of a file's ${pageCount} pages; openDocument gives them all`;
      this.#addNotes([{ code: 'more-pages', message }]);
    }
    return decodePage(1);
  }

  #addNotes(notes: readonly Note[]): void {
    for (const note of notes) this.#notes.set(note.message, note);
  }
}
