import { existsSync } from 'node:fs';
import { defineConfig } from 'tsup';

const present = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, `src/${name}.ts`]).filter(([, path]) => existsSync(path)));

// Shared by every package: paths are relative to the one being built.
export default defineConfig({
  entry: present(['index', 'internal', 'host/node', 'host/web']),
  dts: { entry: present(['index', 'internal']) },
  format: 'esm',
  target: 'es2022',
  external: ['#host'],
  removeNodeProtocol: false,
  clean: true,
});
