// A model's kernels. Each is emitted once, and those that a plan adds are compiled together as one module.
import { type Kernel, KernelBuilder } from '../kernels/kernel.ts';
import { type Field, fieldsOf } from '../kernels/parameters.ts';
import { mathFunctions, mathImports } from '../lanes/math-imports.ts';
import { encodeModule, type FunctionCode } from '../wasm/encoding.ts';
import type { Heap } from './heap.ts';

export type KernelFunction = (record: number, arena: number, scratch: number) => void;

export interface Entry {
  readonly index: number;
  readonly fields: readonly Field[];
}

let libraryCount = 0;

export class Library {
  readonly id = ++libraryCount;
  readonly modules: WebAssembly.Module[] = [];
  readonly functions: KernelFunction[] = [];
  readonly #heap: Heap;
  readonly #entries = new Map<string, Entry>();
  #pending: FunctionCode[] = [];

  constructor(heap: Heap) {
    this.#heap = heap;
  }

  entryOf(kernel: Kernel): Entry {
    let entry = this.#entries.get(kernel.key);
    if (!entry) {
      const fn = new KernelBuilder();
      kernel.emit(fn);
      entry = { index: this.#entries.size, fields: fieldsOf(kernel.parameters()) };
      this.#entries.set(kernel.key, entry);
      this.#pending.push(fn.finish());
    }
    return entry;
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
