import { type LoadOptions, load, type Tensor } from '@tensel/testing/engine';
import { expect } from 'vitest';
import { type Cases, netOf } from './cases/net.ts';

export async function run(build: Cases[string], options: LoadOptions = {}): Promise<Record<string, Tensor>> {
  const net = netOf(build);
  await using model = await load(net.bytes(), { backend: 'reference', ...options });
  return await model.run(net.feeds);
}

export const failure = (code: string, message: RegExp) => ({
  name: 'TenselError',
  code,
  message: expect.stringMatching(message),
});
