import { TenselError } from '@tensel/ops/internal';
import type { WgslType } from '../wgsl/expression.ts';
import type { Shader } from '../wgsl/shader.ts';

export type ImageShader = Shader<GPUBindingResource>;

/** The type of the components that a shader reads from a format. */
export function texelTypeOf(format: GPUTextureFormat): WgslType {
  if (format.endsWith('uint')) return 'u32';
  return format.endsWith('sint') ? 'i32' : 'f32';
}

type TextureLimit = 'maxTextureDimension2D' | 'maxTextureDimension3D' | 'maxTextureArrayLayers';

export function checkTextureSize(device: GPUDevice, size: readonly number[], limit: TextureLimit): void {
  const most = device.limits[limit];
  if (Math.max(...size) > most) {
    throw new TenselError('limit', `an image size of ${size.join('x')} is past the GPU's ${limit} of ${most}`);
  }
}
