// For Tensel's own packages. Nothing here is promised to stay.
export { printKernels } from './print-kernels.ts';
export { KernelBuilder } from './vector/builder.ts';
export { loadVector } from './vector/memory.ts';
export { f32x } from './vector/operations.ts';
export { createWasmTarget } from './wasm/target.ts';
