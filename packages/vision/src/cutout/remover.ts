import {
  checkOptions,
  Graph,
  labelled,
  type OptionNames,
  pictureOptionsFor,
  prune,
  unknownOptionNotes,
} from '@tensel/graph/internal';
import type { Shape } from '@tensel/ops/internal';
import type { PictureToTensorOptions, Pixels, RgbaPixels, Size } from '@tensel/sampler';
import { planPicture } from '@tensel/sampler/internal';
import type { ModelSource, Note } from 'tensel';
import { locateMediaPipeModel } from '#host';
import { JOB_OPTIONS, Job, type JobOptions, type Method, readPictureModel, type TaskOptions } from '../job.ts';
import type { PictureSource } from '../picture.ts';
import { endsWith, IMAGENET, openJob, type PictureModel, refuseKind } from '../picture-model.ts';
import { applyMask } from './matte.ts';

export interface BackgroundRemoverOptions extends JobOptions {
  /**
   * A model that gives one mask, such as U2-Net or ISNet. Default: `selfie_segmentation.tflite` from
   * `@mediapipe/selfie_segmentation`, which cuts out people.
   */
  model?: ModelSource;
  /** The model takes `(level − mean) · scale`. Default: what MediaPipe's models, U2-Net or ISNet take, as its input tells. */
  mean?: number | readonly number[];
  scale?: number | readonly number[];
}

const BACKGROUND_REMOVER_OPTIONS: OptionNames<BackgroundRemoverOptions> = {
  model: true,
  mean: true,
  scale: true,
  ...JOB_OPTIONS,
};
const REMOVE: Method<TaskOptions> = { name: 'remove', options: { signal: true } };

/** The conventions of one kind of matting model. */
interface MaskHead {
  input: PictureToTensorOptions;
  size: Size;
  givesLogits: boolean;
}

const KIND = 'matting model';
const U2NET_SIZE: Size = [320, 320];
const ISNET_SIDE = 1024;

export class BackgroundRemover extends Job {
  readonly #model: PictureModel;
  readonly #head: MaskHead;

  constructor(model: PictureModel, head: MaskHead, notes: readonly Note[]) {
    super([model.model], notes);
    this.#model = model;
    this.#head = head;
  }

  /** The picture with its background made transparent, shaped like an `ImageData`. */
  remove(picture: PictureSource, options: TaskOptions = {}): Promise<RgbaPixels> {
    return this.perform(REMOVE, picture, options, (pixels) => this.#removeFrom(pixels, options));
  }

  async #removeFrom(picture: Pixels, { signal }: TaskOptions): Promise<RgbaPixels> {
    const { input, size, givesLogits } = this.#head;
    const { outputs } = await this.#model.run(picture, input, signal);
    const data = givesLogits ? outputs[0].data.map((logit) => 1 / (1 + Math.exp(-logit))) : outputs[0].data;
    return applyMask(picture, { data, width: size[0], height: size[1] }, signal);
  }
}

/** U2-Net and ISNet give their best mask first, and then what only their training needed. */
function withFirstOutput({ inputs, outputs, nodes, facts }: Graph): Graph {
  return prune(new Graph(inputs, outputs.slice(0, 1), nodes, facts));
}

/** A mask has one channel and the input's proportions. */
function maskSizeOf(shape: Shape, [width, height]: Size): Size | undefined {
  const [rows, columns, ...others] = shape.filter((size) => size !== 1);
  const fits = others.length === 0 && Math.abs(columns - (rows * width) / height) <= 1;
  return fits ? [columns, rows] : undefined;
}

/** No file says how its pictures were normalised, but each family has an input of its own. */
function usualEncoding({ model, size }: PictureModel, givesLogits: boolean): PictureToTensorOptions {
  const { layout, channels } = pictureOptionsFor(model.inputs[0], {});
  if (layout === 'nhwc' || channels === 'gray') return { mean: 0, scale: 1 / 255 };
  return Math.min(...size) >= ISNET_SIDE && !givesLogits ? { mean: 127.5, scale: 1 / 255 } : IMAGENET;
}

async function headOf(graph: Graph, model: PictureModel, options: BackgroundRemoverOptions): Promise<MaskHead> {
  const [port] = graph.outputs;
  // These models take seconds, so the run is saved where the file says enough.
  const declared = endsWith(graph, port, 'sigmoid') ? port.shape?.map((size) => size ?? 1) : undefined;
  let size = declared && maskSizeOf(declared, model.size);
  let givesLogits = false;
  if (!size) {
    const [mask] = await model.probe(KIND, options.signal);
    // A grey picture is background, whose logits are negative. Depths and the like are not.
    givesLogits = mask.data.some((value) => value < -1);
    if (givesLogits || mask.data.every((value) => value < 1.05)) size = maskSizeOf(mask.shape, model.size);
    size ??= refuseKind(KIND, [mask], 'one mask of the picture is needed, with values from 0 to 1');
  }
  const usual = usualEncoding(model, givesLogits);
  const input = { filter: 'antialias', mean: options.mean ?? usual.mean, scale: options.scale ?? usual.scale } as const;
  labelled('the options', () => planPicture([1, 1], pictureOptionsFor(model.model.inputs[0], input)));
  return { input, size, givesLogits };
}

export async function createBackgroundRemover(options: BackgroundRemoverOptions = {}): Promise<BackgroundRemover> {
  checkOptions(options);
  const source = options.model ?? locateMediaPipeModel('selfie_segmentation', 'selfie_segmentation.tflite');
  const graph = withFirstOutput(await readPictureModel(source, options));
  const notes = unknownOptionNotes('createBackgroundRemover', options, BACKGROUND_REMOVER_OPTIONS);
  return openJob(graph, U2NET_SIZE, options, async (model) => {
    return new BackgroundRemover(model, await headOf(graph, model, options), notes);
  });
}
