// Outputs as pictures.
import type { WideTensor } from '@tensel/ops/internal';
import { tensorToPicture } from '@tensel/sampler';
import { encodePng } from './pixels.ts';

type Range = [black: number, white: number];

export interface Previews {
  /** The values that are shown as black and as white. */
  range: Range;
  /** One picture in colour, or a grey one for each channel. */
  channels: 'rgb' | 'bgr' | 'gray';
  pngs: Blob[];
}

interface Planes {
  count: number;
  height: number;
  width: number;
  layout: 'nchw' | 'nhwc';
}

const SIDE = { least: 16, most: 8192 };
const MAX_CHANNELS = 4;
const COLOUR_RANGES: Range[] = [
  [0, 1],
  [-1, 1],
  [0, 255],
];
const NEARLY_ALL = 0.95;

function planesOf(shape: readonly number[]): Planes | undefined {
  const sizes = shape.slice(shape.findIndex((size) => size !== 1));
  if (sizes.length !== 2 && sizes.length !== 3) return undefined;
  const [first, second, third] = sizes.length === 2 ? [1, ...sizes] : sizes;
  const readings: Planes[] = [
    { count: first, height: second, width: third, layout: 'nchw' },
    { count: third, height: first, width: second, layout: 'nhwc' },
  ];
  const isSide = (size: number): boolean => size >= SIDE.least && size <= SIDE.most;
  return readings.find(({ count, height, width }) => count <= MAX_CHANNELS && isSide(height) && isSide(width));
}

/** Probabilities keep their meaning, so a mask of all ones is white. Anything else is stretched. */
function maskRange(least: number, most: number): Range {
  if (least >= 0 && most <= 1) return [0, 1];
  return least === most ? [Math.min(least, 0), Math.max(most, 0)] : [least, most];
}

/** Models overshoot at edges, and stretching to those few values would turn the picture grey. */
function colourRange(data: WideTensor['data']): Range | undefined {
  return COLOUR_RANGES.find(([black, white]) => {
    let inside = 0;
    for (const value of data) if (value >= black && value <= white) inside++;
    return inside >= NEARLY_ALL * data.length;
  });
}

function splitChannels(levels: Uint8ClampedArray, { count, height, width, layout }: Planes): Uint8ClampedArray[] {
  const area = height * width;
  const [channelStep, pixelStep] = layout === 'nchw' ? [area, 1] : [1, count];
  return Array.from({ length: count }, (_, channel) =>
    new Uint8ClampedArray(area).map((_, pixel) => levels[channel * channelStep + pixel * pixelStep]),
  );
}

export async function previewsOf(
  { data, shape }: WideTensor,
  { least, most }: { least: number; most: number },
  isBgr: boolean,
): Promise<Previews | undefined> {
  const planes = planesOf(shape);
  if (!planes) return undefined;
  const { count, height, width, layout } = planes;
  const [black, white] = (count === 3 && colourRange(data)) || maskRange(least, most);
  const levels = new Uint8ClampedArray(data.length).map(
    (_, index) => (255 * (Number(data[index]) - black)) / (white - black),
  );
  const colours = isBgr ? 'bgr' : 'rgb';
  const channels = count === 3 ? colours : 'gray';
  const pictures =
    channels === 'gray'
      ? splitChannels(levels, planes).map((plane) => tensorToPicture({ data: plane, shape: [1, height, width] }))
      : [tensorToPicture({ data: levels, shape: shape.slice(-3) }, { layout, channels })];
  return { range: [black, white], channels, pngs: await Promise.all(pictures.map(encodePng)) };
}
