import {
  type Backend,
  type BackendName,
  type Contents,
  createReferenceBackend,
  describeOrigin,
  flopsOf,
  type GpuAccess,
  isBuffer,
  type Note,
  type Plan,
  type PlannedStep,
  type Program,
  untilAborted,
} from '@tensel/ir/internal';
import { invalidInput, quote, TenselError } from '@tensel/ops/internal';
import { checkDevice, isSoftware, lossOf, sharedDevice } from './device.ts';
import { isOnDevice, readUnsuitable } from './device-buffer.ts';
import { giveBuffer, takeTensor } from './gpu-tensors.ts';
import { takePicture, takePixels } from './images/picture.ts';
import { type LoweredPlan, lowerPlan } from './run/lower.ts';
import { joinPrograms, splitPlan } from './run/segments.ts';
import { Workspace } from './run/workspace.ts';
import { updatedBy } from './storages.ts';
import { PAST_32_BITS } from './wgsl/expression.ts';

export interface WebGpuOptions {
  /** A device of the caller's, which stays the caller's. Default: that of `getDevice`. */
  device?: GPUDevice;
  /** `float16` stores weights and activations as halves, where the device can. Sums stay float32. */
  precision?: 'float32' | 'float16';
}

interface EngineOptions extends WebGpuOptions {
  /** Makes the backend for what must leave the GPU. Default: the reference backend. */
  createCpu?: () => Promise<Backend>;
}

/** A round trip to the GPU takes about as long as this much arithmetic on the CPU. */
const LEAST_FLOPS = 1e7;

type Noting = (note: Note) => void;

function noteOnCpu({ origins }: PlannedStep, reason: string, note: Noting): void {
  for (const origin of origins) {
    note({ code: 'on-cpu', message: `${describeOrigin(origin)} runs on the CPU: ${reason}`, node: origin.name });
  }
}

export class WebGpuBackend implements Backend {
  name: BackendName = 'webgpu';
  target: Backend['target'];
  readonly notes: Note[] = [];
  readonly gpu: GpuAccess;
  readonly upload: Backend['upload'];
  readonly #device: GPUDevice;
  readonly #usesHalves: boolean;
  readonly #isAutomatic: boolean;
  readonly #createCpu: () => Promise<Backend>;
  readonly #workspace: Workspace;
  #cpu: Promise<Backend> | undefined;

  /** An automatic backend also gives the CPU what the GPU fails at, or would be slower at. */
  constructor(device: GPUDevice, { precision = 'float32', createCpu }: EngineOptions, isAutomatic: boolean) {
    if (precision !== 'float32' && precision !== 'float16') {
      invalidInput(`precision is float32 or float16, not ${quote(precision)}`);
    }
    checkDevice(device);
    this.#device = device;
    this.#isAutomatic = isAutomatic;
    this.#createCpu = createCpu ?? (async () => createReferenceBackend());
    this.#usesHalves = precision === 'float16' && device.features.has('shader-f16');
    if (precision === 'float16' && !this.#usesHalves) {
      this.notes.push({ code: 'no-float16', message: 'the GPU device lacks shader-f16, so float32 is in use' });
    }
    this.#workspace = new Workspace(device);
    this.gpu = {
      takeTensor: (tensor) => takeTensor(device, tensor),
      takePicture: (picture, options, dtype) => takePicture(device, picture, options, dtype),
      give: (contents) => giveBuffer(device, contents),
    };
    // An input that is only on the GPU would be lost with it, and an automatic backend has to outlive that.
    if (isAutomatic) return;
    this.upload = (data, format) => this.#workspace.uploads.take(data, format);
    this.gpu.takePixels = (pixels, options, dtype) => takePixels(device, pixels, options, dtype);
  }

  compile(plan: Plan, note: Noting, signal?: AbortSignal): Promise<Program> {
    return this.#isAutomatic ? this.#compileBest(plan, note, signal) : this.#compileSplit(plan, note, signal);
  }

  async dispose(): Promise<void> {
    await this.#workspace.dispose();
    await this.#cpu?.then((cpu) => cpu.dispose());
  }

  async #compileBest(plan: Plan, note: Noting, signal?: AbortSignal): Promise<Program> {
    const onCpu = this.#onCpu(plan, note);
    const isSmall = plan.steps.reduce((flops, step) => flops + flopsOf(step), 0) < LEAST_FLOPS;
    let onGpu: Program | undefined;
    let isCompiled = false;
    const giveUp = (error: unknown): void => {
      if (!(error instanceof TenselError && (error.code === 'device' || error.code === 'limit'))) throw error;
      note({ code: 'no-gpu', message: `${error.message}; the CPU is in use` });
      if (lossOf(this.#device)) this.name = 'cpu';
      onGpu?.dispose();
      onGpu = undefined;
    };
    const compile = async (until?: AbortSignal): Promise<void> => {
      onGpu = (await this.#compileSplit(plan, note, until).catch(giveUp)) ?? undefined;
      isCompiled = true;
    };
    if (!isSmall) await compile(signal);
    return {
      run: async (given, options) => {
        // Between tensors that stay on the GPU, such as a cache and its copy, the CPU would be the round trip.
        const staysOnGpu =
          given.some((input) => isOnDevice(input, this.#device)) &&
          plan.outputs.every((_, index) => options.keep?.[index]);
        if (isSmall && !staysOnGpu) {
          note({ code: 'on-cpu', message: 'stages that are too small to gain by the GPU run on the CPU' });
          return onCpu.run(given, options);
        }
        if (!isCompiled) await compile(options.signal);
        if (!onGpu) return onCpu.run(given, options);
        // Another device's failure is no reason to give this one up.
        const inputs = await readUnsuitable(given, this.#device, options.signal);
        return (await onGpu?.run(inputs, options).catch(giveUp)) ?? onCpu.run(inputs, options);
      },
      dispose() {
        onGpu?.dispose();
        onCpu.dispose();
      },
    };
  }

  async #compileSplit(plan: Plan, note: Noting, signal?: AbortSignal): Promise<Program> {
    checkDevice(this.#device);
    const lowered = lowerPlan(this.#device, plan, this.#usesHalves);
    const cpuSteps = new Set<PlannedStep>();
    for (const [index, { refusal }] of lowered.steps.entries()) {
      if (!refusal) continue;
      cpuSteps.add(plan.steps[index]);
      noteOnCpu(plan.steps[index], refusal, note);
    }
    if (cpuSteps.size === 0) return this.#onGpu(lowered, note, signal);
    const segments = splitPlan(plan, cpuSteps);
    const programs: Program[] = [];
    try {
      for (const { plan: part, isOnCpu } of segments) {
        programs.push(isOnCpu ? this.#onCpu(part, note) : await this.#compileSplit(part, note, signal));
      }
    } catch (error) {
      for (const program of programs) program.dispose();
      throw error;
    }
    return joinPrograms(plan, segments, programs);
  }

  async #onGpu(lowered: LoweredPlan, note: Noting, signal?: AbortSignal): Promise<Program> {
    const { plan } = lowered;
    const workspace = this.#workspace;
    const program = await workspace.compile(lowered, signal);
    const onCpu = this.#onCpu(plan, note);
    return {
      run: async (given, options) => {
        const inputs = await readUnsuitable(given, this.#device, options.signal);
        const outcome = await workspace.run(program, inputs, options);
        if (typeof outcome !== 'number') return outcome;
        // For an index out of range, the CPU throws the error that names it.
        const outputs = await onCpu.run(inputs, options);
        noteOnCpu(plan.steps[outcome], `${PAST_32_BITS}, so its whole stage does`, note);
        return outputs;
      },
      dispose() {
        workspace.free(program);
        onCpu.dispose();
      },
    };
  }

  /** It compiles when it first runs. */
  #onCpu(plan: Plan, note: Noting): Program {
    const updated = updatedBy(plan);
    // The reference backend would update the caller's array itself.
    const unshared = (input: Contents, index: number): Contents =>
      updated.has(plan.inputs[index]) && !isBuffer(input) ? input.slice() : input;
    let program: Program | undefined;
    return {
      run: async (inputs, options) => {
        const { signal, timings } = options;
        this.#cpu ??= this.#createCpu();
        const cpu = await untilAborted(this.#cpu, signal);
        this.target = cpu.target;
        program ??= await cpu.compile(plan, note, signal);
        timings?.splice(0);
        return program.run(inputs.map(unshared), options);
      },
      dispose: () => program?.dispose(),
    };
  }
}

async function deviceFor({ device }: WebGpuOptions, hardwareOnly: boolean): Promise<GPUDevice> {
  if (device === undefined) return sharedDevice(hardwareOnly);
  return typeof device?.createBuffer === 'function' ? device : invalidInput('`device` must be a GPUDevice');
}

/** Runs plans on the GPU. It rejects with the code `device` where there is none. */
export async function createWebGpuBackend(options: WebGpuOptions = {}): Promise<Backend> {
  return new WebGpuBackend(await deviceFor(options, false), options, false);
}

/** The backend for `auto`. It rejects with the code `device` unless the GPU is hardware. */
export async function createAutomaticBackend(options: EngineOptions): Promise<Backend> {
  const device = await deviceFor(options, true);
  if (isSoftware(device)) throw new TenselError('device', 'the only GPU is emulated in software');
  return new WebGpuBackend(device, options, true);
}
