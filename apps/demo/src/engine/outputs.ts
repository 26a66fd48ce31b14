import { widen } from '@tensel/ops/internal';
import { tensorToPicture } from '@tensel/sampler';
import type { Tensor } from 'tensel';
import { encodePng } from './pixels.ts';

export interface OutputSummary extends Pick<Tensor, 'dtype' | 'shape'> {
  name: string;
  /** Its first values. */
  start: (number | bigint)[];
  /** Its least and greatest value, where it has more than `start` shows. */
  range?: [number, number];
  /** Where it is shaped like a picture: that picture, with its range stretched from black to white. */
  preview?: Blob;
}

const SHOWN_VALUES = 6;
const LEAST_PREVIEW_SIDE = 16;

function layoutOf(shape: readonly number[]): 'nchw' | 'nhwc' | undefined {
  const isPicture = (channels: number, ...sides: number[]): boolean =>
    [1, 3].includes(channels) && Math.min(...sides) >= LEAST_PREVIEW_SIDE;
  if (shape.length !== 4 || shape[0] !== 1) return undefined;
  if (isPicture(shape[1], shape[2], shape[3])) return 'nchw';
  return isPicture(shape[3], shape[1], shape[2]) ? 'nhwc' : undefined;
}

export async function describeOutput(name: string, tensor: Tensor): Promise<OutputSummary> {
  const { dtype, shape, data } = widen(tensor);
  const summary = { name, dtype, shape: [...shape], start: [...data.subarray(0, SHOWN_VALUES)] };
  if (data.length <= SHOWN_VALUES) return summary;

  let [least, most] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (const value of data) {
    least = Math.min(least, Number(value));
    most = Math.max(most, Number(value));
  }
  const ranged: OutputSummary = { ...summary, range: [least, most] };
  const layout = layoutOf(shape);
  if (!layout) return ranged;
  const levels = new Uint8ClampedArray(data.length).map(
    (_, index) => (255 * (Number(data[index]) - least)) / (most - least),
  );
  return { ...ranged, preview: await encodePng(tensorToPicture({ data: levels, shape }, { layout })) };
}
