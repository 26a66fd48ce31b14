// Runs the built program, in a folder of its own.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect } from 'vitest';

export const rootPath = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
export const samplePath = rootPath('scripts/sample.png');
export const programPath = rootPath('apps/cli/dist/index.js');

export function runProcess(file, args, options) {
  return new Promise((resolve) => {
    execFile(file, args, options, (error, stdout, stderr) => {
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr });
    });
  });
}

export const runNode = (args, options) => runProcess(process.execPath, args, options);

export function createWorkspace() {
  const folder = mkdtempSync(join(tmpdir(), 'tensel-cli-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const tensel = (...args) => runNode([programPath, ...args], { cwd: folder });
  return {
    folder,
    tensel,
    path: (name) => join(folder, name),
    write: (name, content) => writeFileSync(join(folder, name), content),
    /** What a command that succeeds prints with --json. */
    async json(...args) {
      const { code, stdout, stderr } = await tensel(...args, '--json');
      expect(code, stderr).toBe(0);
      // A command must not hand its own flags to `load` or a job.
      expect(stderr).not.toContain('unknown option');
      return JSON.parse(stdout);
    },
  };
}

export function expectFailure(result, code, message) {
  expect(result).toEqual({ code, stdout: '', stderr: expect.stringMatching(/^error: [^\n]+\n$/) });
  expect(result.stderr).toMatch(message);
}
