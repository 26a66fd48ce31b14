import { defineConfig } from 'vitest/config';
import { compactWgsl, WGSL_FILES } from './scripts/build/wgsl.ts';

/** Whether the packages' entries come from their `dist`, as they are published. */
const isBuilt = Boolean(process.env.TENSEL_TEST_BUILT);
const toBuilt = { find: /^\.\.\/src\/(index|internal)\.ts$/, replacement: '../dist/$1.js' };

export default defineConfig({
  ssr: { resolve: { conditions: isBuilt ? ['node'] : ['@tensel/source', 'node'] } },
  resolve: { alias: isBuilt ? [toBuilt] : [] },
  // Shaders are always tested as they are published.
  plugins: [{ name: 'wgsl', enforce: 'pre', transform: { filter: { id: WGSL_FILES }, handler: compactWgsl } }],
  test: {
    include: ['{packages,apps}/*/test/**/*.test.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // No test changes shared state, and loading the engine once per file would double the run.
    isolate: false,
  },
});
