import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from './workspace.ts';

/** What `npm run` tells its script about this repository would mislead an npm that works elsewhere. */
const INHERITED = /^(npm_(package_|lifecycle_|config_(local_prefix|loglevel))|INIT_CWD$)/i;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name))),
  // The install from git need not repeat the build that has just run on the same sources.
  TURBO_CACHE_DIR: join(root, '.turbo/cache'),
};

/** Gives the standard output. A failure shows all that the program printed. */
export async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
  } catch (error) {
    const { message, stdout } = error as Error & { stdout: string };
    throw new Error(`in ${cwd}: ${message}\n${stdout}`);
  }
}
