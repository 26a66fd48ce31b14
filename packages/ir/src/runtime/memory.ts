// The bound on a run's working memory, for the backends that take it from the host.
import { invalidInput, TenselError } from '@tensel/ops/internal';

export interface MemoryOptions {
  /** The most bytes that a run may take for its tensors, weights aside. Default 2 GiB. */
  memoryLimit?: number;
}

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MiB`;
}

export function memoryLimitOf({ memoryLimit = 2 ** 31 }: MemoryOptions): number {
  return memoryLimit > 0 ? memoryLimit : invalidInput(`memoryLimit is a number of bytes, not ${memoryLimit}`);
}

export function checkMemory(bytes: number, limit: number): void {
  if (bytes <= limit) return;
  const message = `these inputs need ${megabytes(bytes)} of working memory, past the memoryLimit of ${megabytes(limit)}`;
  throw new TenselError('limit', message);
}
