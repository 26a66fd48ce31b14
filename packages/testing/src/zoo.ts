// Real model files with the outputs of their own runtimes: native MNN's in `zoo`, and TensorFlow Lite's in `tflite`.
import { readFileSync } from 'node:fs';
import { arrayTypes } from '@tensel/ops/internal';
import type { DType, Tensor } from 'tensel';
import { testDataPath } from './data.ts';

interface Port {
  name: string;
  dtype: DType;
  shape: number[];
}

type InputRecipe = Port &
  ({ lo: number; hi: number } | { values: number[] } | { file: string; mean: number; scale: number });

export type Collection = 'zoo' | 'tflite';

interface Expectation extends Port {
  maxAbs: number;
  /** Only every so many elements are stored. */
  stride?: number;
  /** Only so many of the first elements count. */
  head?: number;
}

export interface ZooCase {
  path: string;
  inputs: Record<string, Tensor>;
  outputs: (Expectation & { data: Float32Array })[];
  /** For each element, and for their mean, as a share of `maxAbs`. */
  tolerance: number;
  meanTolerance?: number;
}

export const readZooJson = <Content>(...path: string[]): Content =>
  JSON.parse(readFileSync(testDataPath(...path), 'utf8'));

/** The elements of a version 1.0 `.npy` file of bytes or float32. */
function valuesIn(folder: string, name: string): Float32Array {
  const file = readFileSync(testDataPath(folder, name));
  const start = 10 + file.readUInt16LE(8);
  const header = file.toString('latin1', 10, start);
  const { buffer } = new Uint8Array(file.subarray(start));
  if (header.includes('f4')) return new Float32Array(buffer);
  return new Float32Array(header.includes('i1') ? new Int8Array(buffer) : new Uint8Array(buffer));
}

/** The zoo's own noise: a MurmurHash3 finaliser over the element's and the input's numbers. */
function noiseAt(element: number, input: number): number {
  let hash = element + 1 + Math.imul(input, 0x9e3779b9);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 8) / 2 ** 24;
}

function dataOf(folder: string, recipe: InputRecipe, input: number): Tensor['data'] {
  if ('values' in recipe) return (recipe.dtype === 'int32' ? Int32Array : Float32Array).from(recipe.values);
  if ('file' in recipe) {
    const values = valuesIn(folder, recipe.file).map((byte) => (byte - recipe.mean) * recipe.scale);
    return new (arrayTypes[recipe.dtype] as Float32ArrayConstructor)(values);
  }
  const length = recipe.shape.reduce((a, b) => a * b, 1);
  return new Float32Array(length).map((_, element) => recipe.lo + (recipe.hi - recipe.lo) * noiseAt(element, input));
}

export function zooCaseNames(collection: Collection = 'zoo'): string[] {
  return readZooJson<{ cases: string[] }>(collection, 'index.json').cases;
}

export function readZooCase(name: string, collection: Collection = 'zoo'): ZooCase {
  const folder = `${collection}/${name}`;
  const { model, inputs, outputs, ...tolerances } = readZooJson<{
    model: string;
    inputs: InputRecipe[];
    outputs: (Expectation & { file: string })[];
    tolerance: number;
  }>(folder, 'case.json');
  return {
    ...tolerances,
    path: testDataPath(folder, model),
    inputs: Object.fromEntries(
      inputs.map((recipe, index) => [
        recipe.name,
        { dtype: recipe.dtype, shape: recipe.shape, data: dataOf(folder, recipe, index) },
      ]),
    ),
    outputs: outputs.map((output) => ({ ...output, data: valuesIn(folder, output.file) })),
  };
}
