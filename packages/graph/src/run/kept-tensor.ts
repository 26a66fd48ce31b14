import { type BackendBuffer, type Contents, hostReaderOf, isBuffer, retain } from '@tensel/ir/internal';
import { type AnyTensor, type DType, TenselError, type TensorData } from '@tensel/ops/internal';
import { RunTensor } from '../run-tensor.ts';
import { KeptMemory } from './collection.ts';

const keptMemory = /* @__PURE__ */ new KeptMemory();

function letGo(buffer: BackendBuffer): void {
  keptMemory.remove(buffer);
  buffer.release();
}

/** Frees the memory of kept tensors that were dropped without `dispose`. */
const dropped = /* @__PURE__ */ new FinalizationRegistry<BackendBuffer>(letGo);

/** An output that a run has left in the backend. It serves as an input, and never changes. */
export class KeptTensor {
  readonly dtype: DType;
  readonly shape: readonly number[];
  #contents: Contents | undefined;

  /** @internal */
  constructor({ dtype, shape, contents }: RunTensor) {
    this.dtype = dtype;
    this.shape = Object.freeze([...shape]);
    this.#contents = contents;
    retain(contents);
    if (!isBuffer(contents)) return;
    keptMemory.add(contents);
    dropped.register(this, contents, this);
  }

  /** A copy, as a plain tensor. */
  async read(): Promise<AnyTensor> {
    const tensor = this.share();
    try {
      const { dtype, shape, data } = await tensor.read();
      return { dtype, shape, data: isBuffer(tensor.contents) ? data : data.slice() } as AnyTensor;
    } finally {
      tensor.release();
    }
  }

  /** Frees its memory. Runs and reads that have been asked for still see it. */
  dispose(): void {
    if (this.#contents && isBuffer(this.#contents)) letGo(this.#contents);
    this.#contents = undefined;
    dropped.unregister(this);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal Where the elements lie on the host: a function that copies them at once, until this is disposed. */
  get hostReader(): (() => TensorData) | undefined {
    return this.#contents && hostReaderOf(this.#contents);
  }

  /** @internal The same memory for a run, which has to release it. */
  share(): RunTensor {
    if (!this.#contents) throw new TenselError('disposed', 'the kept tensor has been disposed');
    retain(this.#contents);
    return new RunTensor(this.dtype, this.shape, this.#contents, true);
  }
}
