import {
  type DType,
  invalidInput,
  isFloat,
  narrow,
  rangeOf,
  type Tensor,
  widen,
  wideTensor,
} from '@tensel/ops/internal';

/** NumPy saves 64-bit values unless told otherwise. Floats may round here; nothing else may change. */
export function convert(tensor: Tensor, dtype: DType): Tensor {
  const { data } = widen(tensor);
  if (!isFloat(dtype)) {
    const [lowest, highest] = rangeOf(dtype);
    for (const value of data) {
      const fits = Number.isInteger(Number(value)) && value >= lowest && value <= highest;
      if (!fits) invalidInput(`it is ${tensor.dtype} and holds ${value}, but the model takes ${dtype}`);
    }
  }
  return narrow(wideTensor(dtype, tensor.shape, data));
}
