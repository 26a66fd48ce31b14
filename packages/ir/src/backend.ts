import type { TensorData } from '@tensel/ops/internal';
import type { BackendBuffer, Contents } from './buffer.ts';
import type { Format } from './format.ts';
import type { GpuAccess } from './gpu.ts';
import type { AnyStep, Plan } from './plan.ts';

export type BackendName = 'cpu' | 'webgpu' | 'reference';

/** What the `cpu` backend compiles its kernels to: WebAssembly, or x86-64 machine code. */
export type TargetName = 'wasm' | 'x64';

/** A fallback that was taken, and why. */
export interface Note {
  code: string;
  message: string;
  node?: string;
}

export interface ProgramOptions {
  signal?: AbortSignal;
  /** For each output, whether to leave it in the backend's memory. By default none is. */
  keep?: readonly boolean[];
  /** When given, the program fills it with the milliseconds that each step took. */
  timings?: number[];
}

/** A compiled plan. */
export interface Program {
  /**
   * Contents have the formats of the plan's storages. An input may be another backend's buffer, and is left unchanged;
   * the caller owns it until the run has settled. The outputs are new, and the caller's. One that is not kept is an
   * array, and a kept one may be. One run at a time among the programs of a backend.
   * An input that is an output too is the exception: where it lies in the backend's own memory it is written there, and
   * a kept buffer is returned as the same one, retained. Otherwise the output is an updated copy.
   */
  run(inputs: readonly Contents[], options: ProgramOptions): Promise<Contents[]>;
  /** Never called during a run. */
  dispose(): void;
}

/**
 * Serves one model, and so owns what that model's programs share: packed weights and compiled kernels.
 * @internal Users only pass it to `createModel`.
 */
export interface Backend {
  readonly name: BackendName;
  /** Of the work that it does on the CPU, unless that is done in plain JavaScript. */
  readonly target?: TargetName;
  /** What it gave up before it saw any plan. */
  readonly notes?: readonly Note[];
  readonly gpu?: GpuAccess;
  /** Whether its plans may hold a `RepeatStep`. Any other backend gets the iterations one by one. */
  readonly repeats?: boolean;
  /** Copies an input into its own memory at once, unless a copy on the host would serve as well. */
  upload?(data: TensorData, format: Format): BackendBuffer | undefined;
  /** `note` reports a fallback, now or during a run. `signal` concerns the compiling alone. */
  compile(plan: Plan<AnyStep>, note: (note: Note) => void, signal?: AbortSignal): Promise<Program>;
  /** Called after all its programs are disposed. Buffers that others still own stay readable. */
  dispose(): Promise<void>;
}
