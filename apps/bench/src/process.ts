import { execFileSync } from 'node:child_process';

/** Runs an ES module's text in a new Node process, where `args` is its arguments, and parses what it prints. */
export function runInNewProcess<Result>(program: string, args: unknown[]): Result {
  const script = `const args = JSON.parse(process.argv[1]);\n${program}\nprocess.exit();`;
  const flags = ['--input-type=module', '-e', script, JSON.stringify(args)];
  return JSON.parse(execFileSync(process.execPath, flags, { cwd: new URL('.', import.meta.url), encoding: 'utf8' }));
}
