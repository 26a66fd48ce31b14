import { type Constant, formats } from '@tensel/ir/internal';
import { checkShape } from '@tensel/ops/internal';

export interface Packing {
  /** Fields with the first in the lowest bits. */
  readonly bytes: Uint8Array;
  readonly bits: 2 | 4 | 8;
  /** How many of a row's fields count, and how many it has. Without them there is no padding. */
  readonly row?: { readonly length: number; readonly stride: number };
}

/** Small integers as a file has them. They become a byte each only for whoever reads them. */
export class PackedIntegers implements Constant {
  #unpacked: Int8Array | Uint8Array | undefined;

  constructor(
    readonly format: 'i8' | 'u8',
    readonly length: number,
    readonly packing: Packing,
  ) {}

  read(): Int8Array | Uint8Array {
    this.#unpacked ??= this.#unpack();
    return this.#unpacked;
  }

  #unpack(): Int8Array | Uint8Array {
    const { format, length, packing } = this;
    const { bytes, bits, row = { length, stride: length } } = packing;
    checkShape([length], 4);
    const values = new formats[format].array(length) as Int8Array;
    const sign = format === 'i8' ? 1 << (bits - 1) : 0;
    for (let start = 0, first = 0; start < length; start += row.length, first += row.stride) {
      for (let index = 0; index < row.length; index++) {
        const bit = (first + index) * bits;
        values[start + index] = (((bytes[bit >>> 3] >> (bit & 7)) & ((1 << bits) - 1)) ^ sign) - sign;
      }
    }
    return values;
  }
}
