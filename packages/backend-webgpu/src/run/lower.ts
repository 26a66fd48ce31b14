import { blame, createStorage, type Plan, type PlannedStep, readsOf, type Storage } from '@tensel/ir/internal';
import { checkStorageSize } from '../buffers.ts';
import { Kernel, type KernelContext, type StepDispatch } from '../kernels/kernel.ts';
import { dispatchesFor } from '../kernels/table.ts';
import { NotOnGpu } from '../wgsl/expression.ts';

export interface LoweredPlan extends KernelContext {
  readonly plan: Plan;
  /** For each step, its dispatches, or the reason why it has none. */
  readonly steps: readonly (StepDispatch[] | NotOnGpu)[];
}

/** Only what convolutions and matrix products take in: sums of squares and coordinates would not survive as halves. */
function halvesOf({ inputs, outputs, steps }: Plan): Set<Storage> {
  const taken = steps.flatMap((step) =>
    step.kind === 'conv' || step.kind === 'matmul' ? [step.inputs[0].storage] : [],
  );
  const isInner = (storage: Storage): boolean =>
    !storage.constant && !inputs.includes(storage) && !outputs.includes(storage);
  return new Set(taken.filter(isInner));
}

export function lowerPlan(device: GPUDevice, plan: Plan, usesHalves: boolean): LoweredPlan {
  const halves = usesHalves ? halvesOf(plan) : new Set<Storage>();
  const context: KernelContext = { usesHalves, halves, status: createStorage('i32', 1) };
  const mostBuffers = device.limits.maxStorageBuffersPerShaderStage;

  const lowerStep = (step: PlannedStep, index: number): StepDispatch[] | NotOnGpu => {
    try {
      const dispatches = dispatchesFor(new Kernel(context, index), step);
      if (dispatches.some(({ resources }) => resources.length > mostBuffers)) {
        return new NotOnGpu(`it needs more than the GPU's ${mostBuffers} buffers at once`);
      }
      for (const { storage } of [...readsOf(step), step.output]) {
        checkStorageSize(device, storage.length * (halves.has(storage) ? 2 : 4));
      }
      return dispatches;
    } catch (error) {
      if (error instanceof NotOnGpu) return error;
      throw blame(step.origins[0], error);
    }
  };
  return { ...context, plan, steps: plan.steps.map(lowerStep) };
}
