import { formatShape, invalidModel } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import type { Input, Model, Tensor } from 'tensel';
import type { TaskOptions } from '../job.ts';

/** One picture on its way through the reader. */
export interface Page {
  pixels: Pixels;
  background: number | undefined;
  signal: AbortSignal | undefined;
}

/** Runs a model that has one input, and returns its outputs in order. */
export async function runOn(model: Model, input: Input, { signal }: TaskOptions): Promise<Tensor[]> {
  const outputs = await model.run({ [model.inputs[0].name]: input }, { signal });
  return model.outputs.map(({ name }) => outputs[name]);
}

export function wrongModel(role: string, { shape }: Pick<Tensor, 'shape'>): never {
  invalidModel(`the ${role} gives a tensor of shape ${formatShape(shape)}, so it is no PP-OCR ${role}`);
}
