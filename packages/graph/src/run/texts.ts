import type { PortInfo } from '../graph.ts';

/** What an output's values are indices into, if the file has it as text. Any other labels name its columns. */
export function textsOf({ dtype, labels }: PortInfo): string[] | undefined {
  return dtype === 'int64' ? labels : undefined;
}
