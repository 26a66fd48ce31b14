// Programs hold no memory of their own: those of one model borrow the same buffers, since they run one at a time.
// Plans for similar sizes then bind the same buffers too, and so borrow their bind groups likewise.

interface Loan {
  readonly item: unknown;
  /** Where it is listed. */
  readonly list: Map<string, Loan>;
  readonly key: string;
  readonly free: ((item: never) => void) | undefined;
  users: number;
}

/** What a model's programs share, each by what it is made from and a key. An item lives while a lease holds it. */
export class SharedItems {
  readonly #lists = new WeakMap<object, Map<string, Loan>>();
  readonly #ids = new WeakMap<object, number>();
  #lastId = 0;

  listOf(owner: object): Map<string, Loan> {
    if (!this.#lists.has(owner)) this.#lists.set(owner, new Map());
    return this.#lists.get(owner) as Map<string, Loan>;
  }

  /** Stands for an object in a key. */
  idOf(object: object): number {
    if (!this.#ids.has(object)) this.#ids.set(object, ++this.#lastId);
    return this.#ids.get(object) as number;
  }
}

const destroy = (buffer: GPUBuffer): void => buffer.destroy();

/** What one program has borrowed. */
export class Lease {
  readonly #loans: Loan[] = [];

  constructor(
    readonly device: GPUDevice,
    readonly shared: SharedItems,
  ) {}

  /** Whether `borrow` would find a buffer. */
  isAvailable(owner: object, key: string): boolean {
    return this.shared.listOf(owner).has(key);
  }

  borrow(owner: object, key: string, create: () => GPUBuffer): GPUBuffer {
    return this.borrowItem(owner, key, create, destroy);
  }

  borrowItem<Item>(owner: object, key: string, create: () => Item, free?: (item: Item) => void): Item {
    const list = this.shared.listOf(owner);
    const loan = list.get(key) ?? { item: create(), list, key, free, users: 0 };
    if (loan.users++ === 0) list.set(key, loan);
    this.#loans.push(loan);
    return loan.item as Item;
  }

  end(): void {
    for (const loan of this.#loans.splice(0)) {
      if (--loan.users > 0) continue;
      loan.list.delete(loan.key);
      loan.free?.(loan.item as never);
    }
  }
}
