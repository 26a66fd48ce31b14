// Halves a picture, and measures how near the upscaler and bicubic resizing come to the original.
import { type Pixels, tensorToPicture } from '@tensel/sampler';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { decodePicture, type Upscaler } from '@tensel/vision';
import sharp from 'sharp';
import { load, type Tensor } from 'tensel';

/** Pillow's and OpenCV's. The better of the two counts. */
const CUBIC_COEFFICIENTS = [-0.5, -0.75];

/** In decibels, over red, green and blue. */
function psnr(rgba: Pixels, rgb: Pixels): number {
  const squares = rgb.data.reduce((sum, level, at) => sum + (level - rgba.data[at + Math.floor(at / 3)]) ** 2, 0);
  return 10 * Math.log10((255 ** 2 * rgb.data.length) / squares);
}

async function bicubic(picture: Pixels, coefficient: number): Promise<Pixels> {
  const writer = new OnnxWriter();
  const inputs = [writer.input('x', 'float32'), '', writer.floats([1, 1, 2, 2])];
  writer.node('Resize', inputs, { mode: 'cubic', cubic_coeff_a: coefficient }, 'y');
  await using model = await load(writer.output('y').bytes(), { backend: 'cpu' });
  return tensorToPicture((await model.run({ x: { picture } })).y as Tensor<'float32'>);
}

export async function measure(upscaler: Upscaler, path: string): Promise<{ model: number; bicubic: number }> {
  const { data, ...size } = await decodePicture(path);
  const [width, height] = [size.width - (size.width % 2), size.height - (size.height % 2)];
  const channels = (data.length / (size.width * size.height)) as 3 | 4;
  const even = sharp(data, { raw: { ...size, channels } }).extract({ left: 0, top: 0, width, height });
  const original = { data: await even.flatten({ background: 'gray' }).toBuffer(), width, height };
  const halved = sharp(original.data, { raw: { width, height, channels: 3 } }).resize(width / 2, height / 2, {
    kernel: 'cubic',
  });
  const small = { data: await halved.toBuffer(), width: width / 2, height: height / 2 };
  const baselines = await Promise.all(CUBIC_COEFFICIENTS.map((coefficient) => bicubic(small, coefficient)));
  return {
    model: psnr(await upscaler.upscale(small), original),
    bicubic: Math.max(...baselines.map((baseline) => psnr(baseline, original))),
  };
}
