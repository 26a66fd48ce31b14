import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

// Prints the stacks of failures in a reader, the builder, the planner, the cpu backend and the sampler.
const PROGRAM = `import { createImage } from '@tensel/sampler';
import { createGraph, load } from 'tensel';
Error.stackTraceLimit = Infinity;
// V8's own wording: tsx turns on source maps, with which Node words a frame otherwise.
Error.prepareStackTrace = (_, frames) => frames.map((frame) => ' at ' + frame + '\\n').join('');

async function multiply(shape, options) {
  const graph = createGraph();
  const x = graph.input('x', 'float32');
  const model = await load(graph.build({ y: graph.apply('matmul', [x, x]) }), { backend: 'cpu', ...options });
  await model.run({ x: { shape, data: new Float32Array(shape[0] * shape[1]) } });
}

const failures = [
  () => load(Uint8Array.of(8, 7, 58, 4, 10, 9, 0, 0)),
  async () => createGraph().apply('relu', []),
  () => multiply([2, 3]),
  () => multiply([64, 64], { memoryLimit: 1024 }),
  async () => createImage({ kind: '2d', order: 'r', type: 'float', size: [0, 1] }),
];
const stacksOf = (error) => (error ? error.stack + stacksOf(error.cause) : '');
const stacks = [];
for (const fail of failures) stacks.push(await fail().then(() => '', stacksOf));
console.log(JSON.stringify(stacks));`;

/** For each failure, the functions in its stack that lie in a package's `src` or `dist`. */
function namesIn(folder, ...nodeFlags) {
  const cwd = fileURLToPath(new URL('..', import.meta.url));
  const printed = execFileSync(process.execPath, [...nodeFlags, '--input-type=module'], { cwd, input: PROGRAM });
  const named = new RegExp(
    String.raw`at (?:async )?(?:new )?(\S+) (?:\[as \S+\] )?\(.*/packages/[\w-]+/${folder}/`,
    'g',
  );
  return JSON.parse(printed).map((stack) => [...stack.matchAll(named)].map(([, name]) => withoutMarks(name)));
}

/** Where two modules of a bundle use one name, it becomes `name2` or `name$1`; a class that names itself becomes `_Name`. */
const withoutMarks = (name) => name.replace(/^_|\$?\d+(?=\.|$)/g, '');

test("the built packages' stack traces have the names that the sources have", () => {
  const ofSources = namesIn('src', '--import=tsx', '--conditions=@tensel/source');
  for (const names of ofSources) expect(names.length).toBeGreaterThan(1);
  expect(namesIn('dist')).toEqual(ofSources);
});

const packages = fileURLToPath(new URL('../../../packages', import.meta.url));
const published = readdirSync(packages).filter(
  (name) => !JSON.parse(readFileSync(join(packages, name, 'package.json'), 'utf8')).private,
);

/** A name that is declared or called as a function or a method, or declared as a class. */
const CALLABLE = /[\w$]+(?=\()|(?<=\bclass )[\w$]+/g;

function wordsIn(folder, extension, pattern) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(extension));
  return files.flatMap((file) => readFileSync(join(folder, file), 'utf8').match(pattern) ?? []).map(withoutMarks);
}

test.each(published)('the build of %s makes up no name for a function, a class or a method', (name) => {
  const known = new Set(wordsIn(join(packages, name, 'src'), '.ts', /[\w$]+/g));
  const callables = wordsIn(join(packages, name, 'dist'), '.js', CALLABLE);
  expect(callables.length).toBeGreaterThan(0);
  expect([...new Set(callables)].filter((callable) => !known.has(callable))).toEqual([]);
});
