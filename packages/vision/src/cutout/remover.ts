import { checkOptions, Graph, type OptionNames, prune, unknownOptionNotes } from '@tensel/graph/internal';
import type { Pixels, RgbaPixels, Size } from '@tensel/sampler';
import type { ModelSource, Note } from 'tensel';
import { locateMediaPipeModel } from '#host';
import { JOB_OPTIONS, Job, type JobOptions, type Method, readPictureModel, type TaskOptions } from '../job.ts';
import type { PictureSource } from '../picture.ts';
import { openJob, type PictureModel } from '../picture-model.ts';
import { type MaskHead, maskHeadOf } from './head.ts';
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

const U2NET_SIZE: Size = [320, 320];

export class BackgroundRemover extends Job {
  readonly #model: PictureModel;
  readonly #head: MaskHead;

  /** @internal */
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
    const { input, decode } = this.#head;
    const { outputs } = await this.#model.run(picture, input, signal);
    return applyMask(picture, decode(outputs[0]), signal);
  }
}

/** U2-Net and ISNet give their best mask first, and then what only their training needed. */
function withFirstOutput({ inputs, outputs, nodes, facts }: Graph): Graph {
  return prune(new Graph(inputs, outputs.slice(0, 1), nodes, facts));
}

export async function createBackgroundRemover(options: BackgroundRemoverOptions = {}): Promise<BackgroundRemover> {
  checkOptions(options);
  const source = options.model ?? locateMediaPipeModel('selfie_segmentation', 'selfie_segmentation.tflite');
  const graph = withFirstOutput(await readPictureModel(source, options));
  const notes = unknownOptionNotes('createBackgroundRemover', options, BACKGROUND_REMOVER_OPTIONS);
  return openJob(graph, U2NET_SIZE, options, async (model) => {
    return new BackgroundRemover(model, await maskHeadOf(graph, model, options), notes);
  });
}
