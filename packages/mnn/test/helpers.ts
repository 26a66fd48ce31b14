import { type LoadOptions, load, type Tensor } from '@tensel/testing/engine';
import { expect } from 'vitest';
import { type Cases, netOf } from './cases/case.ts';

export async function run(build: Cases[string], options: LoadOptions = {}): Promise<Record<string, Tensor>> {
  const net = netOf(build);
  const model = await load(net.file(), { backend: 'reference', threads: 1, externalData: net.weightFile, ...options });
  try {
    return await model.run(net.inputs);
  } finally {
    await model.dispose();
  }
}

/** The values of a net's first output. */
export async function valuesOf(build: Cases[string], options?: LoadOptions): Promise<number[]> {
  const [{ data }] = Object.values(await run(build, options));
  return Array.from(data as Float32Array);
}

export const failure = (code: string, message: RegExp) => ({
  name: 'TenselError',
  code,
  message: expect.stringMatching(message),
});
