// Runs the examples of a Markdown page, so that the page cannot drift from the code.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';

export interface ExampleOptions {
  /** The folder in which the examples find the files that they name. Default: the page's. */
  cwd?: string;
  /** The folder whose package resolves the examples' imports. Default: the page's. */
  importFrom?: URL;
}

export interface ExampleResults {
  /** How many `// →` results were checked. */
  checked: number;
  stdout: string;
}

const EXAMPLE = /^```ts\n(.*?)^```$/gms;
const STATED_RESULT = /^( *)(.+); +\/\/ → (.+)$/gm;

const PRELUDE = `import { deepStrictEqual as __deepEqual } from 'node:assert';
const __plain = (value) => {
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value, __plain);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, __plain(item)]));
};
`;

/**
 * Runs the page's blocks marked `ts`, joined in order, as one program in a process of its own. A line
 * `expression; // → value` is checked, with typed arrays counting as lists. Blocks marked otherwise are not run.
 */
export async function runReadmeExamples(page: URL, options: ExampleOptions = {}): Promise<ExampleResults> {
  const { cwd = fileURLToPath(new URL('.', page)), importFrom = page } = options;
  const blocks = [...(await readFile(page, 'utf8')).matchAll(EXAMPLE)].map(([, code]) => code);
  if (blocks.length === 0) throw new Error(`${fileURLToPath(page)} has no ts example`);
  const code = blocks.join('\n');

  const script = fileURLToPath(new URL(`.example-${randomUUID()}.mts`, importFrom));
  await writeFile(script, PRELUDE + code.replace(STATED_RESULT, '$1__deepEqual(__plain($2), $3);'));
  try {
    const loader = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
    const flags = ['--conditions=@tensel/source', '--import', loader];
    const { stdout } = await promisify(execFile)(process.execPath, [...flags, script], { cwd });
    return { checked: code.match(STATED_RESULT)?.length ?? 0, stdout };
  } finally {
    await rm(script);
  }
}
