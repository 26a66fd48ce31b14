// A model's kernels. Each is recorded once, and those that a plan adds are compiled together as one module.
import type { Kernel } from '../kernels/kernel.ts';
import { type Field, fieldsOf } from '../kernels/parameters.ts';
import type { KernelFunction, ModuleBuilder, Target } from '../vector/target.ts';
import type { Heap } from './heap.ts';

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
  #pending: ModuleBuilder | undefined;

  constructor(
    heap: Heap,
    readonly target: Target,
  ) {
    this.#heap = heap;
  }

  entryOf(kernel: Kernel): Entry {
    let entry = this.#entries.get(kernel.key);
    if (!entry) {
      this.#pending ??= this.target.createModule();
      this.#pending.add(kernel.record(this.target));
      entry = { index: this.#entries.size, fields: fieldsOf(kernel.parameters()) };
      this.#entries.set(kernel.key, entry);
    }
    return entry;
  }

  async compile(): Promise<void> {
    if (!this.#pending) return;
    const { functions, forWorkers } = await this.#pending.compile(this.#heap);
    this.#pending = undefined;
    if (forWorkers) this.modules.push(forWorkers);
    this.functions.push(...functions);
  }
}
