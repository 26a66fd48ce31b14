import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createGraph, load } from '../src/index.ts';

const hasMachineCode = ['linux', 'win32'].includes(process.platform) && process.arch === 'x64';

function relu() {
  const graph = createGraph();
  return graph.build({ y: graph.apply('relu', [graph.input('x', 'float32', [2])]) });
}

test.each([
  [{ backend: 'cpu', target: 'wasm' }, 'wasm'],
  [{ backend: 'reference', target: 'x64' }, undefined],
  [{}, hasMachineCode ? 'x64' : 'wasm'],
])('with %j the target is %s, also once the model is disposed', async (options, target) => {
  const model = await load(relu(), options);
  expect(model.target).toBe(target);
  await model.dispose();
  expect(model.target).toBe(target);
});

test('an unknown target is refused', () =>
  expect(load(relu(), { target: 'arm' })).rejects.toThrow('there is no target "arm"; choose auto, wasm or x64'));

const PROGRAM = `import { createGraph, load } from 'tensel';
const builder = createGraph();
const graph = builder.build({ y: builder.apply('relu', [builder.input('x', 'float32', [2])]) });
const model = await load(graph);
const { y } = await model.run({ x: { data: Float32Array.of(-1, 2), shape: [2] } });
const { code } = await load(graph, { target: 'x64' }).catch((error) => error);
console.log(JSON.stringify({ target: model.target, notes: model.notes, y: [...y.data], code }));`;

describe.runIf(hasMachineCode)('without the add-on, auto takes WebAssembly and x64 is refused', () => {
  const workspace = fileURLToPath(new URL('../../..', import.meta.url));
  let folder: string;

  beforeAll(async () => {
    const { buildSync } = await import(join(workspace, 'apps/bench/node_modules/esbuild/lib/main.js'));
    folder = await mkdtemp(join(tmpdir(), 'tensel-bundle-'));
    const stdin = { contents: PROGRAM, resolveDir: join(workspace, 'apps/bench') };
    const options = { bundle: true, platform: 'node', format: 'esm', conditions: ['@tensel/source'], write: false };
    await writeFile(join(folder, 'server.mjs'), buildSync({ ...options, stdin }).outputFiles[0].contents);
  });
  afterAll(() => rm(folder, { recursive: true }));

  test.each([
    ['in a server bundle', [], {}, /koffi is not installed, or a bundle has left it behind/],
    ['under --no-addons', ['--no-addons'], { NODE_PATH: join(workspace, 'node_modules') }, /koffi does not load/],
  ])('%s', async (_name, flags, env, reason) => {
    const { stdout } = await promisify(execFile)(process.execPath, [...flags, 'server.mjs'], { cwd: folder, env });
    const notes = [{ code: 'no-machine-code', message: expect.stringMatching(reason) }];
    expect(JSON.parse(stdout)).toEqual({ target: 'wasm', notes, y: [0, 2], code: 'device' });
  });
});
