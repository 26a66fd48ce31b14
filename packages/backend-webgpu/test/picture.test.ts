import { toHalves } from '@tensel/formats';
import { createImage, pictureToTensor } from '@tensel/sampler';
import { expectClose } from '@tensel/testing/compare';
import { hasGpu } from '@tensel/testing/gpu';
import { describe, expect, it, vi } from 'vitest';
import { load } from '../../tensel/src/index.ts';
import { TEXTURE } from '../src/device.ts';
import { getDevice } from '../src/index.ts';
import { noisePixels, passThrough } from './graphs.ts';

const pixels = noisePixels(23, 17);
const { width, height } = pixels;

async function textureOf(format, data, usage = TEXTURE.sampled) {
  const device = await getDevice();
  const texture = device.createTexture({ size: [width, height], format, usage: usage | TEXTURE.copyTarget });
  device.queue.writeTexture({ texture }, data, { bytesPerRow: data.byteLength / height }, [width, height]);
  return texture;
}

async function convert(picture, options, dtype = 'float32') {
  await using model = await load(passThrough(dtype), { backend: 'webgpu' });
  const running = model.run({ x: { picture, ...options } });
  picture.destroy?.();
  return (await running).y;
}

describe.runIf(hasGpu)('a GPUTexture as a picture, against the sampler', () => {
  const corners = [
    [-3, 2],
    [20, -1],
    [25, 19],
    [1, 14],
  ];

  it.each([
    {},
    { size: [40, 9], channels: 'bgr', mean: [1, 20, 300], scale: [0.5, 0.1, 1], layout: 'nhwc' },
    { size: [7, 6], filter: 'antialias', channels: 'gray' },
    { size: [30, 30], fit: 'letterbox', pad: [10, 20, 30], channels: 'bgra', filter: 'nearest' },
    { crop: { x: -4.5, y: 3, width: 20, height: 20 }, size: [11, 12], outside: 'pad', pad: 99, channels: 'rgba' },
    { crop: { x: 2, y: 2, width: 15, height: 9, angle: 0.4 } },
    { crop: { x: 2, y: 2, width: 15, height: 9, angle: 0.4 }, filter: 'nearest', outside: 'pad' },
    { crop: { corners }, size: [8, 5], filter: 'antialias', outside: 'pad', pad: 200, channels: 'rgba' },
    { size: [30, 20], background: [255, 128, 0] },
  ])('%j', async (options) => {
    const expected = pictureToTensor(pixels, options);
    const { shape, data } = await convert(await textureOf('rgba8unorm', pixels.data), options);
    expect(shape).toEqual(expected.shape);
    expectClose(data, expected.data, { absolute: 0.005 });
  });

  it.each([
    ['bgra8unorm', 'bgra', 'unorm-int8', pixels.data],
    ['rgba8unorm-srgb', 'rgba', 'unorm-int8', pixels.data],
    ['r8unorm', 'r', 'unorm-int8', pixels.data.slice(0, width * height)],
    ['rgba8uint', 'rgba', 'unsigned-int8', pixels.data],
    ['rgba16float', 'rgba', 'half-float', toHalves(Float32Array.from(pixels.data, (level) => level / 200))],
  ])('in the format %s', async (format, order, type, data) => {
    const expected = pictureToTensor(createImage({ kind: '2d', order, type, size: [width, height], data }), {
      channels: 'rgba',
    });
    const result = await convert(await textureOf(format, data), { channels: 'rgba' });
    expectClose(result.data, expected.data, { absolute: 0.005 });
  });

  it('gives bytes to a uint8 input', async () => {
    const result = await convert(
      await textureOf('rgba8unorm', pixels.data),
      { channels: 'rgba', layout: 'nhwc' },
      'uint8',
    );
    expect(result.data).toEqual(new Uint8Array(pixels.data));
  });

  it.each(['nchw', 'nhwc'])('gives bytes and halves in %s, where pixels share words', async (layout) => {
    const levels = pictureToTensor(pixels, { layout });
    const bytes = await convert(await textureOf('rgba8unorm', pixels.data), { layout }, 'uint8');
    expect(bytes.data).toEqual(Uint8Array.from(levels.data));
    const signed = await convert(await textureOf('rgba8unorm', pixels.data), { layout, mean: 200 }, 'int8');
    expect(signed.data).toEqual(Int8Array.from(levels.data, (level) => Math.max(level - 200, -128)));
    const halves = await convert(await textureOf('rgba8unorm', pixels.data), { layout, mean: 300 }, 'float16');
    expect(halves.data).toEqual(toHalves(levels.data.map((level) => level - 300)));
  });

  it.each([
    [3, { size: [150, 120], channels: 'bgr' }],
    [1, { crop: { x: 5, y: 20.5, width: 70, height: 30 }, size: [140, 130], filter: 'nearest' }],
    [
      2,
      { crop: { x: 9, y: 30, width: 80, height: 20, angle: 0.1 }, size: [400, 48], background: 255, channels: 'rgba' },
    ],
    [4, { crop: { x: -9, y: 60, width: 80, height: 40 }, size: [130, 130], outside: 'pad', pad: 7 }],
  ])('pixels of %i channels take the same way: %j', async (channels, options) => {
    const picture = { width: 91, height: 77, data: noisePixels(91, 77).data.subarray(0, 91 * 77 * channels) };
    const submit = vi.spyOn(Object.getPrototypeOf((await getDevice()).queue), 'submit');
    const { data } = await convert(picture, options);
    expect(submit).toHaveBeenCalled();
    submit.mockRestore();
    expectClose(data, pictureToTensor(picture, options).data, { absolute: 0.01 });
  });

  it('is refused with the cause', async () => {
    const shrunk = { crop: { x: 0, y: 0, width: 900, height: 900, angle: 1 }, size: [2, 2], filter: 'antialias' };
    await expect(convert(await textureOf('rgba8unorm', pixels.data), shrunk)).rejects.toMatchObject({ code: 'limit' });
    const refusal = (text) => ({ code: 'invalid-input', message: expect.stringContaining(text) });
    await expect(convert(await textureOf('rgba8unorm', pixels.data, 0), {})).rejects.toMatchObject(
      refusal('TextureBinding'),
    );
    await expect(convert(await textureOf('rgba8unorm', pixels.data), { size: [0, 1] })).rejects.toMatchObject(
      refusal('size'),
    );
  });
});
