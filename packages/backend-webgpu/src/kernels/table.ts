import type { Step } from '@tensel/ir/internal';
import { appendKernel } from './append.ts';
import { attentionKernel } from './attention/attention.ts';
import { forestKernel } from './forest.ts';
import { gatherKernel, resampleKernel, scanKernel, scatterKernel, topKKernel } from './indexing.ts';
import type { Kernel, StepDispatch } from './kernel.ts';
import { normKernel, reduceKernel, softmaxKernel } from './lines.ts';
import { mapKernel } from './map.ts';
import { movingBits } from './moving-bits.ts';
import { productKernel } from './products/choose.ts';
import { isDepthwise, windowKernel } from './window.ts';

type Writer<Kind extends Step['kind']> = (kernel: Kernel, step: Extract<Step, { kind: Kind }>) => StepDispatch[];

const writers: { [Kind in Step['kind']]: Writer<Kind> } = {
  map: mapKernel,
  conv: (kernel, step) => (isDepthwise(step) ? windowKernel(kernel, step) : productKernel(kernel, step)),
  pool: windowKernel,
  matmul: productKernel,
  reduce: reduceKernel,
  softmax: softmaxKernel,
  norm: normKernel,
  resample: resampleKernel,
  gather: gatherKernel,
  scatter: scatterKernel,
  scan: scanKernel,
  topK: topKKernel,
  attention: attentionKernel,
  forest: forestKernel,
  append: (kernel, step) => appendKernel(kernel, [{ step }]),
};

/** The dispatches that run a step, unless the kernel has refused it. */
export function dispatchesFor(kernel: Kernel, step: Step): StepDispatch[] {
  return (writers[step.kind] as Writer<Step['kind']>)(kernel, movingBits(step));
}
