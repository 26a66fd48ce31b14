// The models under `models` in the external test data: today's architectures at their real sizes, with seeded weights.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { testDataPath } from '@tensel/testing/data';
import type { Tensor } from 'tensel';
import type { Row } from './table.ts';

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

/** Where activations are rounded to 8 bits, one flipped level spreads, and correct engines differ by this much. */
export function toleranceOf(name: string): number {
  if (/-(q8|qdq|qop|genai-q4)$/.test(name)) return 0.03;
  return name.endsWith('-fp16') ? 5e-3 : 2e-4;
}

/** A row for each model, or for those listed in `TENSEL_BENCH_ONLY`. One that fails does not stop the others. */
export async function rowsFor(names: readonly string[], measure: (name: string) => Promise<Row>): Promise<Row[]> {
  const only = process.env.TENSEL_BENCH_ONLY?.split(',');
  const unknown = only?.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new Error(`There is no model "${unknown}". Choose from: ${names.join(', ')}.`);
  const rows: Row[] = [];
  for (const name of names.filter((each) => only?.includes(each) ?? true)) {
    const row = await measure(name).catch((error) => {
      process.exitCode = 1;
      return { Failure: `${error}`.split('\n')[0] };
    });
    rows.push({ Model: name, ...row });
    console.error(`${rows.length}. ${name} ${'Failure' in row ? 'has failed' : 'is done'}`);
  }
  return rows;
}
