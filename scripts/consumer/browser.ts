// A user's program for a page, which has no Node types. It is compiled, not run.

import { getDevice } from '@tensel/backend-webgpu';
import { InferenceSession, Tensor } from '@tensel/ort';
import { createTextReader, type TextResult } from '@tensel/vision';
import { load } from 'tensel';

export async function runOnFrame(picture: HTMLVideoElement | ImageBitmap | ImageData): Promise<ArrayBuffer> {
  await using model = await load(new URL('model.onnx', location.href), { device: await getDevice() });
  const { y } = await model.run({ x: { picture, size: [224, 224] } }, { gpuOutputs: true });
  return y.buffer.getMappedRange();
}

export async function readText(picture: CanvasImageSource | File): Promise<TextResult> {
  await using reader = await createTextReader();
  return await reader.read(picture);
}

export async function runAsOnnxRuntime(url: string, options: InferenceSession.SessionOptions): Promise<Tensor> {
  const session: InferenceSession = await InferenceSession.create(url, options);
  return (await session.run({ x: new Tensor('float32', [1, 2]) })).y;
}
