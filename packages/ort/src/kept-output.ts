import type * as common from 'onnxruntime-common';
import type { KeptTensor, TensorData } from 'tensel';
import { Tensor } from './tensor.ts';

type Location = common.Tensor.DataLocation;

/**
 * An output that stays in the backend, so that it costs no copy as an input. Whoever reads its data may change them, so
 * from then on it is an ordinary tensor.
 */
export class KeptOutput extends Tensor {
  #kept: KeptTensor | undefined;
  #plain: common.Tensor | undefined;
  readonly #location: Location;

  constructor(kept: KeptTensor, location: Location) {
    // The base class takes no tensor without data, so it gets an empty one and lets go of it.
    super('bool', []);
    Tensor.prototype.dispose.call(this);
    const dims = [...kept.shape];
    Object.assign(this, { type: kept.dtype, dims, size: dims.reduce((size, length) => size * length, 1) });
    this.#kept = kept;
    this.#location = location;
  }

  /** Nothing once the data have been read, or once `dims` have been changed, as transformers.js does to reshape. */
  get kept(): KeptTensor | undefined {
    return `${this.dims}` === `${this.#kept?.shape}` ? this.#kept : undefined;
  }

  override get location(): Location {
    return this.#kept ? this.#location : (this.#plain?.location ?? 'none');
  }

  override get data(): common.Tensor['data'] {
    const read = this.#kept?.hostReader;
    if (read) this.#become(read());
    if (this.#kept) throw new Error('The data is not on CPU. Use `getData()` to download it.');
    if (!this.#plain) throw new Error('The tensor is disposed.');
    return this.#plain.data;
  }

  override get gpuBuffer(): never {
    throw new Error(
      "Tensel keeps a decoder's cache in no buffer of its own: pass the tensor to `run`, or use `getData()`",
    );
  }

  override async getData(): Promise<common.Tensor['data']> {
    const read = await this.#kept?.read();
    if (read && this.#kept) this.#become(read.data);
    return this.data;
  }

  override reshape(dims: readonly number[]): common.Tensor {
    return new Tensor(this.type, this.data, dims);
  }

  override dispose(): void {
    this.#kept?.dispose();
    this.#kept = undefined;
    this.#plain = undefined;
  }

  #become(data: TensorData): void {
    this.dispose();
    this.#plain = new Tensor(this.type, data);
  }
}
