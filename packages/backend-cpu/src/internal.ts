// For Tensel's own packages. Nothing here is promised to stay.
export { createBackendOn, openWasmTarget } from './backend.ts';
export { REGION_TABLE_OFFSET, SCRATCH_REGION, WORD_BYTES } from './kernels/address.ts';
export { printKernels } from './print-kernels.ts';
export { RESERVED_BYTES } from './runtime/heap.ts';
export { KernelBuilder } from './vector/builder.ts';
export * from './vector/code.ts';
export { ELEMENT_BYTES, load, loadVector } from './vector/memory.ts';
export { f32x, i32, i32x, lane, mask, offsetBy, select, withLane } from './vector/operations.ts';
export * from './vector/target.ts';
export { constant } from './vector/terms.ts';
export { floatBits } from './wasm/encoding.ts';
export { createWasmTarget } from './wasm/target.ts';
