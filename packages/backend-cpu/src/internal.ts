// For Tensel's own packages. Nothing here is promised to stay.
export { encodeModule } from './wasm/encoding.ts';
export { mulAdd } from './wasm/features.ts';
export { FunctionBuilder } from './wasm/function.ts';
export { f32x4, v128 } from './wasm/instructions.ts';
