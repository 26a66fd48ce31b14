import { defineConfig } from 'vitest/config';
import shared from '../../vitest.config.ts';

// These install the tarballs that `npm run release` has packed.
export default defineConfig({
  ssr: shared.ssr,
  test: { include: ['library-test/*.test.ts'], testTimeout: 300_000, hookTimeout: 600_000 },
});
