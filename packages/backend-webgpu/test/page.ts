// The script of the page that browser.test.ts opens.
import { pictureToTensor } from '@tensel/sampler';
import { load } from '../../tensel/src/index.ts';
import { lineOf, noisePixels, passThrough, textLineNetwork } from './graphs.ts';

async function run(source, inputs, backend = 'webgpu') {
  const model = await load(source, { backend });
  return model.run(inputs).finally(() => model.dispose());
}

async function playing(canvas) {
  const video = Object.assign(document.createElement('video'), { muted: true, srcObject: canvas.captureStream() });
  // A stream gets a frame only when its canvas is drawn on.
  const redraw = setInterval(() => canvas.getContext('2d').drawImage(canvas, 0, 0), 20);
  await Promise.all([video.play(), new Promise((resolve) => video.requestVideoFrameCallback(resolve))]);
  clearInterval(redraw);
  return video;
}

const pictureMakers = {
  canvas: (canvas) => canvas,
  OffscreenCanvas(canvas) {
    const copy = new OffscreenCanvas(canvas.width, canvas.height);
    copy.getContext('2d').drawImage(canvas, 0, 0);
    return copy;
  },
  ImageBitmap: (canvas) => createImageBitmap(canvas),
  VideoFrame: (canvas) => new VideoFrame(canvas, { timestamp: 0 }),
  video: playing,
};

globalThis.probes = {
  runFile: ({ bytes, inputs }) => run(bytes, inputs).catch(({ code, message }) => `${code}: ${message}`),

  network: () =>
    Promise.all(
      ['webgpu', 'reference'].map(async (backend) => (await run(textLineNetwork(), lineOf(30, 300), backend)).y.data),
    ),

  async automatic() {
    const { backend, notes } = await load(textLineNetwork(400));
    return { backend, notes };
  },

  /** Firefox's WebGPU knows no video. */
  async pictureAsInFirefox(kind) {
    const { copyExternalImageToTexture } = GPUQueue.prototype;
    GPUQueue.prototype.copyExternalImageToTexture = function ({ source }, ...rest) {
      if (source instanceof VideoFrame || source instanceof HTMLVideoElement) {
        throw new TypeError("'source' could not be converted");
      }
      copyExternalImageToTexture.call(this, { source }, ...rest);
    };
    return this.picture(kind).finally(() => Object.assign(GPUQueue.prototype, { copyExternalImageToTexture }));
  },

  async picture(kind) {
    const { data, width, height } = noisePixels(32, 24, true);
    // A stream halves the resolution of colour, which leaves grey as it is.
    if (kind === 'video') for (let at = 0; at < data.length; at += 4) data.fill(data[at], at, at + 3);
    const canvas = Object.assign(document.createElement('canvas'), { width, height });
    canvas.getContext('2d').putImageData(new ImageData(data, width, height), 0, 0);
    const options = { size: [20, 20], fit: 'letterbox', channels: 'bgr' };
    const picture = await pictureMakers[kind](canvas);
    const model = await load(passThrough(), { backend: 'webgpu' });
    const running = model.run({ x: { picture, ...options } });
    picture.close?.();
    const closed = picture.close && (await model.run({ x: { picture } }).catch(({ code }) => code));
    return { actual: (await running).y.data, expected: pictureToTensor({ data, width, height }, options).data, closed };
  },
};
