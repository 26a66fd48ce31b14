import { BackendBuffer, type Constant, type Contents, readContents } from '@tensel/ir/internal';
import type { DType, Shape, Tensor, TensorData } from '@tensel/ops/internal';

/** A tensor during a run: an input, or what one stage leaves for the next. */
export class RunTensor {
  readonly #source: Contents | Constant;
  #hostCopy: TensorData | undefined;

  /**
   * A `Constant` follows from shapes and weights alone, so a plan may rely on its values. Contents that are `isBorrowed`
   * belong to something that outlives the run. Either is in the dtype's own format.
   */
  constructor(
    readonly dtype: DType,
    readonly shape: Shape,
    source: Contents | Constant,
    readonly isBorrowed = false,
  ) {
    this.#source = source;
  }

  static of({ dtype, shape, data }: Tensor): RunTensor {
    return new RunTensor(dtype, shape, data);
  }

  get constant(): Constant | undefined {
    const source = this.#source;
    return ArrayBuffer.isView(source) || source instanceof BackendBuffer ? undefined : source;
  }

  get contents(): Contents {
    return this.constant?.read() ?? (this.#source as Contents);
  }

  /** The same values, as ones that a plan may not rely on. One plan then serves whatever they are. */
  asVariable(): RunTensor {
    return this.constant ? new RunTensor(this.dtype, this.shape, this.contents, true) : this;
  }

  /** On the host. Leave the data unchanged. */
  async read(signal?: AbortSignal): Promise<Tensor> {
    this.#hostCopy ??= await readContents(this.contents, signal);
    return { dtype: this.dtype, shape: [...this.shape], data: this.#hostCopy };
  }

  retain(): void {
    if (this.#source instanceof BackendBuffer) this.#source.retain();
  }

  release(): void {
    if (this.#source instanceof BackendBuffer) this.#source.release();
  }
}

export function releaseAll(tensors: Iterable<RunTensor>): void {
  for (const tensor of tensors) tensor.release();
}
