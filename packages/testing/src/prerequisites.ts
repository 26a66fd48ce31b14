// Some tests need more than Node.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export function findOnPath(program: string): string | undefined {
  const paths = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, program));
  return paths.find((path) => existsSync(path));
}

/** Says what is left out, or under CI fails. */
export function leaveOut(tests: string, reason: string): false {
  if (process.env.CI === 'true') throw new Error(`${reason}, so ${tests} cannot run: see .ci/install-gpu`);
  console.warn(`${reason}: ${tests} are left out.`);
  return false;
}
