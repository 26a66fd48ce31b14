import { copyStep, createStorage, type Step, type View, withStorage } from '@tensel/ir/internal';
import type { GpuStorage } from '../storages.ts';

function holdsPlainHalves({ format, saturates }: GpuStorage): boolean {
  return format === 'f16' && !saturates;
}

function asBits(view: View): View {
  const alias: GpuStorage = { ...createStorage('u16', view.storage.length), aliasOf: view.storage };
  return withStorage(view, alias);
}

/** A step that only moves halves takes them for integers, which keeps every bit and saves the conversions. */
export function movingBits(step: Step): Step {
  const { output } = step;
  const [source, indices] = step.inputs;
  if (!source || !holdsPlainHalves(source.storage) || !holdsPlainHalves(output.storage)) return step;
  if (step.kind === 'gather' || step.kind === 'append') {
    return { ...step, inputs: [asBits(source), indices], output: asBits(output) };
  }
  const isCopy = step.kind === 'map' && step.expression.kind === 'operand' && step.expression.index === 0;
  return isCopy ? copyStep(asBits(source), asBits(output)) : step;
}
