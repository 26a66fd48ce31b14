// A model's kernels. Each is emitted once, and those that a plan adds are compiled together as one module.
import { type Kernel, KernelBuilder } from '../kernels/kernel.ts';
import { mathFunctions, mathImports } from '../lanes/math-imports.ts';
import { encodeModule, type FunctionCode } from '../wasm/encoding.ts';
import type { Heap } from './heap.ts';

export type KernelFunction = (record: number, arena: number, scratch: number) => void;

let libraryCount = 0;

export class Library {
  readonly id = ++libraryCount;
  readonly modules: WebAssembly.Module[] = [];
  readonly functions: KernelFunction[] = [];
  readonly #heap: Heap;
  readonly #indices = new Map<string, number>();
  #pending: FunctionCode[] = [];

  constructor(heap: Heap) {
    this.#heap = heap;
  }

  indexOf(kernel: Kernel): number {
    let index = this.#indices.get(kernel.key);
    if (index === undefined) {
      const fn = new KernelBuilder();
      kernel.emit(fn);
      index = this.#indices.size;
      this.#indices.set(kernel.key, index);
      this.#pending.push(fn.finish());
    }
    return index;
  }

  async compile(): Promise<void> {
    if (this.#pending.length === 0) return;
    const { memory, shared } = this.#heap;
    const bytes = encodeModule({ functions: this.#pending, imports: mathImports, shared });
    const { module, instance } = await WebAssembly.instantiate(bytes, { heap: { memory }, math: mathFunctions });
    this.#pending = [];
    this.modules.push(module);
    this.functions.push(...(Object.values(instance.exports) as KernelFunction[]));
  }
}
