import { invalidInput } from './errors.ts';
import { resultDType, rowExpression, sharedDType } from './expression/dtypes.ts';
import { evaluate, type StridedArray } from './expression/evaluate.ts';
import { operand } from './expression/expression.ts';
import { type ElementwiseName, elementwiseRows } from './expression/table.ts';
import { bytesOf, narrow, scalarTypes, type WideTensor, wideArrayTypes, widen } from './scalar.ts';
import { broadcastShapes, denseStrides, type Shape, sizeOf } from './shape.ts';
import { checkShape, checkTensor, type Tensor } from './tensor.ts';

function broadcast({ shape: own, data }: WideTensor, shape: Shape): StridedArray {
  const strides = denseStrides(own).map((stride, axis) => (own[axis] === 1 ? 0 : stride));
  return { data, strides: [...Array<number>(shape.length - own.length).fill(0), ...strides], offset: 0 };
}

/** Applies one element-wise operator to tensors, with broadcasting. */
export function elementwise(name: ElementwiseName, ...operands: Tensor[]): Tensor {
  if (!Object.hasOwn(elementwiseRows, name)) invalidInput(`there is no element-wise operator ${JSON.stringify(name)}`);
  for (const [index, tensor] of operands.entries()) checkTensor(tensor, `operand ${index} of ${name}`);
  const shared = sharedDType(
    name,
    operands.map((tensor) => tensor.dtype),
  );
  const shape = broadcastShapes(operands.map((tensor) => tensor.shape));
  const expression = rowExpression(
    name,
    shared,
    operands.map(({ dtype }, index) => operand(index, scalarTypes[dtype])),
  );
  checkShape(shape, bytesOf(expression.type));
  const result = { dtype: resultDType(name, shared), shape, data: new wideArrayTypes[expression.type](sizeOf(shape)) };
  const inputs = operands.map((tensor) => broadcast(widen(tensor), shape));
  evaluate(expression, shape, inputs, broadcast(result, shape));
  return narrow(result);
}
