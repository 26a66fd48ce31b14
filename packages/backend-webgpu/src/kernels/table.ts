import { copyStep, createStorage, type Step, type View, withStorage } from '@tensel/ir/internal';
import type { GpuStorage } from '../storages.ts';
import { appendKernel } from './append.ts';
import { attentionKernel } from './attention/attention.ts';
import { gatherKernel, resampleKernel, scanKernel, scatterKernel, topKKernel } from './indexing.ts';
import type { Kernel, StepDispatch } from './kernel.ts';
import { normKernel, reduceKernel, softmaxKernel } from './lines.ts';
import { mapKernel } from './map.ts';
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
  append: (kernel, step) => appendKernel(kernel, [{ step }]),
};

function holdsPlainHalves({ format, saturates }: GpuStorage): boolean {
  return format === 'f16' && !saturates;
}

function asBits(view: View): View {
  const alias: GpuStorage = { ...createStorage('u16', view.storage.length), aliasOf: view.storage };
  return withStorage(view, alias);
}

/** A step that only moves halves takes them for integers, which keeps every bit and saves the conversions. */
function movingBits(step: Step): Step {
  const { output } = step;
  const [source, indices] = step.inputs;
  if (!source || !holdsPlainHalves(source.storage) || !holdsPlainHalves(output.storage)) return step;
  if (step.kind === 'gather' || step.kind === 'append') {
    return { ...step, inputs: [asBits(source), indices], output: asBits(output) };
  }
  const isCopy = step.kind === 'map' && step.expression.kind === 'operand' && step.expression.index === 0;
  return isCopy ? copyStep(asBits(source), asBits(output)) : step;
}

/** The dispatches that run a step, unless the kernel has refused it. */
export function dispatchesFor(kernel: Kernel, step: Step): StepDispatch[] {
  return (writers[step.kind] as Writer<Step['kind']>)(kernel, movingBits(step));
}
