import type { Tensor } from '@tensel/testing/engine';
import { type MnnLayout, MnnWriter } from '@tensel/testing/mnn-writer';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';

/** A net under construction, with seeded values for its inputs and weights. */
export class Net extends MnnWriter {
  readonly inputs: Record<string, Tensor> = {};
  /** What goes into the file besides the operators. */
  frame: Parameters<MnnWriter['bytes']>[0] = {};
  weightFile: Uint8Array | undefined;
  readonly #random = seededRandom(7);

  values(length: number, deviation = 0.5, mean = 0): Float32Array {
    return seededTensor(this.#random, [length], deviation, mean).data;
  }

  levels(length: number, bound = 127): Int8Array {
    return Int8Array.from({ length }, () => Math.round((2 * this.#random() - 1) * bound));
  }

  given(shape: number[], data: Float32Array | Int32Array, layout: MnnLayout = 'NCHW'): string {
    const name = `x${Object.keys(this.inputs).length}`;
    const isFloat = data instanceof Float32Array;
    this.inputs[name] = { dtype: isFloat ? 'float32' : 'int32', shape, data };
    return this.input(name, shape, { layout, dataType: isFloat ? 'float' : 'int32' });
  }

  x(shape: number[], layout?: MnnLayout, deviation = 1, mean = 0): string {
    return this.given(shape, seededTensor(this.#random, shape, deviation, mean).data, layout);
  }

  packed(...shape: number[]): string {
    return this.x(shape, 'NC4HW4');
  }

  ints(values: number[], shape = [values.length]): string {
    return this.given(shape, new Int32Array(values));
  }

  weights(...shape: number[]): string {
    return this.constant(seededTensor(this.#random, shape, 0.5));
  }

  convert(x: string, dest: MnnLayout): string {
    return this.op('ConvertTensor', [x], { TensorConvertInfo: { dest } });
  }

  binary(opType: number, a: string, b: string): string {
    return this.op('BinaryOp', [a, b], { BinaryOp: { opType } });
  }

  /** Adds parts to the `.weight` file, and returns their offset and sizes. */
  external(...parts: ArrayBufferView[]): number[] {
    const before = this.weightFile ?? new Uint8Array(3);
    const bytes = parts.map((part) => new Uint8Array(part.buffer, part.byteOffset, part.byteLength));
    this.weightFile = Buffer.concat([before, ...bytes]);
    return [before.length, ...bytes.map((part) => part.length)];
  }

  file(): Uint8Array {
    return this.bytes(this.frame);
  }
}

export const [ADD, SUB, MUL, GREATER, LESS] = [0, 1, 2, 10, 12];

export type Cases = Record<string, (net: Net) => unknown>;

export function netOf(build: Cases[string]): Net {
  const net = new Net();
  build(net);
  return net;
}
