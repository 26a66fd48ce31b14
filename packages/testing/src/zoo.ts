// The zoo: real model files, with the outputs that native MNN gives for them.
import { readFileSync } from 'node:fs';
import type { DType, Tensor } from 'tensel';
import { testDataPath } from './data.ts';

interface Port {
  name: string;
  dtype: DType;
  shape: number[];
}

type InputRecipe = Port &
  ({ lo: number; hi: number } | { values: number[] } | { file: string; mean: number; scale: number });

export interface ZooCase {
  path: string;
  inputs: Record<string, Tensor>;
  outputs: (Port & { data: Float32Array; maxAbs: number })[];
  /** For each element, and for their mean, as a share of `maxAbs`. */
  tolerance: number;
  meanTolerance?: number;
}

export const readZooJson = <Content>(...path: string[]): Content =>
  JSON.parse(readFileSync(testDataPath('zoo', ...path), 'utf8'));

/** The bytes after the header of a version 1.0 `.npy` file. */
function payloadOf(...path: string[]): Uint8Array {
  const file = readFileSync(testDataPath('zoo', ...path));
  return new Uint8Array(file.subarray(10 + file.readUInt16LE(8)));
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
  if ('file' in recipe)
    return Float32Array.from(payloadOf(folder, recipe.file), (byte) => (byte - recipe.mean) * recipe.scale);
  const length = recipe.shape.reduce((a, b) => a * b, 1);
  return new Float32Array(length).map((_, element) => recipe.lo + (recipe.hi - recipe.lo) * noiseAt(element, input));
}

export function zooCaseNames(): string[] {
  return readZooJson<{ cases: string[] }>('index.json').cases;
}

export function readZooCase(folder: string): ZooCase {
  const { model, inputs, outputs, ...tolerances } = readZooJson<{
    model: string;
    inputs: InputRecipe[];
    outputs: (Port & { file: string; maxAbs: number })[];
    tolerance: number;
  }>(folder, 'case.json');
  return {
    ...tolerances,
    path: testDataPath('zoo', folder, model),
    inputs: Object.fromEntries(
      inputs.map((recipe, index) => [
        recipe.name,
        { dtype: recipe.dtype, shape: recipe.shape, data: dataOf(folder, recipe, index) },
      ]),
    ),
    outputs: outputs.map((output) => ({ ...output, data: new Float32Array(payloadOf(folder, output.file).buffer) })),
  };
}
