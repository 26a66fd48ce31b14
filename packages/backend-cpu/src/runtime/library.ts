// A model's kernels. Each is recorded once, and those that a plan adds are compiled together: one module for each target.
import type { Kernel } from '../kernels/kernel.ts';
import { type Field, fieldsOf } from '../kernels/parameters.ts';
import type { Routines } from '../vector/builder.ts';
import {
  type CompiledModule,
  type KernelFunction,
  type ModuleBuilder,
  type Target,
  UnsupportedKernel,
} from '../vector/target.ts';
import type { Heap } from './heap.ts';
import type { WorkerModule } from './protocol.ts';

export interface Entry {
  readonly index: number;
  readonly fields: readonly Field[];
}

/** What the library has for one target. */
interface Shelf {
  readonly entries: Map<string, Entry | UnsupportedKernel>;
  pending?: { readonly builder: ModuleBuilder; readonly indices: number[] };
}

let libraryCount = 0;

export class Library {
  readonly id = ++libraryCount;
  readonly modules: WorkerModule[] = [];
  /** By the entries' indices. */
  readonly functions: KernelFunction[] = [];
  readonly #heap: Heap;
  readonly #shelves = new Map<Target, Shelf>();
  readonly #compiled: CompiledModule[] = [];
  #entryCount = 0;

  constructor(
    heap: Heap,
    readonly target: Target,
  ) {
    this.#heap = heap;
  }

  /** Whether the next run's kernels will all be new, and so slow at first. */
  get isCold(): boolean {
    return this.#compiled.length === 0 && this.target.warmsUp === true;
  }

  /** Throws `UnsupportedKernel` where the target cannot compile it. */
  entryOf(kernel: Kernel, target: Target, routines?: Routines): Entry {
    const shelf = this.#shelves.get(target) ?? { entries: new Map() };
    let entry = shelf.entries.get(kernel.key);
    if (!entry) {
      entry = this.#add(kernel, target, shelf, routines);
      this.#shelves.set(target, shelf);
      shelf.entries.set(kernel.key, entry);
    }
    if (entry instanceof UnsupportedKernel) throw entry;
    return entry;
  }

  async compile(): Promise<void> {
    for (const shelf of this.#shelves.values()) {
      if (!shelf.pending) continue;
      const { builder, indices } = shelf.pending;
      const compiled = await builder.compile(this.#heap);
      shelf.pending = undefined;
      this.#compiled.push(compiled);
      if (compiled.forWorkers) this.modules.push({ code: compiled.forWorkers, indices });
      for (const [place, index] of indices.entries()) this.functions[index] = compiled.functions[place];
    }
  }

  /** No thread may be running its kernels. */
  dispose(): void {
    this.functions.length = 0;
    for (const compiled of this.#compiled.splice(0)) compiled.free?.();
  }

  #add(kernel: Kernel, target: Target, shelf: Shelf, routines?: Routines): Entry | UnsupportedKernel {
    const pending = shelf.pending ?? { builder: target.createModule(), indices: [] };
    try {
      pending.builder.add(kernel.record(target, routines));
    } catch (error) {
      if (error instanceof UnsupportedKernel) return error;
      throw error;
    }
    shelf.pending = pending;
    pending.indices.push(this.#entryCount);
    return { index: this.#entryCount++, fields: fieldsOf(kernel.parameters()) };
  }
}
