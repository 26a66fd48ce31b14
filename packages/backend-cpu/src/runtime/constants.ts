import { byteLengthOf, type Constant, type Format, isPauseDue, pause, Weight } from '@tensel/ir/internal';
import type { TensorData } from '@tensel/ops/internal';
import type { Heap } from './heap.ts';

/** A way in which kernels want a constant laid out. */
export interface Form {
  readonly format: Format;
  readonly length: number;
  /** Writes it, and yields after each short piece. The heap may grow meanwhile, so each piece asks for `target` anew. */
  write(source: TensorData, target: () => TensorData): Iterable<void>;
  /** Gives the constant's elements back, in a new array. Only a form that holds them all, exactly, has this. */
  readonly restore?: (packed: TensorData) => TensorData;
}

/** One form of one constant, in the heap. */
export interface PackedConstant {
  readonly constant: Constant;
  readonly key: string;
  readonly form: Form;
  readonly address: number;
  isWritten: boolean;
  users: number;
}

/** Elements. The planner reads small weights for each new size, and a second copy of them costs next to nothing. */
const SMALLEST_TAKEN_OVER = 4096;
const ELEMENTS_PER_PIECE = 2 ** 18;

/** All of a constant's elements, as they are. */
export function rawForm({ format, length }: Constant): Form {
  return {
    format,
    length,
    *write(source, target) {
      for (let start = 0; start < length; start += ELEMENTS_PER_PIECE) {
        target().set(source.subarray(start, start + ELEMENTS_PER_PIECE) as never, start);
        yield;
      }
    },
    restore: (packed) => packed.slice(),
  };
}

/** A model's constants in the heap, each in the forms that kernels want, for as long as a program uses it. */
export class Constants {
  readonly #heap: Heap;
  readonly #packed = new Map<Constant, Map<string, PackedConstant>>();
  /** The forms that are the only copy of a weight. */
  readonly #takenOver: PackedConstant[] = [];

  constructor(heap: Heap) {
    this.#heap = heap;
  }

  /** Finds a form or makes room for it, to be filled by `write`. `key` tells apart the forms of one constant. */
  acquire(constant: Constant, key: string, describe: () => Form): PackedConstant {
    const forms = this.#packed.get(constant) ?? new Map<string, PackedConstant>();
    let packed = forms.get(key);
    if (!packed) {
      const form = describe();
      packed = { constant, key, form, address: this.#heap.allocate(byteLengthOf(form)), isWritten: false, users: 0 };
      this.#packed.set(constant, forms.set(key, packed));
    }
    packed.users++;
    return packed;
  }

  /** Gives a function that releases all that the list then holds. It refers to nothing else of a compilation. */
  releaserOf(acquired: readonly PackedConstant[]): () => void {
    return () => {
      for (const packed of acquired) this.#release(packed);
    };
  }

  /** Writes those that are not written yet. A constant is read once, however many forms it gets. */
  async write(acquired: readonly PackedConstant[], signal?: AbortSignal): Promise<void> {
    for (const { constant, isWritten } of acquired) {
      if (isWritten) continue;
      const forms = [...(this.#packed.get(constant) as Map<string, PackedConstant>).values()];
      const source = constant.read();
      for (const packed of forms.filter((each) => !each.isWritten)) {
        for (const _piece of packed.form.write(source, () => this.#arrayOf(packed))) {
          if (isPauseDue()) await pause(signal);
        }
        packed.isWritten = true;
      }
      this.#takeOver(constant, forms);
    }
  }

  /** Frees the weights. Programs have released all else. */
  dispose(): void {
    for (const packed of this.#takenOver.splice(0)) this.#release(packed);
  }

  #release(packed: PackedConstant): void {
    if (--packed.users > 0) return;
    const forms = this.#packed.get(packed.constant) as Map<string, PackedConstant>;
    forms.delete(packed.key);
    if (forms.size === 0) this.#packed.delete(packed.constant);
    this.#heap.free(packed.address, byteLengthOf(packed.form));
  }

  #arrayOf({ form, address, users }: PackedConstant): TensorData {
    if (users === 0) throw new Error('a weight is read after its backend has been disposed');
    return this.#heap.array(form.format, address, form.length);
  }

  #takeOver(constant: Constant, forms: readonly PackedConstant[]): void {
    if (!(constant instanceof Weight) || constant.isTakenOver || constant.length < SMALLEST_TAKEN_OVER) return;
    const packed = forms.find(({ form }) => form.restore);
    const restore = packed?.form.restore;
    if (!restore) return;
    packed.users++;
    this.#takenOver.push(packed);
    constant.takeOver(() => restore(this.#arrayOf(packed)));
  }
}
