import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { expect, test } from 'vitest';
import manifest from '../package.json' with { type: 'json' };
import * as source from '../src/index.ts';
import { addModel } from './models.ts';

/** As Jest does by default: in a script that can neither `import` nor `require` an ES module. */
function requireAsJest(path) {
  const module = { exports: {} };
  const require = createRequire(path);
  const builtInOnly = (name) => require(`node:${name.replace('node:', '')}`);
  const scope = { module, exports: module.exports, require: builtInOnly, __filename: path, __dirname: dirname(path) };
  compileFunction(readFileSync(path, 'utf8'), Object.keys(scope))(...Object.values(scope));
  return module.exports;
}

test('the build for CommonJS has every export, declares it, and runs a model', async () => {
  const { default: code, types } = manifest.exports['.'].require;
  const pathOf = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));
  const tensel = requireAsJest(pathOf(code));
  const declared = readFileSync(pathOf(types), 'utf8').match(/(?<=^export declare const )\w+/gm);
  for (const names of [Object.keys(tensel), declared]) expect(names.sort()).toEqual(Object.keys(source).sort());

  await using model = await tensel.load(addModel(), { backend: 'cpu', target: 'wasm', threads: 1 });
  const { y } = await model.run({ x: { shape: [3], data: new Float32Array(3) } });
  expect([...y.data]).toEqual([1, 2, 3]);
});
