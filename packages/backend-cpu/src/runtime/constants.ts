import { sameLayout, type View } from '@tensel/ir/internal';
import type { Heap } from './heap.ts';

export interface Block {
  readonly address: number;
  release(): void;
}

interface Constant extends Block {
  readonly view: View;
  readonly form: string;
  users: number;
}

/** A model's constants in the heap, each in the forms that kernels want, for as long as a program uses it. */
export class Constants {
  readonly #heap: Heap;
  readonly #forms = new WeakMap<object, Map<string, Constant>>();
  /** What the last plan asked for, in order. The next one mostly asks for the same, and comparing is quickest. */
  readonly #asked: (Constant | undefined)[] = [];

  constructor(heap: Heap) {
    this.#heap = heap;
  }

  /**
   * A plan's constant number `turn`. `form` tells apart the things that are made from one view, and is empty for all
   * of its storage as it is; `fill` writes this one.
   */
  acquire(turn: number, view: View, form: string, bytes: number, fill: (address: number) => void): Block {
    let constant = this.#asked[turn];
    const isSame =
      constant?.users &&
      constant.view.storage.constant === view.storage.constant &&
      constant.form === form &&
      (!form || sameLayout(constant.view, view));
    if (!constant || !isSame) constant = this.#find(view, form, bytes, fill);
    this.#asked[turn] = constant;
    constant.users++;
    return constant;
  }

  #find(view: View, form: string, bytes: number, fill: (address: number) => void): Constant {
    const data = view.storage.constant as object;
    const name = form && `${form} ${view.shape} ${view.strides} ${view.offset}`;
    const forms = this.#forms.get(data) ?? new Map<string, Constant>();
    const known = forms.get(name);
    if (known) return known;
    const constant: Constant = {
      address: this.#heap.allocate(bytes),
      view,
      form,
      users: 0,
      release: () => {
        if (--constant.users > 0) return;
        forms.delete(name);
        this.#heap.free(constant.address, bytes);
      },
    };
    fill(constant.address);
    this.#forms.set(data, forms.set(name, constant));
    return constant;
  }
}
