// WebAssembly with 128-bit SIMD. Its tiles are tuned for V8 on x86-64.
import { indicesTo } from '@tensel/ops/internal';
import type { KernelFunction, ModuleBuilder, Target } from '../vector/target.ts';
import { append, type Code, encodeModule, type FunctionCode } from './encoding.ts';
import { writeFunction, ZERO_VECTOR } from './function.ts';
import { type Lowerings, loweringsFor, MATH_IMPORTS, RELAXED_FMA } from './operations.ts';
import { LANES } from './output.ts';

/** What modules import as `math`. */
export const mathFunctions: WebAssembly.ModuleImports = Object.create(Math, {
  rem: { value: (a: number, b: number): number => a % b },
});

/** Each kernel has to be optimised before the first result. For less work, that takes longer than fifty runs would gain. */
const OWN_KERNEL_CYCLES = 3_000_000;
const DROP = 0x1a;

/** The smallest module that computes a value. */
function probe(value: Code): Uint8Array<ArrayBuffer> {
  return encodeModule({ functions: [{ locals: [], body: append([], [value, DROP]) }], imports: [], shared: false });
}

// V8 in Node 20 starts with the last sum, or with the first where there is no epilogue. Loading in another order
// than it multiplies costs a sixth of the speed.
function rowOrder(rows: number, hasEpilogue: boolean): number[] {
  return hasEpilogue ? indicesTo(rows).reverse() : indicesTo(rows);
}

function createModule(lowerings: Lowerings): ModuleBuilder {
  const functions: FunctionCode[] = [];
  return {
    add(kernel) {
      functions.push(writeFunction(kernel, lowerings));
    },
    async compile({ memory, shared }) {
      const bytes = encodeModule({ functions, imports: MATH_IMPORTS, shared });
      const { module, instance } = await WebAssembly.instantiate(bytes, { heap: { memory }, math: mathFunctions });
      return { functions: Object.values(instance.exports) as KernelFunction[], forWorkers: module };
    },
  };
}

/** Throws the engine's error where WebAssembly with SIMD cannot be compiled. */
export function createWasmTarget(): Target {
  new WebAssembly.Module(probe(ZERO_VECTOR));
  const fma = WebAssembly.validate(probe([ZERO_VECTOR, ZERO_VECTOR, ZERO_VECTOR, RELAXED_FMA]));
  const lowerings = loweringsFor(fma);
  return {
    name: 'wasm',
    lanes: LANES,
    // V8 keeps one of the processor's 16 for itself.
    registers: 15,
    supports: { fma, dotQuads: false, halves: false },
    // 8 sums, 2 vectors of the right matrix, 4 values of the left and a product fill the registers. With fused
    // multiply-adds the loop has time to move a pointer for each row, so all layers share their kernels.
    productTile: { rows: 4, columns: 2 * LANES, ownKernelCycles: fma ? Infinity : OWN_KERNEL_CYCLES, rowOrder },
    // Long chains of taps need seven sums to keep the processor busy, and those leave registers for five weights.
    depthwiseTile: { narrow: 4, wide: 7 },
    warmsUp: true,
    reordersCode: true,
    createModule: () => createModule(lowerings),
  };
}
