// Small ONNX models, run by Tensel and by ONNX Runtime, which serves as the oracle.
import { arrayTypes, type DType, sizeOf } from '@tensel/ops/internal';
import ort from 'onnxruntime-node';
import { type BackendName, type LoadOptions, load, type Model, type ModelSource, type Tensor } from 'tensel';
import { type OnnxAttributes, OnnxWriter } from './onnx-writer.ts';

export type Tensors = Record<string, Tensor>;

export interface OnnxCase {
  bytes: Uint8Array;
  inputs: Tensors;
}

export function tensor(dtype: DType, shape: number[], values: readonly (number | bigint)[]): Tensor {
  if (values.length !== sizeOf(shape)) throw new RangeError(`${values.length} values do not fill [${shape}]`);
  const convert = dtype.endsWith('int64') ? BigInt : Number;
  return { dtype, shape, data: new arrayTypes[dtype](values.map((value) => convert(value)) as never) };
}

/** A tensor is an input of the model, a `weight` is stored in it, and `undefined` is left out. */
export type NodeInput = Tensor | { weight: Tensor } | undefined;

export interface NodeOptions {
  opset?: number;
  /** That of a domain other than ONNX's own. */
  domainOpset?: number;
  /** The dtype of each output; by default one of float32. `undefined` leaves one out. */
  outputs?: (DType | undefined)[];
}

/** A model of one node. Its outputs are `y0`, `y1` and so on. */
export function oneNode(
  operator: string,
  operands: readonly NodeInput[],
  attributes: OnnxAttributes = {},
  { opset = 19, domainOpset, outputs = ['float32'] }: NodeOptions = {},
): OnnxCase {
  const writer = new OnnxWriter(opset, domainOpset);
  const inputs: Tensors = {};
  const names = operands.map((operand, index) => {
    if (!operand) return '';
    if ('weight' in operand) return writer.weight(operand.weight);
    inputs[`x${index}`] = operand;
    return writer.input(`x${index}`, operand.dtype, operand.shape);
  });
  const results = outputs.map((dtype, index) => (dtype ? `y${index}` : ''));
  writer.nodeWith(operator, names, results, attributes);
  for (const [index, dtype] of outputs.entries()) if (dtype) writer.output(results[index], dtype);
  return { bytes: writer.bytes(), inputs };
}

export function loadOn(backend: BackendName, source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  return load(source, { backend, threads: 1, ...options });
}

export async function runTensel(
  { bytes, inputs }: OnnxCase,
  backend: BackendName,
  options: LoadOptions = {},
): Promise<Tensors> {
  const model = await loadOn(backend, bytes, options);
  try {
    return await model.run(inputs);
  } finally {
    await model.dispose();
  }
}

/** One result for each set of inputs. */
export async function runOnnxRuntime(bytes: Uint8Array, ...runs: Tensors[]): Promise<Tensors[]> {
  const options = { intraOpNumThreads: 1, logSeverityLevel: 4, graphOptimizationLevel: 'disabled' } as const;
  const session = await ort.InferenceSession.create(bytes, options);
  try {
    const results: Tensors[] = [];
    for (const inputs of runs) {
      const feeds = Object.entries(inputs).map(([name, { dtype, data, shape }]) => [
        name,
        new ort.Tensor(dtype, data, shape),
      ]);
      const outputs = Object.entries(await session.run(Object.fromEntries(feeds)));
      results.push(
        Object.fromEntries(
          outputs.map(([name, { type, dims, data }]) => [name, { dtype: type, shape: [...dims], data } as Tensor]),
        ),
      );
    }
    return results;
  } finally {
    await session.release();
  }
}
