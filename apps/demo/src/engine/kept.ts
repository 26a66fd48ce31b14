import type { JobOptions } from '@tensel/vision';
import { type BackendChoice, downloadStage, type Report } from './task.ts';

/** Keeps one of a kind for each backend. A download outlives the task that began it, and reports to the latest. */
export function kept<Made>(
  create: (options: JobOptions) => Promise<Made>,
): (backend: BackendChoice, report?: Report) => Promise<Made> {
  const made = new Map<BackendChoice, Promise<Made>>();
  const reports = new Map<BackendChoice, Report | undefined>();
  return (backend, report) => {
    reports.set(backend, report);
    const making =
      made.get(backend) ??
      create({ backend, onProgress: (progress) => reports.get(backend)?.(downloadStage(progress)) });
    made.set(backend, making);
    making.catch(() => made.delete(backend));
    return making;
  };
}
