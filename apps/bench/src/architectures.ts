// The models under `models` in the external test data: today's architectures at their real sizes, with seeded weights.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { testDataPath } from '@tensel/testing/data';
import type { Tensor } from 'tensel';

export interface InputRecipe {
  name: string;
  shape: number[];
}

export interface Architecture {
  path: string;
  inputs: InputRecipe[];
  /** How people run it, where that is not with the same shapes each time. */
  loop?: 'lengths' | 'llama' | 'whisper';
}

/** What `build.mjs` there exports. */
export interface Builder {
  names(): string[];
  build(name: string, folder: string): Architecture;
  tensor(recipe: InputRecipe & { start?: number }, seed: number): Tensor;
}

export const builderUrl = (): string => pathToFileURL(testDataPath('models', 'build.mjs')).href;

/** `TENSEL_BENCH_MODELS` may name a folder in which the built models are kept from one time to the next. */
export async function withArchitectures(work: (builder: Builder, folder: string) => Promise<void>): Promise<void> {
  const scratch = await mkdtemp(join(tmpdir(), 'tensel-bench-'));
  try {
    await work(await import(builderUrl()), process.env.TENSEL_BENCH_MODELS || scratch);
  } finally {
    await rm(scratch, { recursive: true });
  }
}
