import { defineConfig } from 'vitest/config';
import { compactWgsl, WGSL_FILES } from './scripts/build/wgsl.ts';

/** With `TENSEL_TEST_BUILT`, a package that is imported by its name comes from its `dist`. */
const conditions = process.env.TENSEL_TEST_BUILT ? ['node'] : ['@tensel/source', 'node'];

export default defineConfig({
  ssr: { resolve: { conditions } },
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
