import { existsSync, readFileSync } from 'node:fs';
import { defineConfig, type Options } from 'tsup';
import { foldConstants } from './scripts/build/constants.ts';
import shortNames from './scripts/build/short-names.json' with { type: 'json' };
import { compactWgsl, WGSL_FILES } from './scripts/build/wgsl.ts';
import { compactWorker, WORKER_FILE } from './scripts/build/worker.ts';

const present = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, `src/${name}.ts`]).filter(([, path]) => existsSync(path)));

type Plugin = NonNullable<Options['esbuildPlugins']>[number];

const rewriting = (filter: RegExp, rewrite: (source: string) => Promise<string>): Plugin => ({
  name: rewrite.name,
  setup: ({ onLoad }) =>
    onLoad({ filter }, async ({ path }) => ({ contents: await rewrite(readFileSync(path, 'utf8')), loader: 'ts' })),
});

// Shared by every package: paths are relative to the one being built.
export default defineConfig({
  entry: present(['index', 'internal', 'host/node', 'host/web']),
  dts: {
    entry: present(['index', 'internal']),
    // Other packages are read from their declarations, which is quicker than from their sources.
    compilerOptions: { customConditions: [], baseUrl: '.', paths: { '#host': ['src/host/web.ts'] } },
    // For `Symbol.asyncDispose`, whatever the user's `lib` is.
    banner: '/// <reference lib="esnext.disposable" />',
  },
  format: 'esm',
  target: 'es2022',
  external: ['#host'],
  removeNodeProtocol: false,
  clean: true,
  // A second pass drops what esbuild keeps of unused imports, and bundlers would carry along.
  treeshake: true,
  esbuildOptions(options) {
    options.mangleProps = new RegExp(`^(${Object.keys(shortNames).join('|')})$`);
    options.mangleCache = shortNames;
  },
  esbuildPlugins: [rewriting(WGSL_FILES, compactWgsl), rewriting(WORKER_FILE, compactWorker)],
  plugins: [{ name: 'constants', renderChunk: (_code, chunk) => foldConstants(chunk) }],
});
