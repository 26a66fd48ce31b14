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
import { hasLanguageFeature } from '#host';
import { checkStorageSize, maxStorageBytes } from '../buffers.ts';
import { bundlesAt, usesIn } from '../kernels/bundles.ts';
import { Kernel, type KernelContext, type StepDispatch } from '../kernels/kernel.ts';
import { packQuantized } from '../kernels/quantized.ts';
import { dispatchesFor } from '../kernels/table.ts';
import { type GpuStorage, storedBytesOf } from '../storages.ts';
import { lackOf } from '../wgsl/expression.ts';
import { LARGE_GROUP, SMALL_GROUP } from '../wgsl/shader.ts';
import { Twins } from './twins.ts';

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

/** Lowers one step, or a bundle of them. */
function lowerSteps(
  device: GPUDevice,
  kernel: Kernel,
  steps: readonly PlannedStep[],
  write: () => StepDispatch[],
): LoweredStep {
  const storages: Storage[] = [];
  for (const step of steps) storages.push(...readsOf(step).map(({ storage }) => storage), step.output.storage);
  const lack = storages.map(({ type }) => lackOf(type)).find(Boolean);
  if (lack) return { dispatches: [], refusal: lack };
  const dispatches = write();
  const mostBuffers = device.limits.maxStorageBuffersPerShaderStage;
  if (dispatches.some(({ resources }) => resources.length > mostBuffers)) {
    kernel.refuse(`it needs more than the GPU's ${mostBuffers} buffers at once`);
  }
  if (kernel.refusals.length > 0) return { dispatches: [], refusal: kernel.refusals[0] };
  for (const storage of storages) {
    checkStorageSize(device, storedBytesOf(storage.constant?.quantization ? packQuantized(storage.constant) : storage));
  }
  return { dispatches };
}

export function lowerPlan(device: GPUDevice, plan: Plan, usesHalves: boolean): LoweredPlan {
  const { maxComputeInvocationsPerWorkgroup, maxComputeWorkgroupSizeX } = device.limits;
  const context: KernelContext = {
    usesHalves,
    hasPackedDot: hasLanguageFeature('packed_4x8_integer_dot_product'),
    status: createStorage('i32', 1),
    inputs: new Set(plan.inputs),
    steps: plan.steps,
    groupSize:
      Math.min(maxComputeInvocationsPerWorkgroup, maxComputeWorkgroupSizeX) >= LARGE_GROUP ? LARGE_GROUP : SMALL_GROUP,
    mostBytes: maxStorageBytes(device),
  };
  const steps = usesHalves ? withHalves(plan) : plan.steps;
  const uses = usesIn({ ...plan, steps });
  const twins = new Twins();

  /** The step, or a bundle that begins with it. The last step of a bundle has its dispatches. */
  const lowerFrom = (start: number): LoweredStep[] => {
    for (const { count, write } of bundlesAt(steps, start, uses)) {
      const kernel = new Kernel(context, start).shareBindings();
      const bundled = lowerSteps(device, kernel, steps.slice(start, start + count), () => write(kernel));
      // A failure has to name its own step.
      if (!bundled.refusal && !kernel.canFail) return [...Array(count - 1).fill({ dispatches: [] }), bundled];
    }
    const step = steps[start];
    const kernel = new Kernel(context, start);
    const shared = twins.dispatchesFor(step);
    const alone = lowerSteps(device, kernel, [step], () => shared ?? dispatchesFor(kernel, step));
    const canFail = alone.dispatches.some(({ resources }) => resources.includes(context.status));
    if (!shared && !alone.refusal && !canFail) twins.add(step, alone.dispatches);
    return [alone];
  };

  const lowered: LoweredStep[] = [];
  while (lowered.length < steps.length) {
    try {
      lowered.push(...lowerFrom(lowered.length));
    } catch (error) {
      throw blame(steps[lowered.length].origins[0], error);
    }
  }
  return { plan, steps: lowered, status: context.status };
}
