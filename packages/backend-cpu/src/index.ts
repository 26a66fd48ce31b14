export type { CpuOptions } from './options.ts';
export { createCpuBackend } from './wasm-backend.ts';
