import type { Outline } from '@tensel/graph/internal';
import { type Format, formatOf } from './format.ts';

const OUTLINERS: Record<Format, (bytes: Uint8Array) => Promise<Outline>> = {
  mnn: async (bytes) => (await import('@tensel/mnn/internal')).outlineMnn(bytes),
  onnx: async (bytes) => (await import('@tensel/onnx/internal')).outlineOnnx(bytes),
  tflite: async (bytes) => (await import('@tensel/tflite/internal')).outlineTflite(bytes),
};

/** Lists what a model file holds, also if it needs what Tensel lacks. */
export async function outlineOf(bytes: Uint8Array): Promise<Outline & { format: Format }> {
  const format = formatOf(bytes);
  return { format, ...(await OUTLINERS[format](bytes)) };
}
