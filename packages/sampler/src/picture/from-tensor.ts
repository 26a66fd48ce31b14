import { checkSize } from '../checks.ts';
import { resolveEncoding, type TensorChannels, type TensorEncoding, tensorSteps } from './options.ts';

/** Shaped like an `ImageData`: `new ImageData(data, width, height)` makes one. */
export interface RgbaPixels {
  data: Uint8ClampedArray<ArrayBuffer>;
  width: number;
  height: number;
}

const CHANNELS_BY_COUNT: Record<number, TensorChannels> = { 1: 'gray', 3: 'rgb', 4: 'rgba' };

/**
 * Undoes an encoding: `level = value / scale + mean`, rounded and clamped to 0 to 255. The tensor holds one picture,
 * with or without a batch axis. `channels` defaults to grey, RGB or RGBA, by their number.
 */
export function tensorToPicture(
  tensor: { data: Float32Array | Float64Array | Uint8Array | Uint8ClampedArray; shape: readonly number[] },
  options: TensorEncoding = {},
): RgbaPixels {
  const { data: values, shape } = tensor;
  if (!/^(Float32|Float64|Uint8|Uint8Clamped)Array$/.test(values?.[Symbol.toStringTag])) {
    throw new TypeError('A picture comes from float32, float64 or uint8 values: convert float16 with fromHalves first');
  }
  const sides = shape?.length === 4 && shape[0] === 1 ? shape.slice(1) : shape;
  checkSize("The shape of one picture's tensor", sides, 3);
  const [count, height, width] = options.layout === 'nhwc' ? [sides[2], sides[0], sides[1]] : sides;
  const encoding = resolveEncoding({ ...options, channels: options.channels ?? CHANNELS_BY_COUNT[count] });
  const { channels, layout, mean, scale } = encoding;
  if (mean.length !== count) throw new RangeError(`An ${layout} tensor of shape [${shape}] does not hold ${channels}`);
  if (values.length !== count * height * width) {
    throw new RangeError(`A tensor of shape [${shape}] needs ${count * height * width} values, not ${values.length}`);
  }
  if (scale.includes(0)) throw new RangeError('A scale of 0 cannot be undone');

  const steps = tensorSteps(encoding, [width, height]);
  const data = new Uint8ClampedArray(width * height * 4).fill(255);
  for (const [component, letter] of [...'rgba'].entries()) {
    if (letter === 'a' && count < 4) break;
    const channel = channels === 'gray' ? 0 : channels.indexOf(letter);
    const factor = 1 / scale[channel];
    const offset = mean[channel];
    for (let to = component, from = channel * steps.channel; to < data.length; to += 4, from += steps.pixel) {
      data[to] = values[from] * factor + offset;
    }
  }
  return { data, width, height };
}
