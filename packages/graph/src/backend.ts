import type { WideArray } from '@tensel/ops/internal';
import type { Elements, GpuAccess } from './gpu.ts';
import type { AnyStep, Plan } from './plan/plan.ts';

export type BackendName = 'cpu' | 'webgpu' | 'reference';

/** A fallback that was taken, and why. */
export interface Note {
  code: string;
  message: string;
  node?: string;
}

export interface ProgramOptions {
  signal?: AbortSignal;
  /** When given, the program fills it with the milliseconds that each step took. */
  timings?: number[];
}

/** A compiled plan. */
export interface Program {
  /** Leaves its inputs unchanged and returns new arrays. Calls may overlap. */
  run(inputs: readonly WideArray[], options: ProgramOptions): Promise<WideArray[]>;
  /** `run` for a program that can use tensors on the GPU. It may leave there the outputs that are `kept`. */
  runOnGpu?(inputs: readonly Elements[], kept: readonly boolean[], options: ProgramOptions): Promise<Elements[]>;
  /** Never called during a run. */
  dispose(): void;
}

/**
 * Serves one model, and so owns what that model's programs share: packed weights and compiled kernels.
 * @internal Users only pass it to `createModel`.
 */
export interface Backend {
  readonly name: BackendName;
  /** What it gave up before it saw any plan. */
  readonly notes?: readonly Note[];
  readonly gpu?: GpuAccess;
  /** Whether its plans may hold a `RepeatStep`. Any other backend gets the turns one by one. */
  readonly repeats?: boolean;
  compile(plan: Plan<AnyStep>, note: (note: Note) => void): Promise<Program>;
  /** Called after all its programs are disposed. */
  dispose(): Promise<void>;
}
