// What a page downloads of Tensel to run one model: it is bundled as a user would, run, and its chunks are counted.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { serialize } from 'node:v8';
import { gzipSync } from 'node:zlib';
import type { SeededModel } from '@tensel/testing/seeded-models';
import { type BuildOptions, buildSync, type OutputFile } from 'esbuild';

/** The most gzipped bytes that a page may load to run a usual ONNX model on `cpu`. */
export const PAGE_BUDGET = 140_000;

export interface Download {
  chunks: number;
  minified: number;
  gzipped: number;
}

/** Bundles a module's text for browsers, with the built packages. */
export function bundle(contents: string, options: BuildOptions = {}): OutputFile[] {
  const stdin = { contents, resolveDir: fileURLToPath(new URL('.', import.meta.url)) };
  return buildSync({ ...options, stdin, bundle: true, minify: true, format: 'esm', write: false }).outputFiles;
}

/** Each file is compressed alone, as it is served. */
export function downloadOf(files: readonly OutputFile[]): Download {
  return {
    chunks: files.length,
    minified: files.reduce((sum, { contents }) => sum + contents.length, 0),
    gzipped: files.reduce((sum, { contents }) => sum + gzipSync(contents).length, 0),
  };
}

// Node can run the browsers' bundle on one thread. More threads load nothing more: a worker's program is a string in it.
const PAGE = `import { readFileSync } from 'node:fs';
import { deserialize } from 'node:v8';
globalThis.loadedChunks = [];
const { load } = await import('./stdin.mjs');
const { bytes, inputs } = deserialize(readFileSync('model'));
await (await load(bytes, { backend: 'cpu', threads: 1 })).run(inputs);
console.log(JSON.stringify(loadedChunks));`;

/** The chunks that are loaded by the time that the model has run on `cpu`. */
export function chunksLoadedFor({ bytes, inputs }: Pick<SeededModel, 'bytes' | 'inputs'>): OutputFile[] {
  const folder = mkdtempSync(join(tmpdir(), 'tensel-page-'));
  try {
    const chunks = bundle("export * from 'tensel'", {
      splitting: true,
      outdir: folder,
      outExtension: { '.js': '.mjs' },
    });
    for (const [index, { path, text }] of chunks.entries()) writeFileSync(path, `loadedChunks.push(${index});${text}`);
    writeFileSync(join(folder, 'model'), serialize({ bytes, inputs }));
    writeFileSync(join(folder, 'page.mjs'), PAGE);
    const loaded: number[] = JSON.parse(
      execFileSync(process.execPath, ['page.mjs'], { cwd: folder, encoding: 'utf8' }),
    );
    return loaded.map((index) => chunks[index]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
