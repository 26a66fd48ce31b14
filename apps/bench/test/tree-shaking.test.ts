import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';

/** What a bundler keeps of a built package. */
function bundle(folder, names) {
  const resolveDir = fileURLToPath(new URL(`../../../packages/${folder}/dist`, import.meta.url));
  const stdin = { contents: `export { ${names} } from './index.js'`, resolveDir };
  return buildSync({ stdin, bundle: true, minify: true, format: 'esm', write: false }).outputFiles[0].text;
}

test.each([
  ['formats', 'toHalf', 'encodeTexels', 'unorm-int8'],
  ['math', 'compare', 'remquo', 'quotient'],
  ['sampler', 'createSampler', 'pictureToTensor', 'letterbox'],
  ['sampler', 'createSampler', 'createImage', 'unorm-int8'],
  ['sampler', 'readImage', 'pictureToTensor', 'letterbox'],
])('from %s, %s comes without %s', (folder, wanted, other, trace) => {
  expect(bundle(folder, other)).toContain(trace);
  expect(bundle(folder, wanted)).not.toContain(trace);
});
