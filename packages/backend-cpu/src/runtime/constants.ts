import type { WideArray } from '@tensel/ops/internal';
import type { Heap } from './heap.ts';

export interface Constant {
  readonly address: number;
  release(): void;
}

interface Entry extends Constant {
  users: number;
}

/** A model's constants in the heap, each in the forms that kernels want, for as long as a program uses it. */
export class Constants {
  readonly #heap: Heap;
  readonly #forms = new WeakMap<WideArray, Map<string, Entry>>();

  constructor(heap: Heap) {
    this.#heap = heap;
  }

  /** `form` tells apart the things that are made from one array; `fill` writes this one. */
  acquire(data: WideArray, form: string, bytes: number, fill: (address: number) => void): Constant {
    const known = this.#forms.get(data)?.get(form);
    if (!known) return this.#add(data, form, bytes, fill);
    known.users++;
    return known;
  }

  #add(data: WideArray, form: string, bytes: number, fill: (address: number) => void): Constant {
    const forms = this.#forms.get(data) ?? new Map<string, Entry>();
    this.#forms.set(data, forms);
    const entry: Entry = {
      address: this.#heap.allocate(bytes),
      users: 1,
      release: () => {
        if (--entry.users > 0) return;
        forms.delete(form);
        this.#heap.free(entry.address, bytes);
      },
    };
    fill(entry.address);
    forms.set(form, entry);
    return entry;
  }
}
