import { defineConfig } from 'vitest/config';
import shared from '../../vitest.config.ts';

export default defineConfig({
  ssr: shared.ssr,
  test: {
    include: ['browser-test/*.test.ts'],
    env: shared.test?.env,
    globalSetup: 'browser-test/build-site.ts',
    // A GPU that is emulated in software takes every core.
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000 } },
  },
});
