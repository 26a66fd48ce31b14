// Pictures that a browser holds: bitmaps, canvases, videos and their frames.
import type { Size } from '../geometry.ts';
import type { RgbaPixels } from './from-tensor.ts';

/** By its size alone, so that the declarations compile without the DOM's. */
export type Frame =
  | { width: number; height: number }
  | { videoWidth: number; videoHeight: number }
  | { displayWidth: number; displayHeight: number };

/** Older iOS refuses a canvas of over 4096 by 4096. A frame of 4K video is one strip. */
const STRIP = { width: 4096, height: 2304 };

export function sizeOfFrame(frame: Frame): Size {
  if ('videoWidth' in frame) return [frame.videoWidth, frame.videoHeight];
  return 'displayWidth' in frame ? [frame.displayWidth, frame.displayHeight] : [frame.width, frame.height];
}

/** Copies a frame's pixels through a canvas, strip by strip. */
export function readFrame(frame: Frame): RgbaPixels {
  const [width, height] = sizeOfFrame(frame);
  if (!(width * height > 0)) throw new RangeError('the picture has no pixels: it is closed, or not loaded yet');
  const data = new Uint8ClampedArray(4 * width * height);
  const canvas = new OffscreenCanvas(Math.min(width, STRIP.width), Math.min(height, STRIP.height));
  const context = canvas.getContext('2d', { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
  context.globalCompositeOperation = 'copy';
  for (let top = 0; top < height; top += canvas.height) {
    for (let left = 0; left < width; left += canvas.width) {
      context.drawImage(frame as CanvasImageSource, -left, -top);
      const strip = context.getImageData(
        0,
        0,
        Math.min(canvas.width, width - left),
        Math.min(canvas.height, height - top),
      );
      const rowBytes = 4 * strip.width;
      for (let y = 0; y < strip.height; y++) {
        data.set(strip.data.subarray(y * rowBytes, (y + 1) * rowBytes), 4 * ((top + y) * width + left));
      }
    }
  }
  return { data, width, height };
}
