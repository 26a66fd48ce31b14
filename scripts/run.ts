import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** What `npm run` tells its script about this repository would mislead an npm that works elsewhere. */
const INHERITED = /^(npm_(package_|lifecycle_|config_(local_prefix|loglevel))|INIT_CWD$)/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));

/** Gives the standard output. A failure shows all that the program printed. */
export async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
  } catch (error) {
    const { message, stdout } = error as Error & { stdout: string };
    throw new Error(`in ${cwd}: ${message}\n${stdout}`);
  }
}
