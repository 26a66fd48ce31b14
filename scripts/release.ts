// Packs the built packages into `release/`, and tries them as a user would. It publishes nothing.
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { tryGitInstall, tryTarballs } from './installs.ts';
import { run } from './run.ts';
import { type Package, publicPackages, root } from './workspace.ts';

const destination = join(root, 'release');

async function packAndLint({ folder, manifest }: Package): Promise<string> {
  const { filename } = JSON.parse(await run(folder, 'pnpm', 'pack', '--json', '--pack-destination', destination));
  await run(root, 'publint', 'run', filename, '--strict');
  if (manifest.exports) await run(root, 'attw', filename, '--profile', 'esm-only', '--no-definitely-typed');
  return filename;
}

async function checkTarballs(folder: string): Promise<void> {
  const tarballs: string[] = [];
  for (const each of publicPackages) tarballs.push(await packAndLint(each));
  console.log(`${tarballs.length} tarballs in ${destination} pass publint and attw.`);
  await tryTarballs(folder, tarballs);
  console.log('They install, run and compile in an empty folder.');
}

async function checkRepository(folder: string): Promise<void> {
  await tryGitInstall(folder);
  console.log('The repository installs from git, runs and compiles in an empty folder.');
}

await rm(destination, { recursive: true, force: true });
await mkdir(destination);
const scratch = await mkdtemp(join(tmpdir(), 'tensel-release-'));
const outcomes = await Promise.allSettled([
  checkTarballs(join(scratch, 'tarballs')),
  checkRepository(join(scratch, 'git')),
]);
const failures = outcomes.filter((outcome) => outcome.status === 'rejected');
for (const { reason } of failures) console.error(reason);
if (failures.length > 0) process.exitCode = 1;
else await rm(scratch, { recursive: true });
