import { SingleBar } from 'cli-progress';
import { oneLine } from './terminal.ts';

/** Shows a bar on a terminal while the work lasts, and leaves nothing behind. */
export async function withProgress<Result>(
  label: string,
  work: (onProgress: (share: number) => void) => Promise<Result>,
): Promise<Result> {
  const bar = new SingleBar({
    format: '{bar} {percentage}% {label}',
    barsize: 24,
    clearOnComplete: true,
    linewrap: true,
  });
  bar.start(1, 0, { label: oneLine(label) });
  try {
    return await work((share) => bar.update(share));
  } finally {
    bar.stop();
  }
}
