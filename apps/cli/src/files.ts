// Writing results without harm to what was given.
import { constants, statSync } from 'node:fs';
import { access, chmod, mkdir, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '@tensel/ops/internal';
import { TenselError } from 'tensel';
import { UsageError } from './arguments.ts';

/** The same for all names of one file, links included. */
function identityOf(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}

export function protectInputs(inputs: readonly string[], outputs: readonly string[]): void {
  const taken = new Set(inputs.map(identityOf).filter(Boolean));
  const clash = outputs.find((path) => taken.has(identityOf(path)));
  if (clash) throw new UsageError(`${clash} is an input and would be overwritten; choose another output`);
}

/** Numbers the names that would meet in one folder, also where case does not count. */
export function distinctNames(names: readonly string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let candidate = name;
    for (let number = 2; taken.has(candidate.toLowerCase()); number++) candidate = `${name}-${number}`;
    taken.add(candidate.toLowerCase());
    return candidate;
  });
}

/** Writes beside the file and then renames, so that a failure leaves what was there. */
async function replace(path: string, content: string | Uint8Array): Promise<void> {
  const existing = statSync(path, { bigint: true, throwIfNoEntry: false });
  // A pipe or a device, such as /dev/stdout, has nothing to lose.
  if (existing && !existing.isFile()) return writeFile(path, content);
  // A rename would pass over a link, and over a file's protection.
  const target = existing ? await realpath(path) : path;
  if (existing) await access(target, constants.W_OK);
  const partial = join(dirname(target), `.tensel-${crypto.randomUUID()}`);
  try {
    await writeFile(partial, content);
    if (existing) await chmod(partial, Number(existing.mode));
    await rename(partial, target);
  } finally {
    await rm(partial, { force: true });
  }
}

export async function save(path: string, content: string | Uint8Array): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await replace(path, content);
  } catch (error) {
    throw new TenselError('io', `cannot write ${path}: ${messageOf(error)}`, { cause: error });
  }
}
