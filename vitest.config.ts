import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

/** Whether the packages' entries come from their `dist`, as they are published. */
const isBuilt = Boolean(process.env.TENSEL_TEST_BUILT);
const toBuilt = { find: /^\.\.\/src\/(index|internal)\.ts$/, replacement: '../dist/$1.js' };
/** With `TENSEL_TEST_TARGET`, `load` takes WebAssembly or a lower level where it would take the best machine code. */
const toForced = {
  find: /^@tensel\/target-x64$/,
  replacement: fileURLToPath(new URL('packages/target-x64/test/forced.ts', import.meta.url)),
};

export default defineConfig({
  ssr: { resolve: { conditions: isBuilt ? ['node'] : ['@tensel/source', 'node'] } },
  resolve: { alias: [...(isBuilt ? [toBuilt] : []), ...(process.env.TENSEL_TEST_TARGET ? [toForced] : [])] },
  test: {
    include: ['{packages,apps}/*/test/**/*.test.ts'],
    // No test, nor a process that one starts, can download a model: `fetch` refuses this scheme.
    env: { HF_ENDPOINT: 'offline:' },
    setupFiles: isBuilt ? [] : ['packages/graph/test/verify-plans.ts'],
    // The default spares a core, which halves a machine of two.
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // No test changes shared state, and loading the engine once per file would double the run.
    isolate: false,
  },
});
