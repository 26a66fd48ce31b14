// Writing results without harm to what was given.
import { statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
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

export async function save(path: string, content: string | Uint8Array): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
  } catch (error) {
    throw new TenselError('io', `cannot write ${path}: ${messageOf(error)}`, { cause: error });
  }
}
