import { checkOptions, type OptionNames, unknownOptionNotes } from '@tensel/graph/internal';
import { invalidInput } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import type { ByteSource, Model, ModelSource, Note } from 'tensel';
import { chooseBackground } from '../background.ts';
import { type Box, boxWithin } from '../box.ts';
import {
  checkProbability,
  JOB_OPTIONS,
  Job,
  type JobOptions,
  LONG_TASK_OPTIONS,
  type LongTaskOptions,
  loadAll,
  type Method,
  naming,
  readPictureModel,
  shareProgress,
} from '../job.ts';
import type { PictureSource } from '../picture.ts';
import { detect } from './detect.ts';
import { fitDictionary, readDictionary } from './dictionary.ts';
import { withGiants } from './giants.ts';
import { type LanguageOptions, languageFiles, type Role } from './languages.ts';
import { inReadingOrder } from './order.ts';
import { pageDirection, type ReadStrip, readBestWay } from './orient.ts';
import { type Recognizer, widthOf, withArgMax } from './recognize.ts';
import { cornersOf, enclose, type Strip } from './strip.ts';

export interface TextReaderOptions extends JobOptions, LanguageOptions {
  /** PP-OCR models, in place of the language's own. */
  detector?: ModelSource;
  classifier?: ModelSource;
  recognizer?: ModelSource;
  /** The recogniser's signs: a UTF-8 file with one on each line, its `inference.yml`, or a list. */
  dictionary?: ByteSource | readonly string[];
}

export interface ReadOptions extends LongTaskOptions {
  /** The most pixels that the detector looks at. Default: 2.5 million, and up to 16 where the print is small. */
  maxPixels?: number;
  /** Lines under this confidence are left out. Default 0.5. */
  minConfidence?: number;
  /** Joins the cells of a row, such as an item and its price, into one line with tabs between them. */
  rows?: boolean;
}

const TEXT_READER_OPTIONS: OptionNames<TextReaderOptions> = {
  language: true,
  languageModels: true,
  detector: true,
  classifier: true,
  recognizer: true,
  dictionary: true,
  ...JOB_OPTIONS,
};
const READ: Method<ReadOptions> = {
  name: 'read',
  options: { maxPixels: true, minConfidence: true, rows: true, ...LONG_TASK_OPTIONS },
};

export interface TextLine {
  text: string;
  /** The mean probability of its signs. */
  confidence: number;
  box: Box;
}

export interface TextResult {
  /** In reading order. */
  lines: TextLine[];
}

/** About the detector's share of the time on a page of text. */
const DETECTION_SHARE = 0.2;

function joinCells(cells: readonly ReadStrip[]): Omit<ReadStrip, 'evidence'> {
  const sum = (term: (cell: ReadStrip) => number): number => cells.reduce((total, cell) => total + term(cell), 0);
  const strips = cells.map(({ strip }) => strip).sort((a, b) => b.length - a.length);
  return {
    text: cells.map(({ text }) => text).join('\t'),
    confidence: sum(({ text, confidence }) => text.length * confidence) / sum(({ text }) => text.length),
    strip: enclose(strips.flatMap(cornersOf), strips[0].angle),
  };
}

export class TextReader extends Job {
  readonly #recognizer: Recognizer;
  readonly #detector: Model;
  readonly #classifier: Model;

  constructor(
    [recognizer, detector, classifier]: readonly Model[],
    dictionary: readonly string[],
    notes: readonly Note[],
  ) {
    super([recognizer, detector, classifier], notes);
    this.#recognizer = { model: recognizer, dictionary };
    this.#detector = detector;
    this.#classifier = classifier;
  }

  read(picture: PictureSource, options: ReadOptions = {}): Promise<TextResult> {
    return this.perform(READ, picture, options, (pixels) => this.#readPixels(pixels, options));
  }

  async #readPixels(pixels: Pixels, options: ReadOptions): Promise<TextResult> {
    const { signal, onProgress, maxPixels, minConfidence = 0.5, rows } = options;
    if (maxPixels !== undefined && !(maxPixels >= 1024)) invalidInput(`maxPixels is at least 1024, not ${maxPixels}`);
    checkProbability('minConfidence', minConfidence);
    const page = { pixels, signal, background: await chooseBackground(pixels, signal) };
    const { lines: strips, giants } = await detect(this.#detector, page, maxPixels);
    const direction = await pageDirection(this.#classifier, page, strips);
    const read = (strip: Strip): Promise<ReadStrip> =>
      readBestWay(this.#recognizer, this.#classifier, page, strip, direction);

    const totalWidth = strips.reduce((sum, strip) => sum + widthOf(strip), 0);
    let doneWidth = 0;
    const found: ReadStrip[] = [];
    // Lines of one width follow each other, so each plan is made once however many widths there are.
    for (const strip of strips.sort((a, b) => widthOf(b) - widthOf(a))) {
      onProgress?.(DETECTION_SHARE + ((1 - DETECTION_SHARE) * doneWidth) / totalWidth);
      const line = await read(strip);
      if (line.text !== '') found.push(line);
      doneWidth += widthOf(strip);
    }
    const kept = (await withGiants(found, giants, read)).filter((line) => line.confidence >= minConfidence);
    onProgress?.(1);
    const ordered = inReadingOrder(kept);
    const lines = (rows ? ordered.map(joinCells) : ordered.flat()).map(({ text, confidence, strip }) => ({
      text,
      confidence,
      box: boxWithin(pixels, cornersOf(strip)),
    }));
    return { lines };
  }
}

/** A role, with the path or URL that the user gave for it. */
function describeFile(role: Role, source: unknown): string {
  return typeof source === 'string' || source instanceof URL ? `${role} ${source}` : role;
}

export async function createTextReader(options: TextReaderOptions = {}): Promise<TextReader> {
  checkOptions(options);
  const notes = unknownOptionNotes('createTextReader', options, TEXT_READER_OPTIONS);
  const findFile = languageFiles(options, notes);
  const optionsForFile = shareProgress(options);
  const readFile = async <Source, Result>(
    role: Role,
    given: Source | ByteSource | undefined,
    read: (source: Source | ByteSource, options: JobOptions) => Promise<Result>,
  ): Promise<Result> => {
    const fileOptions = optionsForFile();
    return read(given ?? (await findFile(role, fileOptions)), fileOptions);
  };
  const dictionaryName = describeFile('dictionary', options.dictionary);
  const [recognizer, detector, classifier, entries] = await Promise.all([
    naming('recognizer', readFile('recognizer', options.recognizer, readPictureModel)),
    naming('detector', readFile('detector', options.detector, readPictureModel)),
    naming('classifier', readFile('classifier', options.classifier, readPictureModel)),
    naming(dictionaryName, readFile('dictionary', options.dictionary, readDictionary)),
  ]);
  const models = await loadAll([withArgMax(recognizer), detector, classifier], options);
  try {
    const isDefault = !(options.language || options.recognizer || options.dictionary);
    const signs = isDefault ? entries : await fitDictionary(entries, models[0], dictionaryName, options);
    return new TextReader(models, signs, notes);
  } catch (error) {
    await Promise.all(models.map((model) => model.dispose()));
    throw error;
  }
}
