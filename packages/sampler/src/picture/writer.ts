// Normalises rows of red, green and blue into a tensor.
import { tensorSteps } from './options.ts';
import type { PicturePlan } from './plan.ts';

const ALPHA_CHANNEL = 3;

function startOf(plan: PicturePlan, x: number, y: number): number {
  return (y * plan.size[0] + x) * tensorSteps(plan, plan.size).pixel;
}

/** Writes a weighted sum of red, green and blue to one channel. */
function writeMix(
  plan: PicturePlan,
  data: Float32Array,
  row: Float64Array,
  channel: number,
  start: number,
  mix: number[],
): void {
  const steps = tensorSteps(plan, plan.size);
  const [red, green, blue] = mix;
  const mean = plan.mean[channel];
  const scale = plan.scale[channel];
  for (let from = 0, to = start + channel * steps.channel; from < row.length; from += 3, to += steps.pixel) {
    data[to] = (red * row[from] + green * row[from + 1] + blue * row[from + 2] - mean) * scale;
  }
}

function writeThreeChannels(plan: PicturePlan, data: Float32Array, row: Float64Array, start: number): void {
  const steps = tensorSteps(plan, plan.size);
  const step = steps.pixel | 0;
  const red = plan.channels.indexOf('r');
  const blue = 2 - red;
  const toRed = (red * steps.channel) | 0;
  const toGreen = steps.channel | 0;
  const toBlue = (blue * steps.channel) | 0;
  // Read from a typed array, they are known to be doubles and stay in registers.
  const factors = Float64Array.of(...plan.mean.slice(0, 3), ...plan.scale.slice(0, 3));
  const redMean = factors[red];
  const greenMean = factors[1];
  const blueMean = factors[blue];
  const redScale = factors[3 + red];
  const greenScale = factors[4];
  const blueScale = factors[3 + blue];
  for (let from = 0, to = start | 0; from < row.length; from = (from + 3) | 0, to = (to + step) | 0) {
    data[(to + toRed) | 0] = (row[from] - redMean) * redScale;
    data[(to + toGreen) | 0] = (row[(from + 1) | 0] - greenMean) * greenScale;
    data[(to + toBlue) | 0] = (row[(from + 2) | 0] - blueMean) * blueScale;
  }
}

export function hasAlpha(plan: PicturePlan): boolean {
  return plan.mean.length > ALPHA_CHANNEL;
}

/** Writes a row's colours from pixel (x, y) of the tensor on. */
export function writeColors(plan: PicturePlan, data: Float32Array, row: Float64Array, x: number, y: number): void {
  if (plan.channels === 'gray') writeMix(plan, data, row, 0, startOf(plan, x, y), [0.299, 0.587, 0.114]);
  else writeThreeChannels(plan, data, row, startOf(plan, x, y));
}

/** The same for a row that holds alpha in the place of red. */
export function writeAlpha(plan: PicturePlan, data: Float32Array, row: Float64Array, x: number, y: number): void {
  writeMix(plan, data, row, ALPHA_CHANNEL, startOf(plan, x, y), [1, 0, 0]);
}

/** Fills the pixels around the content. */
export function writePadding(plan: PicturePlan, data: Float32Array): void {
  const { size, content, pad } = plan;
  const [width, height] = size;
  if (content.width === width && content.height === height) return;
  const colors = new Float64Array(3 * width).map((_, i) => pad[i % 3]);
  const clear = new Float64Array(3 * width);
  const fill = (start: number, end: number, y: number): void => {
    if (start === end) return;
    writeColors(plan, data, colors.subarray(3 * start, 3 * end), start, y);
    if (hasAlpha(plan)) writeAlpha(plan, data, clear.subarray(3 * start, 3 * end), start, y);
  };
  for (let y = 0; y < height; y++) {
    const hasContent = y >= content.y && y < content.y + content.height;
    fill(0, hasContent ? content.x : width, y);
    if (hasContent) fill(content.x + content.width, width, y);
  }
}
