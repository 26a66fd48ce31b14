// Finds the lines of a page. The detector marks the core of each line, which is then widened to hold the text.
import { type PictureToTensorOptions, type Point, pictureToTensor, type Rectangle, type Size } from '@tensel/sampler';
import type { Model, TensorInput } from 'tensel';
import { pace } from '../pace.ts';
import { copyRectangle, type Tiling, tilesOf } from '../tiles.ts';
import { joinPieces } from './join.ts';
import { type Page, runOn, wrongModel } from './page.ts';
import { findRegions } from './regions.ts';
import { areaOf, cornersOf, enclose, inFrame, lengthwise, mainAngle, type Strip, tightestStrip } from './strip.ts';

const ENCODING: PictureToTensorOptions = {
  channels: 'bgr',
  mean: [0.485, 0.456, 0.406].map((mean) => 255 * mean),
  scale: [0.229, 0.224, 0.225].map((deviation) => 1 / (255 * deviation)),
};
/** Tiles of a megapixel keep the detector's memory, and each copy of its input, small. */
const TILING: Tiling = { side: 1056, margin: 32, multiple: 32 };
/** The most pixels that are read, and written, between two chances to yield. */
const BAND_PIXELS = { read: 2 ** 19, written: 2 ** 15 };

const DEFAULT_PIXELS = 2_500_000;
/** Without a limit from the caller, a long screenshot or small print may take this many. */
const MOST_PIXELS = 16_000_000;
const LEAST_SHORT_SIDE = 960;
/** The detector misses text that touches the edge of its input. */
const BORDER = 16;

const MIN_SCORE = 0.6;
const MIN_CORE = 3;
/** How far a core grows, in units of its area over its perimeter. More squeezes the letters, less cuts them. */
const WIDENING = 1.7;
/** Cores thinner than this, in the detector's pixels, call for a closer look. */
const THIN_CORE = 7.5;
const GOOD_CORE = 10;
/** Lines that are tilted by more than this fall apart into words. */
const MAX_TILT = 0.15;
/** A shorter core may be one upright sign, which says nothing of the tilt. */
const LINE_ASPECT = 5;
/** The detector loses letters that are hundreds of pixels high. They are sought in a view of this many pixels. */
const DISTANT_PIXELS = 80_000;
const GIANT_CORE = 40;

/** The detector's view of a page: turned by `-angle`, then scaled, with its top left at `origin`. */
interface View {
  angle: number;
  scale: number;
  origin: Point;
  size: Size;
}

function viewOf({ pixels: { width, height } }: Page, scale: number, angle = 0): View {
  const frame = { centre: [width / 2, height / 2] as const, angle: 0, length: width, thickness: height };
  const { centre, length, thickness } = enclose(cornersOf(frame), angle);
  const [x, y] = inFrame(centre, angle);
  const padded = (side: number): number => Math.ceil((side * scale + 2 * BORDER) / TILING.multiple) * TILING.multiple;
  const origin: Point = [(x - length / 2) * scale - BORDER, (y - thickness / 2) * scale - BORDER];
  return { angle, scale, origin, size: [padded(length), padded(thickness)] };
}

function toPage({ angle, scale, origin }: View, strip: Strip): Strip {
  const [x, y] = strip.centre;
  return {
    centre: inFrame([(x + origin[0]) / scale, (y + origin[1]) / scale], -angle),
    angle: strip.angle + angle,
    length: strip.length / scale,
    thickness: strip.thickness / scale,
  };
}

async function sample(page: Page, view: View, area: Rectangle): Promise<TensorInput> {
  const { width, height } = area;
  const { scale } = view;
  const data = new Float32Array(3 * width * height);
  const bandRows = Math.max(2, Math.floor(Math.min(BAND_PIXELS.written, BAND_PIXELS.read * scale ** 2) / width));
  // The first bands are thin, since the engine may not have optimised the sampler yet.
  for (let top = 0, rows = 0; top < height; top += rows) {
    await pace(page.signal);
    rows = Math.min(bandRows, 2 + Math.floor(top / 4), height - top);
    // The filter stops at a crop's edge, so a band has a row to spare on either side.
    const centre: Point = [area.x + width / 2, area.y + top + rows / 2];
    const crop = { corners: cornersOf(toPage(view, { centre, angle: 0, length: width, thickness: rows + 2 })) };
    const filter = scale < 0.6 ? 'antialias' : 'linear';
    const size: Size = [width, rows + 2];
    const band = pictureToTensor(page.pixels, { ...ENCODING, crop, size, filter, background: page.background });
    for (let channel = 0; channel < 3; channel++) {
      const start = (channel * size[1] + 1) * width;
      data.set(band.data.subarray(start, start + rows * width), (channel * height + top) * width);
    }
  }
  await pace(page.signal);
  return { data, shape: [1, 3, height, width] };
}

async function mapText(detector: Model, page: Page, view: View): Promise<Float32Array> {
  const [width, height] = view.size;
  const map = { data: new Float32Array(width * height), area: { x: 0, y: 0, width, height } };
  for (const { outer, inner } of tilesOf(view.size, TILING)) {
    const [output] = await runOn(detector, await sample(page, view, outer), page);
    if (output.dtype !== 'float32' || output.data.length !== outer.width * outer.height) wrongModel('detector', output);
    copyRectangle({ data: output.data as Float32Array, area: outer }, map, inner);
  }
  return map.data;
}

/** The cores of the lines, in the detector's pixels. */
async function findCores(detector: Model, page: Page, view: View): Promise<Strip[]> {
  const regions = await findRegions(await mapText(detector, page, view), view.size, page.signal);
  const hulls = regions.filter(({ score }) => score >= MIN_SCORE).map(({ hull }) => hull);
  const tightest: Strip[] = [];
  for (const hull of hulls) {
    tightest.push(tightestStrip(hull));
    await pace(page.signal);
  }
  // The angle of a short word or a single sign is mostly noise, so it follows the page where it can.
  const angle = mainAngle(tightest, Math.PI);
  const cores = tightest.map((strip, index) => {
    const aligned = lengthwise(enclose(hulls[index], angle));
    return strip.length < 1.5 * strip.thickness || areaOf(aligned) < 1.15 * areaOf(strip) ? aligned : strip;
  });
  return cores.filter(({ thickness }) => thickness >= MIN_CORE);
}

function widen(core: Strip): Strip {
  const { length, thickness } = core;
  const growth = (WIDENING * length * thickness) / (length + thickness);
  return { ...core, length: length + growth, thickness: thickness + growth };
}

/** The thickness that half of the text, by length, stays under. */
function typicalThickness(cores: readonly Strip[]): number | undefined {
  const sorted = cores.toSorted((a, b) => a.thickness - b.thickness);
  let rest = sorted.reduce((sum, { length }) => sum + length, 0) / 2;
  return sorted.find(({ length }) => {
    rest -= length;
    return rest <= 0;
  })?.thickness;
}

export interface Detection {
  /** Strips around the lines of a page, in its pixels. Which way each one reads is still open. */
  lines: Strip[];
  /** What looks like very large text from afar. It may as well be a paragraph, or no text at all. */
  giants: Strip[];
}

export async function detect(detector: Model, page: Page, maxPixels: number | undefined): Promise<Detection> {
  const { width, height } = page.pixels;
  const scaleFor = (pixels: number): number => Math.sqrt(pixels / (width * height));
  const largest = Math.min(2, scaleFor(maxPixels ?? MOST_PIXELS));
  const wanted = Math.max(scaleFor(DEFAULT_PIXELS), LEAST_SHORT_SIDE / Math.min(width, height));
  let view = viewOf(page, Math.min(1, largest, wanted));
  let cores = await findCores(detector, page, view);

  const thickness = typicalThickness(cores) ?? GOOD_CORE;
  const lineLike = cores.filter((core) => core.length > LINE_ASPECT * core.thickness);
  const angle = mainAngle(lineLike, Math.PI);
  const closer = Math.min(largest, (view.scale * GOOD_CORE) / thickness);
  const isSmall = thickness < THIN_CORE && closer > 1.15 * view.scale;
  const isTilted = Math.abs(Math.sin(angle)) > Math.sin(MAX_TILT);
  if (isSmall || isTilted) {
    view = viewOf(page, isSmall ? closer : view.scale, isTilted ? angle : 0);
    cores = await findCores(detector, page, view);
  }
  const lines = await joinPieces(
    cores.map((core) => toPage(view, widen(core))),
    page.signal,
  );

  const distant = viewOf(page, scaleFor(DISTANT_PIXELS));
  if (distant.scale > view.scale / 2) return { lines, giants: [] };
  const giants = (await findCores(detector, page, distant))
    .filter(({ thickness }) => (thickness * view.scale) / distant.scale > GIANT_CORE)
    .map((core) => toPage(distant, widen(core)));
  return { lines, giants };
}
