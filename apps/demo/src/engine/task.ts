import type { BackendName, Note, Progress } from 'tensel';
import { fileSize } from '../wording.ts';

export type BackendChoice = 'auto' | 'cpu' | 'webgpu';

export interface Stage {
  label: string;
  amount?: string;
  /** From 0 to 1, where it is known. */
  share?: number;
}

export type Report = (stage: Stage) => void;

/** What every run tells about itself. */
export interface Measured {
  backend: BackendName;
  notes: Note[];
  milliseconds: number;
}

export function downloadStage({ loaded, total }: Progress): Stage {
  const label = 'Downloading';
  if (total === null) return { label, amount: fileSize(loaded) };
  return { label, amount: `${fileSize(loaded)} of ${fileSize(total)}`, share: loaded / total };
}

export async function measure<Result>(
  runner: Pick<Measured, 'backend' | 'notes'>,
  work: () => Promise<Result>,
): Promise<[Result, Measured]> {
  const start = performance.now();
  const result = await work();
  return [result, { milliseconds: performance.now() - start, backend: runner.backend, notes: runner.notes }];
}
