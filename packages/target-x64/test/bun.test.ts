import { expect, onTestFinished, test } from 'vitest';
import { openHostSystem } from '../src/host/node.ts';

test.runIf(process.platform === 'linux' && process.arch === 'x64')('Bun gets no machine code before 1.4', () => {
  onTestFinished(() => void delete process.versions.bun);
  process.versions.bun = '1.3.14';
  expect(openHostSystem).toThrow('it needs Bun 1.4 or later');
  for (const version of ['1.4.0', '1.30.0']) {
    process.versions.bun = version;
    expect(openHostSystem).not.toThrow();
  }
});
