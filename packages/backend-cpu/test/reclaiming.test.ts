import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test.each([
  ['disposed', 'a model that has run lets its file go, and a disposed one all else, while it is still referred to'],
  ['dropped', 'a model that is dropped frees its part of the heap, and stops the workers'],
  ['kept', 'a kept tensor holds the heap but not its model, and serves a later one'],
  ['stream', 'a stream that is dropped frees its state, and one that is held keeps its model'],
])('%s: %s', async (scenario) => {
  const args = ['--expose-gc', '--conditions=@tensel/source', '--import', 'tsx', 'reclaiming.ts', scenario];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: new URL('.', import.meta.url) });
  expect(stdout.trim()).toBe('reclaimed');
});
