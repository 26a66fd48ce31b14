// Where each output of a run should lie, and how it becomes a tensor there.
import * as common from 'onnxruntime-common';
import type { AnyTensor, GpuTensor, KeptTensor } from 'tensel';
import type { SessionOptions } from './create.ts';
import { refuse } from './errors.ts';
import { KeptOutput } from './kept-output.ts';
import { Tensor } from './tensor.ts';

export type Output = AnyTensor | GpuTensor | KeptTensor;

/** What decoders take back in their next run. */
export const isCache = (name: string): boolean => name.startsWith('present');

/** The outputs that the options want on the GPU. */
export function wantedOnGpu(
  { preferredOutputLocation: preferred }: SessionOptions,
  names: readonly string[],
): string[] {
  return names.filter((name) => {
    const location = (typeof preferred === 'object' ? preferred[name] : preferred) ?? 'cpu';
    if (location === 'cpu' || location === 'cpu-pinned') return false;
    return (
      location === 'gpu-buffer' ||
      refuse(`the \`preferredOutputLocation\` ${JSON.stringify(location)} is not supported`)
    );
  });
}

async function download(device: GPUDevice, { dtype, shape, buffer }: GpuTensor): Promise<common.Tensor['data']> {
  const { readTensor } = await import('@tensel/backend-webgpu/internal');
  return new Tensor(dtype, await readTensor(device, { dtype, shape, buffer })).data;
}

/** With `texts`, the output holds indices into them. */
export async function tensorOnHost(output: AnyTensor | KeptTensor, texts?: readonly string[]): Promise<common.Tensor> {
  if (!('data' in output)) {
    if (output.hostReader && !texts) return new KeptOutput(output, 'cpu');
    return tensorOnHost(await output.read().finally(() => output.dispose()), texts);
  }
  if (!texts) return new Tensor(output.dtype, output.data, output.shape);
  const strings = Array.from(output.data as BigInt64Array, (index) => texts[Number(index)]);
  return new Tensor('string', strings, output.shape);
}

export function tensorOnGpu(output: GpuTensor | KeptTensor, device: GPUDevice): common.Tensor {
  if (!('buffer' in output)) return new KeptOutput(output, 'gpu-buffer');
  return common.Tensor.fromGpuBuffer(output.buffer, {
    dataType: output.dtype as common.Tensor.GpuBufferDataTypes,
    dims: output.shape,
    download: () => download(device, output) as Promise<never>,
    dispose: () => output.buffer.destroy(),
  });
}

/** Moves a result into the tensor that the caller has made for it. */
export function fill(
  target: common.Tensor,
  result: common.Tensor,
  name: string,
  device: GPUDevice | undefined,
): common.Tensor {
  const describe = ({ type, dims }: common.Tensor): string => `${type} [${dims.join(', ')}]`;
  try {
    if (describe(target) !== describe(result)) {
      refuse(
        `the output ${JSON.stringify(name)} is ${describe(result)}, but the tensor given for it is ${describe(target)}`,
      );
    }
    if (target.type === 'string') Object.assign(target.data, result.data);
    else if (target.location !== 'gpu-buffer') (target.data as Float32Array).set(result.data as Float32Array);
    else if (!device) refuse(`the tensor given for the output ${JSON.stringify(name)} needs the provider webgpu`);
    else {
      const [from, to]: GPUBuffer[] = [result.gpuBuffer, target.gpuBuffer];
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(from, 0, to, 0, Math.min(from.size, to.size));
      device.queue.submit([encoder.finish()]);
    }
    return target;
  } finally {
    result.dispose();
  }
}
