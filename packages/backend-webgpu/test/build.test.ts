import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

test('the built package imports Dawn in a way that bundlers do not follow', () => {
  const host = readFileSync(new URL('../dist/host/node.js', import.meta.url), 'utf8');
  expect(host).toMatch(/import\(\s*\/\* webpackIgnore: true \*\/\s*\/\* @vite-ignore \*\/\s*DAWN\s*\)/);
});
