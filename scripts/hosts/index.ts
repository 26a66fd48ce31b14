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
  hasWorked: boolean;
  text: string;
}

/** Neither runtime may look for updates or send a report of a crash. */
const OFFLINE = ['DENO_NO_UPDATE_CHECK=1', 'DO_NOT_TRACK=1'];

const tools = (await run(root, join(root, 'scripts/hosts/install'))).trim();
const folder = await mkdtemp(join(tmpdir(), 'tensel-hosts-'));
const expected = await createProject(folder);

function expectReport(report: unknown, target: string, ownNotes: string[] = []): void {
  const { error, runs, hasWorked, text } = report as Report;
  assert.ifError(error);
  for (const { values, notes, ...place } of runs) {
    assert.deepEqual(place, { backend: 'cpu', target });
    assert.deepEqual(
      notes.filter((code) => code !== 'no-gpu'),
      ownNotes,
    );
    assert.deepEqual(values, runs[0].values, 'the results depend on the threads');
  }
  assert(
    expected.every((value, index) => Math.abs(value - runs[0].values[index]) < 1e-3),
    'the results are wrong',
  );
  assert(hasWorked, 'no worker took part in a run');
  assert.equal(text, 'Hello from Tensel');
}

async function inRuntime(program: string, ...args: string[]): Promise<unknown> {
  return JSON.parse(await run(folder, 'env', ...OFFLINE, join(tools, program), ...args, 'in-runtime.mjs'));
}

const hosts: Record<string, () => Promise<unknown>> = {
  firefox: async () => expectReport(await visit(firefox, folder), 'wasm'),
  webkit: async () => expectReport(await visit(webKit, folder), 'wasm'),
  bun: async () => expectReport(await inRuntime('bun/bin/bun', '--no-install'), 'x64'),
  'old-bun': async () => expectReport(await inRuntime('old-bun/bin/bun', '--no-install'), 'wasm', ['no-machine-code']),
  deno: async () => expectReport(await inRuntime('deno/deno', 'run', '--allow-all', '--cached-only'), 'x64'),
  jest: () => run(folder, process.execPath, join(tools, 'jest/bin/jest.js')),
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
