// `npm run test:hosts -- [HOST...]`: a model, threads and OCR on the hosts that `npm test` does not have. Build first.
import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '../run.ts';
import { root } from '../workspace.ts';
import { firefox, visit, webKit } from './browsers.ts';
import { createProject } from './project.ts';

interface Report {
  error?: string;
  runs: { backend: string; target: string; notes: string[]; values: number[] }[];
  hasWorked?: boolean;
  video?: number[];
  text: string;
}

/** Neither runtime may look for updates or send a report of a crash. */
const OFFLINE = { DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };
const DENO = ['deno/deno', 'run', '--allow-all', '--cached-only'];

const tools = (await run(root, join(root, 'scripts/hosts/install'))).trim();
const folder = await mkdtemp(join(tmpdir(), 'tensel-hosts-'));
const expected = await createProject(folder);

function expectResults({ error, runs, text }: Report, backend: string): void {
  assert.ifError(error);
  for (const each of runs) {
    assert.equal(each.backend, backend);
    assert.deepEqual(each.values, runs[0].values, 'the results depend on the threads');
  }
  assert(
    expected.every((value, index) => Math.abs(value - runs[0].values[index]) < 1e-3),
    'the results are wrong',
  );
  assert.equal(text, 'Hello from Tensel');
}

function expectOnCpu(given: unknown, target: string, notes: string[] = []): void {
  const report = given as Report;
  expectResults(report, 'cpu');
  for (const each of report.runs) {
    assert.deepEqual([each.target, each.notes.filter((code) => code !== 'no-gpu')], [target, notes]);
  }
  assert(report.hasWorked, 'no worker took part in a run');
}

async function softwareGpu(): Promise<Record<string, string>> {
  return { VK_ICD_FILENAMES: (await run(root, join(root, '.ci/install-gpu'))).trim(), LP_NATIVE_VECTOR_WIDTH: '128' };
}

async function inRuntime([program, ...args]: string[], gpu?: Record<string, string>): Promise<unknown> {
  const variables = Object.entries({ ...OFFLINE, ...gpu }).map((entry) => entry.join('='));
  const command = [join(tools, program), ...args, 'in-runtime.mjs', gpu ? 'webgpu' : 'cpu'];
  return JSON.parse(await run(folder, 'env', ...variables, ...command));
}

const hosts: Record<string, () => Promise<unknown>> = {
  firefox: async () => expectOnCpu(await visit(firefox, folder), 'wasm'),
  webkit: async () => expectOnCpu(await visit(webKit, folder), 'wasm'),
  bun: async () => expectOnCpu(await inRuntime(['bun/bin/bun', '--no-install']), 'x64'),
  'old-bun': async () => expectOnCpu(await inRuntime(['old-bun/bin/bun', '--no-install']), 'wasm', ['no-machine-code']),
  deno: async () => expectOnCpu(await inRuntime(DENO), 'x64'),
  jest: () => run(folder, process.execPath, join(tools, 'jest/bin/jest.js')),
  async 'firefox-webgpu'() {
    const report = (await visit(firefox, folder, await softwareGpu())) as Report;
    expectResults(report, 'webgpu');
    assert.deepEqual(report.video, [16, 32, 48]);
  },
  'deno-webgpu': async () => expectResults((await inRuntime(DENO, await softwareGpu())) as Report, 'webgpu'),
};

const named = process.argv.slice(2);
for (const name of named.length > 0 ? named : Object.keys(hosts)) {
  const start = performance.now();
  try {
    assert(Object.hasOwn(hosts, name), `there is no such host; choose from ${Object.keys(hosts).join(', ')}`);
    await hosts[name]();
    console.log(`${name} passes, in ${((performance.now() - start) / 1000).toFixed(1)} s.`);
  } catch (error) {
    console.error(`${name} fails:`, error);
    process.exitCode = 1;
  }
}
await rm(folder, { recursive: true, maxRetries: 5 });
