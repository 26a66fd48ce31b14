import { checkOptions, type OptionNames, unknownOptionNotes } from '@tensel/graph/internal';
import { formatShape, invalidModel, sameShape, TenselError } from '@tensel/ops/internal';
import { type Pixels, pictureToTensor, type Rectangle, type RgbaPixels, tensorToPicture } from '@tensel/sampler';
import type { Model, ModelSource, Note, Tensor } from 'tensel';
import { alphaOf, bleedColors, isTranslucent, setAlpha } from './alpha.ts';
import { keepFlatColors } from './flat.ts';
import {
  JOB_OPTIONS,
  Job,
  type JobOptions,
  LONG_TASK_OPTIONS,
  type LongTaskOptions,
  loadAll,
  type Method,
  readPictureModel,
} from './job.ts';
import { pace } from './pace.ts';
import type { PictureSource } from './picture.ts';
import { copyRectangle, type Tiling, tilesOf } from './tiles.ts';

export interface UpscalerOptions extends JobOptions {
  /** Where to find `upscaler.mnn`, if not in this package. */
  model?: ModelSource;
}

const UPSCALER_OPTIONS: OptionNames<UpscalerOptions> = { model: true, ...JOB_OPTIONS };
const UPSCALE: Method<LongTaskOptions> = { name: 'upscale', options: LONG_TASK_OPTIONS };

const ENCODING = { mean: 127.5, scale: 1 / 127.5 };
/** Five 3x3 convolutions see 5 pixels far, and bleeding 3 more: with that margin, tiles meet without a seam. */
const MARGIN = 8;
const TILING: Tiling = { side: 240, margin: 0, multiple: 1 };
const MAX_PIXELS = 2 ** 26;

/** Past the picture the sampler repeats its edge. The model's own padding with grey would tint the border. */
function withMargin({ x, y, width, height }: Rectangle): Rectangle {
  return { x: x - MARGIN, y: y - MARGIN, width: width + 2 * MARGIN, height: height + 2 * MARGIN };
}

function doubled({ x, y, width, height }: Rectangle): Rectangle {
  return { x: 2 * x, y: 2 * y, width: 2 * width, height: 2 * height };
}

export class Upscaler extends Job {
  readonly #model: Model;

  constructor(model: Model, notes: readonly Note[]) {
    super([model], notes);
    this.#model = model;
  }

  /** The picture at twice its width and height, shaped like an `ImageData`. */
  upscale(picture: PictureSource, options: LongTaskOptions = {}): Promise<RgbaPixels> {
    return this.perform(UPSCALE, picture, options, (pixels) => this.#upscalePixels(pixels, options));
  }

  async #upscalePixels(pixels: Pixels, { signal, onProgress }: LongTaskOptions): Promise<RgbaPixels> {
    const { width, height } = pixels;
    if (width * height > MAX_PIXELS) {
      throw new TenselError(
        'limit',
        `a picture of ${width}x${height} is past the limit of 67 megapixels for upscaling`,
      );
    }
    const area = doubled({ x: 0, y: 0, width, height });
    const data = new Uint8ClampedArray(4 * area.width * area.height);
    const tiles = tilesOf([width, height], TILING);
    for (const [index, { outer, inner }] of tiles.entries()) {
      const crop = withMargin(outer);
      const tile = tensorToPicture(pictureToTensor(pixels, { crop, channels: 'rgba' }));
      const result = await this.#upscaleTile(tile, signal);
      keepFlatColors(result, tile);
      copyRectangle({ data: result.data, area: doubled(crop) }, { data, area }, doubled(inner), 4);
      onProgress?.((index + 1) / tiles.length);
    }
    return { data, width: area.width, height: area.height };
  }

  async #upscaleTile(tile: RgbaPixels, signal: AbortSignal | undefined): Promise<RgbaPixels> {
    if (!isTranslucent(tile)) return this.#run(tile, signal);
    await bleedColors(tile, signal);
    const result = await this.#run(tile, signal);
    // Alpha often holds all the detail, as in a logo of one colour, so it goes through the model too.
    const alpha = alphaOf(tile);
    setAlpha(result, await this.#run(alpha, signal), alpha);
    return result;
  }

  async #run(picture: Pixels, signal: AbortSignal | undefined): Promise<RgbaPixels> {
    await pace(signal);
    const { width, height } = picture;
    const { inputs, outputs } = this.#model;
    const results = await this.#model.run(
      { [inputs[0].name]: { picture, size: [width, height], ...ENCODING } },
      { signal },
    );
    const result = results[outputs[0].name];
    if (result.dtype !== 'float32' || !sameShape(result.shape, [1, 3, 2 * height, 2 * width])) {
      invalidModel(`this is no 2x upscaler: for ${width}x${height} pixels it gives ${formatShape(result.shape)}`);
    }
    return tensorToPicture(result as Tensor<'float32'>, ENCODING);
  }
}

export async function createUpscaler(options: UpscalerOptions = {}): Promise<Upscaler> {
  checkOptions(options);
  const { model: source = new URL('../models/upscaler.mnn', import.meta.url) } = options;
  const [model] = await loadAll([await readPictureModel(source, options)], options);
  return new Upscaler(model, unknownOptionNotes('createUpscaler', options, UPSCALER_OPTIONS));
}
