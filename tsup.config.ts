import { existsSync, readFileSync } from 'node:fs';
import { defineConfig } from 'tsup';
import { foldConstants } from './scripts/build/constants.ts';
import shortNames from './scripts/build/short-names.json' with { type: 'json' };
import { compactWgsl, WGSL_FILES } from './scripts/build/wgsl.ts';

const present = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, `src/${name}.ts`]).filter(([, path]) => existsSync(path)));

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
  esbuildOptions(options) {
    options.mangleProps = new RegExp(`^(${Object.keys(shortNames).join('|')})$`);
    options.mangleCache = shortNames;
  },
  esbuildPlugins: [
    {
      name: 'wgsl',
      setup: ({ onLoad }) =>
        onLoad({ filter: WGSL_FILES }, async ({ path }) => ({
          contents: await compactWgsl(readFileSync(path, 'utf8')),
          loader: 'ts',
        })),
    },
  ],
  plugins: [{ name: 'constants', renderChunk: (_code, chunk) => foldConstants(chunk) }],
});
