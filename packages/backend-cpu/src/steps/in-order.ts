import { type Schedule, type Span, split } from './schedule.ts';

/** Threads cannot share a line, so only an abort gains by a cut across it. */
const SHORTEST_PART_CYCLES = 1_000_000;

/**
 * Cuts work on independent lines, each of which has to be walked in order. Threads share out the lines, in multiples
 * of `unit`. Long lines are also cut into parts, which wait for each other.
 */
export function scheduleInOrder(
  schedule: Schedule,
  lines: number,
  length: number,
  cycles: number,
  addCall: (lines: Span, part: Span) => void,
  unit = 1,
): void {
  const pieces = schedule.piecesFor(cycles);
  const lineSpans = split(lines, pieces, unit);
  for (const part of split(length, Math.min(pieces, cycles / SHORTEST_PART_CYCLES) / lineSpans.length)) {
    for (const span of lineSpans) {
      schedule.task();
      addCall(span, part);
    }
    schedule.barrier();
  }
}
