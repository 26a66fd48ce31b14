import type { Outline } from '@tensel/graph/internal';
import { formatOf } from './format.ts';

/** Lists what a model file holds, also if it needs what Tensel lacks. */
export async function outlineOf(bytes: Uint8Array): Promise<Outline & { format: 'mnn' | 'onnx' }> {
  const format = formatOf(bytes);
  const outline =
    format === 'mnn'
      ? (await import('@tensel/mnn/internal')).outlineMnn
      : (await import('@tensel/onnx/internal')).outlineOnnx;
  return { format, ...(await outline(bytes)) };
}
