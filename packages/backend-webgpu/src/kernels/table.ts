import type { Step } from '@tensel/ir/internal';
import { gatherKernel, resampleKernel, scanKernel, scatterKernel, topKKernel } from './indexing.ts';
import type { Kernel, StepDispatch } from './kernel.ts';
import { normKernel, reduceKernel, softmaxKernel } from './lines.ts';
import { mapKernel } from './map.ts';
import { convKernel, matmulKernel } from './product.ts';
import { isDepthwise, windowKernel } from './window.ts';

type Writer<Kind extends Step['kind']> = (kernel: Kernel, step: Extract<Step, { kind: Kind }>) => StepDispatch[];

const writers: { [Kind in Step['kind']]: Writer<Kind> } = {
  map: mapKernel,
  conv: (kernel, step) => (isDepthwise(step) ? windowKernel(kernel, step) : convKernel(kernel, step)),
  pool: windowKernel,
  matmul: matmulKernel,
  reduce: reduceKernel,
  softmax: softmaxKernel,
  norm: normKernel,
  resample: resampleKernel,
  gather: gatherKernel,
  scatter: scatterKernel,
  scan: scanKernel,
  topK: topKKernel,
};

/** The dispatches that run a step. Throws `NotOnGpu` if there can be none. */
export function dispatchesFor(kernel: Kernel, step: Step): StepDispatch[] {
  return (writers[step.kind] as Writer<Step['kind']>)(kernel, step);
}
