// Runs the cases of `conformance/*.jsonl.gz` in the external test data.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { arrayTypes, type DType, type Tensor } from '@tensel/ops/internal';
import { type BackendName, load } from 'tensel';
import { differenceOf, type Tolerance } from './compare.ts';
import { testDataPath } from './data.ts';

interface StoredTensor {
  name: string;
  dtype: DType;
  shape: number[];
  data: string;
}

export interface ConformanceCase {
  name: string;
  tier: string;
  ops: string[];
  model: string;
  inputs: StoredTensor[];
  outputs: StoredTensor[];
}

export function readConformanceCases(format: 'onnx' | 'mnn' | 'reports'): ConformanceCase[] {
  const text = gunzipSync(readFileSync(testDataPath('conformance', `${format}.jsonl.gz`))).toString();
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

const decode = (base64: string): Uint8Array<ArrayBuffer> => new Uint8Array(Buffer.from(base64, 'base64'));

function tensorOf({ dtype, shape, data }: StoredTensor): Tensor {
  return { dtype, shape, data: new arrayTypes[dtype](decode(data).buffer) };
}

export function modelOf({ model, inputs }: ConformanceCase): { bytes: Uint8Array; inputs: Record<string, Tensor> } {
  return { bytes: decode(model), inputs: Object.fromEntries(inputs.map((input) => [input.name, tensorOf(input)])) };
}

/** What the cases allow. */
export function conformanceTolerance(dtype: DType): Tolerance {
  return dtype === 'float16' ? { absolute: 1e-3, relative: 4e-3 } : { absolute: 1e-5, relative: 1e-3 };
}

/** How results differ from a case's recorded ones, if they do. */
export function differenceFrom({ outputs }: ConformanceCase, results: Record<string, Tensor>): string | undefined {
  for (const output of outputs) {
    const difference = differenceOf(results[output.name], tensorOf(output), conformanceTolerance(output.dtype));
    if (difference) return `${output.name}: ${difference}`;
  }
  return undefined;
}

/** Gives `differenceFrom` for a case's own model. A refused model throws. */
export async function runConformanceCase(each: ConformanceCase, backend: BackendName): Promise<string | undefined> {
  const { bytes, inputs } = modelOf(each);
  const model = await load(bytes, { backend, threads: 1 });
  try {
    return differenceFrom(each, await model.run(inputs));
  } finally {
    await model.dispose();
  }
}
