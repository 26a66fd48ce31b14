import { defineConfig } from 'tsup';

// The engine is imported when a session is made, so this much can also be CommonJS.
export default defineConfig({
  entry: ['src/index.ts'],
  dts: { entry: { index: 'src/declarations.ts' }, compilerOptions: { customConditions: [] } },
  format: ['esm', 'cjs'],
  target: 'es2022',
  clean: true,
});
