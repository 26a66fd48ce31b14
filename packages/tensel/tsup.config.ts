import { build, defineConfig } from 'tsup';
import shared from '../../tsup.config.ts';

/** Jest and Node before 20.19 cannot `require` an ES module, and Jest cannot import one later. So this holds all packages. */
async function bundleCommonJs(): Promise<void> {
  await build({
    config: false,
    entry: ['dist/index.js'],
    format: 'cjs',
    target: 'es2022',
    noExternal: [/^@tensel\//],
    removeNodeProtocol: false,
    shims: true,
    minifyWhitespace: true,
  });
}

export default defineConfig({ ...shared, onSuccess: bundleCommonJs });
