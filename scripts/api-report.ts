// Writes each library's `api-report.md` from its built declarations. With `--check` it fails if one is stale instead.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { extractDeclarations } from './api-extractor.ts';
import { libraries, root } from './workspace.ts';

const isExport = (declaration: string): boolean => declaration.startsWith('export ');
const nameOf = (declaration: string): string | undefined =>
  /^(?:abstract )?(?:class|const|enum|function|interface|type) (\w+)/.exec(declaration)?.[1];

/** The words of a declaration, but for strings and the names of members and parameters. */
function mentionsIn(declaration: string): Set<string | undefined> {
  return new Set(declaration.replace(/'.*?'|".*?"|\w+(\??:|\()/g, '').match(/\w+/g));
}

/**
 * The exports, and then the types that they mention. API Extractor also lists all that an `@internal` type mentions,
 * which would make the report follow every change inside the engine.
 */
function visibleIn(declarations: readonly string[], exportedElsewhere: ReadonlySet<string>): string[] {
  const exports = declarations.filter(isExport);
  const others = declarations.filter((each) => !isExport(each) && !exportedElsewhere.has(`export ${each}`));
  const visible = new Set(exports);
  // The set grows while it is walked.
  for (const declaration of visible) {
    const mentions = mentionsIn(declaration);
    for (const other of others) if (mentions.has(nameOf(other))) visible.add(other);
  }
  return [...exports, ...others.filter((other) => visible.has(other))];
}

function settle(path: string, report: string): void {
  if (existsSync(path) && readFileSync(path, 'utf8') === report) return;
  if (process.argv.includes('--check')) {
    console.error(`${relative(root, path)} is stale: run \`npm run api\`, and review the change.`);
    process.exitCode = 1;
  } else {
    writeFileSync(path, report);
    console.log(`Wrote ${relative(root, path)}`);
  }
}

const declarations = extractDeclarations(libraries);
const allExports = new Set(declarations.flat().filter(isExport));

for (const [index, { folder, manifest }] of libraries.entries()) {
  const report = [
    `# Exports of \`${manifest.name}\``,
    'Written by `npm run api`. What lacks `export` cannot be imported, but shows in what can.\n' +
      'A type that is only named here is exported by another package, or is opaque to users.',
    `\`\`\`ts\n${visibleIn(declarations[index], allExports).join('\n\n')}\n\`\`\`\n`,
  ];
  settle(join(folder, 'api-report.md'), report.join('\n\n'));
}
