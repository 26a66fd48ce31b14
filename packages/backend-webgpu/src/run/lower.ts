import {
  blame,
  createStorage,
  mapViews,
  type Plan,
  type PlannedStep,
  readsOf,
  type Storage,
  type View,
  withStorage,
} from '@tensel/ir/internal';
import { checkStorageSize } from '../buffers.ts';
import { Kernel, type KernelContext, type StepDispatch } from '../kernels/kernel.ts';
import { dispatchesFor } from '../kernels/table.ts';
import { type GpuStorage, storedBytesOf } from '../storages.ts';
import { lackOf } from '../wgsl/expression.ts';

export interface LoweredStep {
  readonly dispatches: readonly StepDispatch[];
  /** Why it has to run on the CPU, if it has to. */
  readonly refusal?: string;
}

export interface LoweredPlan {
  readonly plan: Plan;
  readonly steps: readonly LoweredStep[];
  readonly status: KernelContext['status'];
}

/** Only what convolutions and matrix products take in: sums of squares and coordinates would not survive as halves. */
function withHalves({ inputs, outputs, steps }: Plan): PlannedStep[] {
  const halves = new Map<Storage, GpuStorage>();
  for (const step of steps) {
    if (step.kind !== 'conv' && step.kind !== 'matmul') continue;
    const { storage } = step.inputs[0];
    if (storage.format !== 'f32' || storage.constant || inputs.includes(storage) || outputs.includes(storage)) continue;
    halves.set(storage, { ...createStorage('f16', storage.length), saturates: true });
  }
  const narrowed = (view: View): View => withStorage(view, halves.get(view.storage) ?? view.storage);
  return steps.map((step) => mapViews(step, narrowed));
}

function lowerStep(device: GPUDevice, kernel: Kernel, step: PlannedStep): LoweredStep {
  const storages = [...readsOf(step), step.output].map(({ storage }) => storage);
  const lack = storages.map(({ type }) => lackOf(type)).find(Boolean);
  if (lack) return { dispatches: [], refusal: lack };
  const dispatches = dispatchesFor(kernel, step);
  const mostBuffers = device.limits.maxStorageBuffersPerShaderStage;
  if (dispatches.some(({ resources }) => resources.length > mostBuffers)) {
    kernel.refuse(`it needs more than the GPU's ${mostBuffers} buffers at once`);
  }
  if (kernel.refusals.length > 0) return { dispatches: [], refusal: kernel.refusals[0] };
  for (const storage of storages) checkStorageSize(device, storedBytesOf(storage));
  return { dispatches };
}

export function lowerPlan(device: GPUDevice, plan: Plan, usesHalves: boolean): LoweredPlan {
  const context: KernelContext = { usesHalves, status: createStorage('i32', 1), inputs: new Set(plan.inputs) };
  const steps = (usesHalves ? withHalves(plan) : plan.steps).map((step, index) => {
    try {
      return lowerStep(device, new Kernel(context, index), step);
    } catch (error) {
      throw blame(step.origins[0], error);
    }
  });
  return { plan, steps, status: context.status };
}
