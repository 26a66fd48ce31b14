// Half floats beside @petamoriken/float16, and picture-to-tensor beside sharp.
import { Float16Array } from '@petamoriken/float16';
import { fromHalves, toHalves } from '@tensel/formats';
import { type Pixels, pictureToTensor } from '@tensel/sampler';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import sharp from 'sharp';
import { printTable, ratio } from '../table.ts';
import { timeInTurns } from '../timing.ts';

type Work = () => ArrayLike<number> | Promise<ArrayLike<number>>;
type Row = Record<string, string | number>;

const HALF_COUNT = 2 ** 20;
const SIDE = 640;
const MEAN = 127.5;
const SCALE = 1 / 127.5;
/** sharp rounds to bytes twice, and its kernel is not placed quite like OpenCV's or Pillow's. */
const MOST_LEVELS_APART = 2;

/** Compares the results first, and throws if they differ. */
async function contest(job: string, tensel: Work, peer: Work, tolerance: number): Promise<Row> {
  const [ours, theirs] = [await tensel(), await peer()];
  if (ours.length !== theirs.length) throw new Error(`${job}: ${ours.length} values against ${theirs.length}`);
  for (let i = 0; i < ours.length; i++) {
    if (!(Math.abs(ours[i] - theirs[i]) <= tolerance))
      throw new Error(`${job}: ${ours[i]} against ${theirs[i]} at ${i}`);
  }
  const times = await timeInTurns({ tensel, peer });
  return { Job: job, Tensel: times.tensel, Peer: times.peer, Lead: ratio(times.peer / times.tensel) };
}

async function benchHalves(): Promise<void> {
  const values = seededTensor(seededRandom(1), [HALF_COUNT], 1).data as Float32Array;
  const bits = toHalves(values);
  const halves = new Float16Array(bits.buffer);
  const peerNarrow = (): Uint16Array => new Uint16Array(new Float16Array(values).buffer);
  // The peer's quickest way out: its iterator and its `getFloat16` take many times longer.
  const peerWiden = (): Float32Array => {
    const widened = new Float32Array(HALF_COUNT);
    halves.forEach((value, i) => {
      widened[i] = value;
    });
    return widened;
  };
  printTable(`${HALF_COUNT} half floats beside @petamoriken/float16, median ms. Target: 2x.`, [
    await contest('float32 to half', () => toHalves(values), peerNarrow, 0),
    await contest('half to float32', () => fromHalves(bits), peerWiden, 0),
  ]);
}

/** Opaque waves, slow enough for filters of different widths to agree. No filter's time depends on the levels. */
function wavyPicture(width: number, height: number): Pixels {
  const data = new Uint8Array(width * height * 4).map((_, i) => {
    const [x, y, channel] = [(i >> 2) % width, Math.floor(i / 4 / width), i % 4];
    return channel === 3 ? 255 : 128 + 120 * Math.sin(x / 150 + channel) * Math.cos(y / 110);
  });
  return { data, width, height };
}

async function tensorBySharp({ data, width, height }: Pixels): Promise<Float32Array> {
  const resized = await sharp(data, { raw: { width, height, channels: 4 } })
    .resize(SIDE, SIDE, { fit: 'fill', kernel: 'linear' })
    .raw()
    .toBuffer();
  const area = SIDE * SIDE;
  const [mean, scale] = [MEAN, SCALE];
  const tensor = new Float32Array(3 * area);
  for (let pixel = 0; pixel < area; pixel++) {
    tensor[pixel] = (resized[4 * pixel] - mean) * scale;
    tensor[area + pixel] = (resized[4 * pixel + 1] - mean) * scale;
    tensor[2 * area + pixel] = (resized[4 * pixel + 2] - mean) * scale;
  }
  return tensor;
}

async function benchPictures(): Promise<void> {
  sharp.concurrency(1);
  sharp.cache(false);
  const picture = wavyPicture(1920, 1080);
  const rows: Row[] = [];
  for (const filter of ['linear', 'antialias'] as const) {
    const tensel: Work = () => pictureToTensor(picture, { size: [SIDE, SIDE], mean: MEAN, scale: SCALE, filter }).data;
    rows.push(await contest(`filter: '${filter}'`, tensel, () => tensorBySharp(picture), MOST_LEVELS_APART * SCALE));
  }
  const job = `1920x1080 RGBA to a ${SIDE}x${SIDE} tensor`;
  printTable(`${job} beside sharp's linear resize and a loop, one thread, median ms. Target for linear: 1x.`, rows);
}

export async function benchPixels(): Promise<void> {
  await benchHalves();
  await benchPictures();
}
