import type { CpuOptions } from '@tensel/backend-cpu';
import { createBackendOn } from '@tensel/backend-cpu/internal';
import type { Backend } from '@tensel/ir/internal';
import { createX64Target } from './target.ts';

/** The `cpu` backend for one model, on machine code. It fails with the code `device` where that cannot run. */
export function createX64Backend(options: CpuOptions = {}): Backend {
  return createBackendOn(createX64Target(), options);
}
