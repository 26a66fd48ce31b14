import * as common from 'onnxruntime-common';

/** A program may hold several copies of `onnxruntime-common`, and libraries test the tensors of all against this class. */
export function isTensor(value: unknown): value is common.Tensor {
  const { dims, type, reshape } = Object(value);
  return Array.isArray(dims) && typeof type === 'string' && typeof reshape === 'function';
}

/** ONNX Runtime's class with its overloads erased, which TypeScript cannot extend otherwise. */
const CommonTensor: new (...args: unknown[]) => common.Tensor = common.Tensor as never;

export class Tensor extends CommonTensor {
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a subclass inherits this method, and must not match all tensors
    return this === Tensor ? isTensor(value) : Function.prototype[Symbol.hasInstance].call(this, value);
  }
}
