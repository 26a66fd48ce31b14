/** A map that keeps none of its values alive: an entry goes when nothing else refers to its value. */
export class WeakValueMap<Value extends object> {
  readonly #entries = new Map<string, WeakRef<Value>>();
  readonly #registry = new FinalizationRegistry<string>((key) => {
    if (!this.#entries.get(key)?.deref()) this.#entries.delete(key);
  });

  getOrCreate(key: string, create: () => Value): Value {
    let value = this.#entries.get(key)?.deref();
    if (!value) {
      value = create();
      this.#entries.set(key, new WeakRef(value));
      this.#registry.register(value, key);
    }
    return value;
  }
}
