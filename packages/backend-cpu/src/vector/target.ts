import type { TargetName } from '@tensel/ir/internal';
import type { KernelCode } from './code.ts';

/**
 * No target's vector is longer. Every block of memory ends in this much padding, so a vector may be loaded from
 * the place of any element. Only a thread's scratch has its padding written.
 */
export const MAX_VECTOR_BYTES = 64;

export const CACHE_LINE = 64;

/** Takes three addresses in the heap, which `kernels/address.ts` describes. */
export type KernelFunction = (record: number, arena: number, scratch: number) => void;

/** Functions in the process's own memory, which a worker calls through an add-on. */
export interface MachineCode {
  /** The add-on's path, and the address and C types of a function that calls its last argument with the others. */
  readonly caller: {
    readonly addon: string;
    readonly address: number;
    readonly result: string;
    readonly parameters: readonly string[];
  };
  readonly entries: readonly number[];
}

export interface CompiledModule {
  /** In the order in which the kernels were added. */
  readonly functions: readonly KernelFunction[];
  /** What a worker makes its own functions from. A backend whose target lacks it must be given one thread. */
  readonly forWorkers?: WebAssembly.Module | MachineCode;
  /** Gives back what the garbage collector cannot. No function may be called afterwards. */
  free?(): void;
}

/** The step that wanted the kernel is then scheduled for the target's `fallback`. */
export class UnsupportedKernel extends Error {}

/** Kernels that are compiled together. */
export interface ModuleBuilder {
  /** It may throw `UnsupportedKernel`, and has then added nothing. */
  add(kernel: KernelCode): void;
  compile(heap: { readonly memory: WebAssembly.Memory; readonly shared: boolean }): Promise<CompiledModule>;
}

/** The results of a product whose sums stay in registers. */
export interface TileShape {
  readonly rows: number;
  /** A multiple of the lanes. Weights are packed in panels of this many columns, padded to whole vectors. */
  readonly columns: number;
}

/** The usual tile of the product kernel. Attention always takes this one. */
export interface ProductTile extends TileShape {
  /** Tiles of other widths, for the matrices that they cover with less waste. */
  readonly others?: readonly TileShape[];
  /** A layer of more cycles than this gets a kernel of its own, with the stride of its rows fixed. */
  readonly ownKernelCycles: number;
  /** In which order an iteration should load the rows. */
  rowOrder(rows: number, hasEpilogue: boolean): number[];
}

/** What kernels are compiled for. Kernel sources and steps take from it all that depends on the processor. */
export interface Target {
  readonly name: TargetName;
  /** The 32-bit lanes of a vector, a power of two. Depthwise weights are packed in panels of this many channels. */
  readonly lanes: number;
  /** The vectors that a loop can keep in registers. */
  readonly registers: number;
  readonly supports: {
    /** Whether `f32x.fma` is one instruction. It works either way. */
    readonly fma: boolean;
    /** Whether `i32x.dotQuads` is one instruction. It works either way. */
    readonly dotQuads: boolean;
    /** Whether it has `f32x.fromHalf` and `i32x.toHalf`. If not, `lanes/halves.ts` builds them from other operations. */
    readonly halves: boolean;
    /** Whether it takes `prefetch` statements. If not, the builder leaves them out. */
    readonly prefetch?: boolean;
  };
  readonly productTile: ProductTile;
  /** The pixels that depthwise windows and pools compute together: for short windows or rows, and for long ones. */
  readonly depthwiseTile: { readonly narrow: number; readonly wide: number };
  /** Whether a kernel is slow in its first calls, while the engine optimises it on another core. */
  readonly warmsUp?: boolean;
  /** Whether the engine orders a loop's body as it likes. V8 starts all unrolled work at once, and spills most of it. */
  readonly reordersCode?: boolean;
  /** For the steps with a kernel that this target cannot compile. */
  readonly fallback?: Target;
  createModule(): ModuleBuilder;
}
