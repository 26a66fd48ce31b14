// Addressing as a few straight runs, for axes that are too long for a table with an entry for each index.

import { addressIndex, type IndexAddressing } from '../addressing.ts';

export type PeriodicAddressing = Exclude<IndexAddressing, 'clamp' | 'clamp-to-edge'>;

/** `count` neighbouring elements from `start` on, forwards or backwards. */
export interface AddressRun {
  start: number;
  count: number;
  step: 1 | -1;
}

/** After how many indices the elements come again. */
export function periodOf(size: number, addressing: PeriodicAddressing): number {
  return { repeat: size, 'mirrored-repeat': 2 * size, reflect: Math.max(1, 2 * size - 2) }[addressing];
}

/** The elements that `length` indices from `first` on stand for. A period has at most four runs. */
export function addressRuns(first: number, length: number, size: number, addressing: PeriodicAddressing): AddressRun[] {
  const runs: AddressRun[] = [];
  const end = first + length;
  for (let index = first; index < end; ) {
    const start = addressIndex(index, size, addressing);
    const step = addressIndex(index + 1, size, addressing) - start;
    const toEdge = step === 1 ? size - start : step === -1 ? start + 1 : 1;
    const count = Math.min(toEdge, end - index);
    runs.push({ start, count, step: step === -1 ? -1 : 1 });
    index += count;
  }
  return runs;
}
