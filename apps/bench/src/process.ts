import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

// On Linux `maxRSS` starts from the parent's size, and so hides the peak of a smaller child.
const PROLOGUE = `const args = JSON.parse(process.argv[2]);
async function peakResidentBytes() {
  if (process.platform !== 'linux') return 1024 * process.resourceUsage().maxRSS;
  const { readFileSync } = await import('node:fs');
  return 1024 * /VmHWM:\\s*(\\d+) kB/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
}`;

/** Runs an ES module's text in a new Node process, and parses what it prints. It may use `args` and `peakResidentBytes()`. */
export function runInNewProcess<Result>(program: string, args: unknown[], nodeFlags: string[] = []): Result {
  // A file, since a peer's workers would inherit the flags of `node -e`; and here, so that it finds the packages.
  const script = fileURLToPath(new URL(`program-${process.pid}.mjs`, import.meta.url));
  writeFileSync(script, `${PROLOGUE}\n${program}\nprocess.exit();`);
  try {
    const command = [...nodeFlags, script, JSON.stringify(args)];
    return JSON.parse(execFileSync(process.execPath, command, { encoding: 'utf8' }));
  } finally {
    rmSync(script);
  }
}
