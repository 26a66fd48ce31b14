// Execution providers and thread counts, as Tensel's options.
import { env, type InferenceSession } from 'onnxruntime-common';
import type { BackendOptions } from 'tensel';
import { PROVIDERS } from './supported.ts';

/** Callers make their own buffers on `env.webgpu.device`, so that is where the device is found and left. */
async function findDevice(given: GPUDevice | undefined): Promise<GPUDevice> {
  const chosen = given ?? (await env.webgpu.device);
  if (chosen) return chosen;
  env.webgpu.device = await (await import('@tensel/backend-webgpu')).getDevice();
  return env.webgpu.device;
}

/** The first provider that Tensel has and that can start. Without any that it has, that is `cpu`. */
export async function chooseBackend({
  executionProviders = [],
  intraOpNumThreads,
}: InferenceSession.SessionOptions): Promise<BackendOptions> {
  const threads = intraOpNumThreads || env.wasm.numThreads || undefined;
  const known = executionProviders
    .map((each): { name: string; device?: GPUDevice } => (typeof each === 'string' ? { name: each } : each))
    .filter(({ name }) => PROVIDERS.includes(name));
  for (const provider of known) {
    if (provider.name !== 'webgpu')
      return { backend: 'cpu', threads, target: provider.name === 'wasm' ? 'wasm' : 'auto' };
    try {
      return { backend: 'webgpu', threads, device: await findDevice(provider.device) };
    } catch (error) {
      if (provider === known.at(-1)) throw error;
    }
  }
  return { backend: 'cpu', threads };
}
