import type { Table } from '@tensel/graph/internal/flatbuffers';
import { checkShape, invalidModel, TenselError, unsupported } from '@tensel/ops/internal';
import { type Op, parametersOf } from './net.ts';
import { Blob, Convolution, GroupNorm, LayerNorm, Scale, Tag } from './slots.ts';

/** The field that says where an operator's weights lie in the `.weight` file, for each kind of parameters that has one. */
const EXTERNAL_SLOTS = [
  [Tag.Blob, Blob.external],
  [Tag.Convolution, Convolution.external],
  [Tag.GroupNorm, GroupNorm.external],
  [Tag.LayerNorm, LayerNorm.external],
  [Tag.Scale, Scale.external],
] as const;

/** An offset, then the sizes in bytes of the parts that follow each other there. */
function externalIn(fields: Table | undefined, slot: number): readonly number[] | undefined {
  const external = fields?.longs(slot);
  return external && external.length >= 2 ? external : undefined;
}

export function needsWeightFile({ table }: Op): boolean {
  return EXTERNAL_SLOTS.some(([tag, slot]) => externalIn(parametersOf(table, tag), slot));
}

const MAX_WEIGHT_BYTES = 2 ** 31;

/** Hands out the weights that take more room than the model file gives them: external, packed and sparse ones. */
export class WeightStore {
  readonly #file: Uint8Array | undefined;
  #total = 0;

  constructor(file?: Uint8Array) {
    this.#file = file;
  }

  /** Counts `length` weights of `width` bytes against the limits, before they are allocated. */
  reserve(length: number, width = 4): void {
    checkShape([length], 4);
    this.#total += width * length;
    if (this.#total > MAX_WEIGHT_BYTES) throw new TenselError('limit', 'the weights are past the limit of 2 GiB');
  }

  /** The parts of the `.weight` file that a field points to, if it does. */
  parts(fields: Table, slot: number): Uint8Array[] | undefined {
    const external = externalIn(fields, slot);
    if (!external) return undefined;
    const file = this.#file ?? unsupported('weights in the .weight file for an operator of this kind');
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
