// One loaded model behind ONNX Runtime's contract between a session and its backend.
import { textsOf } from '@tensel/graph/internal';
import type * as common from 'onnxruntime-common';
import type { DType, Input, KeptTensor, Model, PortInfo } from 'tensel';
import type { SessionOptions } from './create.ts';
import { KeptOutput } from './kept-output.ts';
import { fill, isCache, type Output, tensorOnGpu, tensorOnHost, wantedOnGpu } from './outputs.ts';

type Metadata = common.InferenceSession.TensorValueMetadata;
export type Fetches = ReadonlyMap<string, common.Tensor | null>;

/** A free size shows as its name, which is empty where the file gives none. */
function metadataOf(port: PortInfo, { freeDimensionOverrides: sizes = {} }: SessionOptions): Metadata {
  const { name, dtype, shape, axes } = port;
  const named = (shape ?? []).map((size, axis) => size ?? axes?.[axis] ?? '');
  return {
    name,
    isTensor: true,
    type: textsOf(port) ? 'string' : dtype,
    shape: named.map((size) => (typeof size === 'string' && Object.hasOwn(sizes, size) ? sizes[size] : size)),
  };
}

function inputOf(tensor: common.Tensor): Input | KeptTensor {
  const kept = tensor instanceof KeptOutput ? tensor.kept : undefined;
  if (kept) return kept;
  const described = { dtype: tensor.type as DType, shape: tensor.dims };
  return tensor.location === 'gpu-buffer'
    ? { ...described, buffer: tensor.gpuBuffer }
    : { ...described, data: tensor.data as Float32Array };
}

export class Handler {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly Metadata[];
  readonly outputMetadata: readonly Metadata[];
  readonly #model: Model;
  readonly #device: GPUDevice | undefined;
  readonly #onGpu: ReadonlySet<string>;
  readonly #texts: ReadonlyMap<string, readonly string[] | undefined>;

  constructor(model: Model, options: SessionOptions, device: GPUDevice | undefined) {
    this.inputNames = model.inputs.map(({ name }) => name);
    this.outputNames = model.outputs.map(({ name }) => name);
    this.inputMetadata = model.inputs.map((port) => metadataOf(port, options));
    this.outputMetadata = model.outputs.map((port) => metadataOf(port, options));
    this.#model = model;
    this.#device = device;
    this.#texts = new Map(model.outputs.map((port) => [port.name, textsOf(port)]));
    const wanted = wantedOnGpu(options, this.outputNames);
    this.#onGpu = new Set(device ? wanted.filter((name) => !this.#texts.get(name)) : []);
  }

  async run(feeds: common.InferenceSession.FeedsType, fetches: Fetches): Promise<Record<string, common.Tensor>> {
    const device = this.#device;
    const goesToGpu = (name: string): boolean => {
      const target = fetches.get(name);
      return target ? device !== undefined && target.location === 'gpu-buffer' : this.#onGpu.has(name);
    };
    const needsBuffer = (name: string): boolean =>
      fetches.has(name) && goesToGpu(name) && (!isCache(name) || !!fetches.get(name));
    const gpuOutputs = this.outputNames.some(needsBuffer);
    // A run gives arrays or buffers but not both, so beside buffers the others are kept and read afterwards.
    const keep = this.outputNames.filter((name) =>
      gpuOutputs ? !needsBuffer(name) : isCache(name) || !fetches.has(name),
    );
    const inputs = Object.fromEntries(Object.entries(feeds).map(([name, tensor]) => [name, inputOf(tensor)]));
    const options = { keep, gpuOutputs };
    const outputs: Record<string, Output> = await this.#model.run(inputs, options);

    for (const name of keep) if (!fetches.has(name)) (outputs[name] as KeptTensor).dispose();
    const giving = Array.from(fetches, async ([name, target]) => {
      const output = outputs[name] as KeptTensor;
      const texts = this.#texts.get(name);
      const tensor = device && goesToGpu(name) ? tensorOnGpu(output, device) : await tensorOnHost(output, texts);
      return [name, target ? fill(target, tensor, name, device) : tensor];
    });
    return Object.fromEntries(await Promise.all(giving));
  }

  dispose(): Promise<void> {
    return this.#model.dispose();
  }
}
