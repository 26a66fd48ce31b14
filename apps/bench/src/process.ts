import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Runs an ES module's text in a new Node process, where `args` is its arguments, and parses what it prints. */
export function runInNewProcess<Result>(program: string, args: unknown[]): Result {
  // A file, since a peer's workers would inherit the flags of `node -e`; and here, so that it finds the packages.
  const script = fileURLToPath(new URL(`program-${process.pid}.mjs`, import.meta.url));
  writeFileSync(script, `const args = JSON.parse(process.argv[2]);\n${program}\nprocess.exit();`);
  try {
    return JSON.parse(execFileSync(process.execPath, [script, JSON.stringify(args)], { encoding: 'utf8' }));
  } finally {
    rmSync(script);
  }
}
