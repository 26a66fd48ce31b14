export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

export async function timeOnce(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const ROUNDS = 7;
const TURN_MS = 150;
/** Lets threads that still spin after one contender's turn fall asleep before the next. */
const REST_MS = 60;

/** The median milliseconds of each contender. They take turns, so that all meet the same machine; the first round warms up. */
export async function timeInTurns<Name extends string>(
  contenders: Record<Name, () => unknown>,
): Promise<Record<Name, number>> {
  const entries = Object.entries<() => unknown>(contenders);
  const times = entries.map((): number[] => []);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [index, [, work]] of entries.entries()) {
      await new Promise((resolve) => setTimeout(resolve, REST_MS));
      const start = performance.now();
      do {
        const time = await timeOnce(work);
        if (round > 0) times[index].push(time);
      } while (performance.now() - start < TURN_MS);
    }
  }
  return Object.fromEntries(entries.map(([name], index) => [name, median(times[index])])) as Record<Name, number>;
}
