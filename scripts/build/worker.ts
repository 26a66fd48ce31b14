// The workers' program is a string, so that bundlers leave it alone. That would leave it unminified too.
import { minify } from 'terser';

export const WORKER_FILE = /backend-cpu.src.runtime.protocol\.ts$/;

const PROGRAM = /(?<=WORKER_SOURCE = `)[^`]+/;

/** The `WORKER_FILE`, with only white space and local names taken out of the program. */
export async function compactWorker(source: string): Promise<string> {
  const [program] = source.match(PROGRAM) ?? [];
  if (!program) throw new Error('WORKER_SOURCE is not where the build expects it');
  // The constants that it takes in pass as global variables.
  const { code = '' } = await minify(program.replace(/\$\{(\w+)\}/g, '__$1__'), { compress: false, ecma: 2020 });
  return source.replace(PROGRAM, () => code.replace(/__(\w+?)__/g, (_, name) => `\${${name}}`));
}
