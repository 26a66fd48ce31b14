import { invalidInput } from './errors.ts';
import { resultDType, rowExpression, sharedDType } from './expression/dtypes.ts';
import { operand } from './expression/expression.ts';
import { type ElementwiseName, elementwiseRows } from './expression/table.ts';
import { runMap } from './reference/map.ts';
import { bytesOf, narrow, scalarTypes, type WideArray, type WideTensor, wideArrayTypes, widen } from './scalar.ts';
import { broadcastShapes, sizeOf } from './shape.ts';
import { checkShape, checkTensor, type Tensor } from './tensor.ts';
import { broadcastTo, denseView, type View } from './view.ts';

export function viewOf({ dtype, shape, data }: WideTensor): View {
  return denseView({ type: scalarTypes[dtype], length: data.length, data }, shape);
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
  const inputs = operands.map((tensor) => broadcastTo(viewOf(widen(tensor)), shape));
  const expression = rowExpression(
    name,
    shared,
    inputs.map((view, index) => operand(index, view.storage.type)),
  );
  checkShape(shape, bytesOf(expression.type));
  const result = { dtype: resultDType(name, shared), shape, data: new wideArrayTypes[expression.type](sizeOf(shape)) };
  runMap({ kind: 'map', inputs, output: viewOf(result), expression }, (storage) => storage.data as WideArray);
  return narrow(result);
}
