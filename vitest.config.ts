import { defineConfig } from 'vitest/config';

export default defineConfig({
  ssr: { resolve: { conditions: ['@tensel/source', 'node'] } },
  test: {
    include: ['{packages,apps}/*/test/**/*.test.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // No test changes shared state, and loading the engine once per file would double the run.
    isolate: false,
  },
});
