import { checkShape, invalidModel, TenselError } from '@tensel/ops/internal';
import type { Table } from './flatbuffers.ts';

/** Thrown by the first operator that needs the `.weight` file, so that a model without one is never asked for it. */
export const NEEDS_WEIGHT_FILE = Symbol('needs the .weight file');

const MAX_WEIGHT_BYTES = 2 ** 31;

/** Hands out the weights that take more room than the model file gives them: external, packed and sparse ones. */
export class WeightStore {
  readonly #file: Uint8Array | undefined;
  #total = 0;

  constructor(file: Uint8Array | undefined) {
    this.#file = file;
  }

  /** Counts `length` floats against the limits, before they are allocated. */
  reserve(length: number): void {
    checkShape([length], 4);
    this.#total += 4 * length;
    if (this.#total > MAX_WEIGHT_BYTES) throw new TenselError('limit', 'the weights are past the limit of 2 GiB');
  }

  /** The field holds an offset, then the sizes in bytes of the parts that follow each other there. */
  parts(fields: Table, slot: number): Uint8Array[] | undefined {
    const external = fields.longs(slot);
    if (!external || external.length < 2) return undefined;
    const file = this.#file;
    if (!file) throw NEEDS_WEIGHT_FILE;
    let [end] = external;
    return external.slice(1).map((size) => {
      const start = end;
      end += size;
      if (start < 0 || size < 0 || end > file.length) {
        invalidModel(`its weights lie at bytes ${start} to ${end} of the .weight file, which has ${file.length}`);
      }
      this.reserve(Math.ceil(size / 4));
      return file.subarray(start, end);
    });
  }
}
