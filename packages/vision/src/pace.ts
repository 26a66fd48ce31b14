import { isPauseDue, pause } from '@tensel/ir/internal';

/** Await it between small pieces of work: it keeps the event loop alive and notices an abort. */
export async function pace(signal: AbortSignal | undefined): Promise<void> {
  if (isPauseDue()) await pause(signal);
}
