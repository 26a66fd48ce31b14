import { createX64Target } from '../../target-x64/src/internal.ts';
import { levels } from '../../target-x64/test/levels.ts';
import { createWasmTarget } from '../src/wasm/target.ts';

export const wasmTarget = { ...createWasmTarget(), label: 'wasm' };
export const x64Targets = levels.map((level) => ({ ...createX64Target(level), label: level.name }));

/** WebAssembly, the best level and the least. Those between differ from one of them only in their dot products. */
export const targets = [wasmTarget, ...new Set([x64Targets[0], x64Targets.at(-1)].filter(Boolean))];
