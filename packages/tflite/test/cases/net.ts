import { narrow, rangeOf, sizeOf, wideTensor } from '@tensel/ops/internal';
import { seededRandom } from '@tensel/testing/seeded-values';
import { type TensorSpec, TfliteWriter } from '@tensel/testing/tflite-writer';

export type Cases = Record<string, (net: Net) => unknown>;

export const [SAME, VALID] = [0, 1];
export const [RELU, RELU_N1_TO_1, RELU6, TANH] = [1, 2, 3, 4];
export const [INT32, INT64] = [2, 4];
export const FLOAT = {};
export const BOOL = { type: 'bool' };
export const INTEGER = { type: 'int32' };

export const strided = (strideY: number, strideX = strideY, padding = SAME) => ({ strideY, strideX, padding });

/** A file with seeded weights, and the inputs for it. */
export class Net extends TfliteWriter {
  readonly feeds = {};
  readonly #random = seededRandom(1);

  /** Eighths from -2 to 2, or integers from all of a narrow type's range. */
  values(shape: number[], type = 'float32'): number[] {
    const [lowest, highest] = type.includes('float') ? [-16, 16] : rangeOf(type as 'int8').map(Number);
    const unit = type.includes('float') ? 1 / 8 : 1;
    // Signed weights leave the lowest level out.
    return Array.from(
      { length: sizeOf(shape) },
      () => (highest - Math.floor(this.#random() * (highest - lowest))) * unit,
    );
  }

  x(shape: number[], spec: TensorSpec = {}, values = this.values(shape, spec.type)): number {
    const name = `x${this.inputs.length}`;
    this.feeds[name] = narrow(wideTensor((spec.type ?? 'float32') as 'int8', shape, values));
    return this.input({ name, shape, ...spec });
  }

  indices(values: number[], shape = [values.length]): number {
    return this.x(shape, INTEGER, values);
  }

  weights(shape: number[], spec: TensorSpec = {}): number {
    return this.tensor({ shape, data: this.values(shape, spec.type), ...spec });
  }
}

export function netOf(build: Cases[string]): Net {
  const net = new Net();
  build(net);
  return net;
}
