import { defineConfig } from 'tsup';

// The engine is imported when a session is made, so this much can also be CommonJS.
export default defineConfig({
  entry: ['src/index.ts'],
  dts: { entry: { index: 'src/declarations.ts' }, compilerOptions: { customConditions: [] } },
  format: ['esm', 'cjs'],
  target: 'es2022',
  // One helper is copied in from `@tensel/graph`. Splitting would also write that package's unused chunks.
  splitting: false,
  clean: true,
});
