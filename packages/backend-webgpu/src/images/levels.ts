// How a shader reads the pixels of a picture, from a texture or from plain bytes.
import type { PixelSource } from '@tensel/sampler/internal';
import { roundUp } from '../buffers.ts';
import { texelTypeOf } from './texture.ts';
import type { LevelSource } from './to-tensor.ts';

/** Loading an sRGB texel decodes it, and a model wants the levels that are stored. */
const ENCODE_SRGB = `texel = vec4(
  select(1.055 * pow(texel.rgb, vec3(1 / 2.4)) - 0.055, 12.92 * texel.rgb, texel.rgb < vec3(0.0031308)), texel.a);`;

export function textureSource(texture: GPUTexture): LevelSource {
  const { format } = texture;
  const type = texelTypeOf(format);
  const isBytes = /8(unorm|uint)/.test(format);
  const scaled = `texel.${/^r\d/.test(format) ? 'rrra' : 'rgba'} * ${type === 'f32' ? 255 : 1}`;
  return {
    size: [texture.width, texture.height],
    isBytes,
    code: (shader) => `
      var texel = vec4f(textureLoad(${shader.bind(texture.createView({ dimension: '2d' }), `texture_2d<${type}>`)}, pixel, 0));
      ${format.endsWith('srgb') ? ENCODE_SRGB : ''}
      var levels = ${isBytes ? `round(${scaled})` : scaled};
      ${/^(rgba|bgra|rgb10a)/.test(format) ? '' : 'levels.a = 255;'}`,
  };
}

/** Only the rows from `top` to `bottom` are uploaded. */
export function bytesSource(source: PixelSource, [top, bottom]: readonly number[]): LevelSource {
  const { data, width, height, rowStep, pixelStep, red, green, blue, alpha } = source;
  const start = top * rowStep;
  return {
    size: [width, height],
    isBytes: true,
    code(shader, upload) {
      const words = upload(data.subarray(start, start + roundUp(bottom * rowStep - start, 4)), 'u32');
      shader.declare(`fn byteAt(at: i32) -> f32 { return f32(extractBits(${words}[at >> 2], u32(at & 3) * 8, 8)); }`);
      const levels = [red, green, blue, alpha].map((offset) =>
        offset === undefined ? 255 : `byteAt(start + ${shader.int(offset)})`,
      );
      return `${shader.ints({ top, bottom, rowStep, pixelStep })}
        let start = (clamp(pixel.y, top, bottom - 1) - top) * rowStep + pixel.x * pixelStep;
        let levels = vec4f(${levels});`;
    },
  };
}
