// Writes each library's `api-report.md`. With `--check` it writes nothing, and fails if one is stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describeExports } from './declarations.ts';
import { entryOf, libraryProgram } from './program.ts';
import { libraries, root } from './workspace.ts';

const program = libraryProgram();

for (const library of libraries) {
  const { folder, manifest } = library;
  const report = [
    `# Exports of \`${manifest.name}\``,
    'Written by `npm run api`. What lacks `export` cannot be imported, but shows in what can.',
    `\`\`\`ts\n${describeExports(program, entryOf(library)).join('\n\n')}\n\`\`\`\n`,
  ].join('\n\n');
  const path = join(folder, 'api-report.md');
  if (existsSync(path) && readFileSync(path, 'utf8') === report) continue;
  if (process.argv.includes('--check')) {
    console.error(`${relative(root, path)} is stale: run \`npm run api\`, and review the change.`);
    process.exitCode = 1;
  } else {
    writeFileSync(path, report);
    console.log(`Wrote ${relative(root, path)}`);
  }
}
