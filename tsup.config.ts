import { existsSync } from 'node:fs';
import { defineConfig } from 'tsup';

const present = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, `src/${name}.ts`]).filter(([, path]) => existsSync(path)));

// Shared by every package: paths are relative to the one being built.
export default defineConfig({
  entry: present(['index', 'internal', 'reading/flatbuffers', 'host/node', 'host/web']),
  dts: {
    entry: present(['index', 'internal', 'reading/flatbuffers']),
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
  treeshake: { moduleSideEffects: false },
});
