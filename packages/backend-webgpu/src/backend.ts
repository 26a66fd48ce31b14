import {
  type Backend,
  type BackendName,
  compileWidened,
  createReferenceBackend,
  describeOrigin,
  flopsOf,
  type GpuAccess,
  isBuffer,
  Mutex,
  type Note,
  type Plan,
  type PlannedStep,
  type Program,
  untilAborted,
} from '@tensel/ir/internal';
import { invalidInput, quote, TenselError } from '@tensel/ops/internal';
import { isSoftware, lossOf, sharedDevice } from './device.ts';
import { takePicture, takePixels } from './images/picture.ts';
import { lowerPlan } from './run/lower.ts';
import { Lease, type Pool } from './run/memory.ts';
import { compileProgram, type GpuProgram } from './run/program.ts';
import { joinRunners, type Runner, splitPlan } from './run/segments.ts';
import { Uploads } from './run/uploads.ts';
import { giveBuffer, takeTensor } from './tensors.ts';
import { NotOnGpu, PAST_32_BITS } from './wgsl/expression.ts';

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
  readonly notes: Note[] = [];
  readonly gpu: GpuAccess;
  readonly upload: Backend['upload'];
  readonly #device: GPUDevice;
  readonly #usesHalves: boolean;
  readonly #isAutomatic: boolean;
  readonly #createCpu: () => Promise<Backend>;
  readonly #pool: Pool = new WeakMap();
  readonly #uploads: Uploads;
  #cpu: Promise<Backend> | undefined;
  readonly #mutex = new Mutex();

  /** An automatic backend also gives the CPU what the GPU fails at, or would be slower at. */
  constructor(device: GPUDevice, { precision = 'float32', createCpu }: EngineOptions, isAutomatic: boolean) {
    if (precision !== 'float32' && precision !== 'float16') {
      invalidInput(`precision is float32 or float16, not ${quote(precision)}`);
    }
    const loss = lossOf(device);
    if (loss) throw new TenselError('device', loss);
    this.#device = device;
    this.#isAutomatic = isAutomatic;
    this.#createCpu = createCpu ?? (async () => createReferenceBackend());
    this.#usesHalves = precision === 'float16' && device.features.has('shader-f16');
    if (precision === 'float16' && !this.#usesHalves) {
      this.notes.push({ code: 'no-float16', message: 'the GPU device lacks shader-f16, so float32 is in use' });
    }
    this.#uploads = new Uploads(device);
    this.gpu = {
      takeTensor: (tensor) => takeTensor(device, tensor),
      takePicture: (picture, options, dtype) => takePicture(device, picture, options, dtype),
      give: (contents) => giveBuffer(device, contents),
    };
    // An input that is only on the GPU would be lost with it, and an automatic backend has to outlive that.
    if (isAutomatic) return;
    this.upload = (data) => this.#uploads.take(data);
    this.gpu.takePixels = (pixels, options, dtype) => takePixels(device, pixels, options, dtype);
  }

  compile(plan: Plan, note: Noting): Promise<Program> {
    return compileWidened(plan, (wide) => this.#compile(wide as Plan, note));
  }

  async #compile(plan: Plan, note: Noting): Promise<Program> {
    const runner = await (this.#isAutomatic ? this.#compileBest(plan, note) : this.#compileSplit(plan, note));
    return {
      run: (inputs, options) => runner.run(inputs, options.keep ?? [], options),
      dispose: runner.dispose,
    };
  }

  async dispose(): Promise<void> {
    await this.#mutex.runExclusive(async () => {});
    this.#uploads.dispose();
    await this.#cpu?.then((cpu) => cpu.dispose());
  }

  async #compileBest(plan: Plan, note: Noting): Promise<Runner> {
    const onCpu = this.#onCpu(plan, note);
    if (plan.steps.reduce((flops, step) => flops + flopsOf(step), 0) < LEAST_FLOPS) {
      note({ code: 'on-cpu', message: 'stages that are too small to gain by the GPU run on the CPU' });
      return onCpu;
    }
    let onGpu: Runner | undefined;
    const giveUp = (error: unknown): void => {
      if (!(error instanceof TenselError && (error.code === 'device' || error.code === 'limit'))) throw error;
      note({ code: 'no-gpu', message: `${error.message}; the CPU is in use` });
      if (lossOf(this.#device)) this.name = 'cpu';
      onGpu?.dispose();
      onGpu = undefined;
    };
    onGpu = (await this.#compileSplit(plan, note).catch(giveUp)) ?? undefined;
    return {
      run: async (...args) => (await onGpu?.run(...args).catch(giveUp)) ?? onCpu.run(...args),
      dispose() {
        onGpu?.dispose();
        onCpu.dispose();
      },
    };
  }

  async #compileSplit(plan: Plan, note: Noting): Promise<Runner> {
    const lowered = lowerPlan(this.#device, plan, this.#usesHalves);
    const cpuSteps = plan.steps.filter((step, index) => {
      const reason = lowered.steps[index];
      if (reason instanceof NotOnGpu) noteOnCpu(step, reason.message, note);
      return reason instanceof NotOnGpu;
    });
    if (cpuSteps.length === 0) {
      return this.#onGpu(plan, await compileProgram(new Lease(this.#device, this.#pool), lowered), note);
    }
    const segments = splitPlan(plan, new Set(cpuSteps));
    const runners: Runner[] = [];
    const joined = joinRunners(plan, segments, runners);
    try {
      for (const { plan: part, isOnCpu } of segments) {
        runners.push(isOnCpu ? this.#onCpu(part, note) : await this.#compileSplit(part, note));
      }
    } catch (error) {
      joined.dispose();
      throw error;
    }
    return joined;
  }

  #onGpu(plan: Plan, program: GpuProgram, note: Noting): Runner {
    const onCpu = this.#onCpu(plan, note);
    return {
      run: async (inputs, kept, options) => {
        options.signal?.throwIfAborted();
        const turn = this.#mutex.runExclusive(() => {
          const staged = inputs.map((input) => (isBuffer(input) ? undefined : this.#uploads.take(input)));
          const given = inputs.map((input, index) => staged[index] ?? input);
          return program.run(given, kept, options).finally(() => {
            for (const tensor of staged) tensor?.release();
          });
        });
        const outcome = await untilAborted(turn, options.signal);
        if (typeof outcome !== 'number') return outcome;
        // For an index out of range, the CPU throws the error that names it.
        const outputs = await onCpu.run(inputs, kept, options);
        noteOnCpu(plan.steps[outcome], `${PAST_32_BITS}, so its whole stage does`, note);
        return outputs;
      },
      dispose() {
        program.dispose();
        onCpu.dispose();
      },
    };
  }

  /** It compiles when it first runs. */
  #onCpu(plan: Plan, note: Noting): Runner {
    let program: Program | undefined;
    return {
      run: async (inputs, _kept, options) => {
        this.#cpu ??= this.#createCpu();
        program ??= await (await this.#cpu).compile(plan, note);
        options.timings?.splice(0);
        return program.run(inputs, { ...options, keep: [] });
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
