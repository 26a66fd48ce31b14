import { defaultClientConditions, defineConfig } from 'vite';

/** Cross-origin isolation, which gives the `cpu` backend its threads. `public/_headers` repeats it for static hosts. */
const headers = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

export default defineConfig({
  base: './',
  appType: 'mpa',
  // The packages come from their sources, so they need no build first.
  resolve: { conditions: ['@tensel/source', ...defaultClientConditions] },
  worker: { format: 'es' },
  // The search for dependencies does not follow workers, and a late find reloads the page.
  optimizeDeps: { entries: ['index.html', 'src/engine/worker.ts'] },
  build: { assetsInlineLimit: 0 },
  server: { headers },
});
