// Fills the root's `dist`, which is what an install from git gets: the built packages, and an entry for each.
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { libraries, type Manifest, publicPackages, readManifest, root, shortName } from './workspace.ts';

const dist = join(root, 'dist');
const needsOf = (manifest: Manifest): Record<string, string> => ({
  ...manifest.dependencies,
  ...manifest.optionalDependencies,
});
const offered = needsOf(readManifest(root));
rmSync(dist, { recursive: true, force: true });

for (const { folder, manifest } of publicPackages) {
  for (const [name, range] of Object.entries(needsOf(manifest))) {
    if (!range.startsWith('workspace:') && offered[name] !== range) {
      throw new Error(`${manifest.name} depends on ${name} ${range}, so the root package.json has to as well`);
    }
  }
  // In a node_modules of their own, the packages find each other as they do when installed one by one.
  for (const path of ['package.json', ...manifest.files]) {
    cpSync(join(folder, path), join(dist, 'node_modules', manifest.name, path), { recursive: true });
  }
}

for (const library of libraries) {
  const entry = `export * from './node_modules/${library.manifest.name}/dist/index.js';\n`;
  for (const extension of ['js', 'd.ts']) writeFileSync(join(dist, `${shortName(library)}.${extension}`), entry);
}
writeFileSync(join(dist, 'tensel.cjs'), "module.exports = require('./node_modules/tensel/dist/index.cjs');\n");
writeFileSync(join(dist, 'tensel.d.cts'), "export * from './node_modules/tensel/index.cjs';\n");
const command = "#!/usr/bin/env node\nimport './node_modules/@tensel/cli/dist/index.js';\n";
writeFileSync(join(dist, 'cli.js'), command, { mode: 0o755 });
