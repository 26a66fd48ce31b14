// Apart from `backend.ts`, whose declarations name WebAssembly's types. A user in Node does not have those.
import type { Backend } from '@tensel/ir/internal';
import { createBackendOn, openWasmTarget } from './backend.ts';
import type { CpuOptions } from './options.ts';

/** A backend for one model, on WebAssembly. It fails with the code `device` where WebAssembly cannot be compiled. */
export function createCpuBackend(options: CpuOptions = {}): Backend {
  return createBackendOn(openWasmTarget(), options);
}
