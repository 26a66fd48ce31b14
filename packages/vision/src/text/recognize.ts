// Reads one strip: straightens it, runs the recogniser and decodes its frames.
import { createGraph } from '@tensel/graph';
import { Graph } from '@tensel/graph/internal';
import type { PictureToTensorOptions } from '@tensel/sampler';
import type { Model, PictureInput } from 'tensel';
import type { TaskOptions } from '../job.ts';
import { pace } from '../pace.ts';
import { spansOf, type Tiling } from '../tiles.ts';
import { type Page, runOn, wrongModel } from './page.ts';
import { cornersOf, type Strip, slice } from './strip.ts';

export const LINE_HEIGHT = 48;
export const LINE_ENCODING: PictureToTensorOptions = { channels: 'bgr', mean: 127.5, scale: 1 / 127.5 };
/** Inputs are padded to a multiple of it, so that the lines of a page share a few plans. */
const WIDTH_STEP = 32;
const MIN_WIDTH = 160;
/** Longer lines are read in overlapping windows: attention costs the square of the width. */
const WINDOWS: Tiling = { side: 2560, margin: 96, multiple: WIDTH_STEP };
/** The recogniser has a frame for every 8 pixels, and drops signs that get too few: then it reads again, stretched. */
const SIGN_WIDTH = { least: 12, safe: 15 };
const SURE = 0.99;
const STRETCH = 1.4;
export const BLANK = 0;
/** A space seldom beats the blank. Between two words it still has this much probability. */
export const SPACE_THRESHOLD = 0.05;

export interface Recognizer {
  model: Model;
  dictionary: readonly string[];
}

export interface Reading {
  text: string;
  confidence: number;
  /** Grows with the number of signs that were read for sure. It compares two readings of one strip. */
  evidence: number;
}

/** The likeliest class at one step along the line. */
export interface Frame {
  index: number;
  probability: number;
  /** The probability of the last class, which for most recognisers is the space. */
  space: number;
}

/** Appends the search for each frame's best class, since the scores of a page run to over 100 MB. */
export function withArgMax(graph: Graph): Graph {
  const scores = graph.outputs[0].ref;
  const builder = createGraph();
  const tail = builder.build({
    shape: builder.apply('shape', [scores]),
    indices: builder.apply('argMax', [scores], { axis: -1, dtype: 'int32' }),
    probabilities: builder.apply('reduce', [scores, [-1]], { operation: 'max' }),
    spaces: builder.apply('gather', [scores, [-1]], { axis: -1 }),
  });
  return new Graph(graph.inputs, tail.outputs, [...graph.nodes, ...tail.nodes]);
}

export function widthOf({ length, thickness }: Strip, stretch = 1): number {
  return Math.max(1, Math.round((length * LINE_HEIGHT * stretch) / thickness));
}

/** A strip as the recogniser and the classifier take it: upright, and padded on the right with zeros. */
export function lineInput({ pixels, background }: Page, strip: Strip, width: number, stretch = 1): PictureInput {
  return {
    picture: pixels,
    crop: { corners: cornersOf(strip) },
    size: [width, LINE_HEIGHT],
    fit: { x: 0, y: 0, width: Math.min(width, widthOf(strip, stretch)), height: LINE_HEIGHT },
    filter: strip.thickness > 2 * LINE_HEIGHT ? 'antialias' : 'linear',
    ...LINE_ENCODING,
    pad: 127.5,
    background,
  };
}

export async function runRecognizer(
  model: Model,
  input: PictureInput,
  options: TaskOptions,
): Promise<{ classCount: number; frames: Frame[] }> {
  await pace(options.signal);
  const [sizes, indices, probabilities, spaces] = await runOn(model, input, options);
  const shape = Array.from(sizes.data as ArrayLike<number | bigint>, Number);
  if (shape.length !== 3) wrongModel('recognizer', { shape });
  const frames = Array.from(indices.data as Int32Array, (index, step) => ({
    index,
    probability: probabilities.data[step] as number,
    space: spaces.data[step] as number,
  }));
  return { classCount: shape[2], frames };
}

async function readFrames({ model, dictionary }: Recognizer, page: Page, input: PictureInput): Promise<Frame[]> {
  const { classCount, frames } = await runRecognizer(model, input, page);
  const hasSpace = classCount > dictionary.length + 1;
  return hasSpace ? frames : frames.map((frame) => ({ ...frame, space: 0 }));
}

/** Continues `frames` with a window that starts at frame `start`, changing over where the two agree. */
function splice(frames: Frame[], window: readonly Frame[], start: number): void {
  let cut = Math.floor((start + frames.length) / 2);
  while (cut < frames.length && frames[cut].index !== window[cut - start].index) cut++;
  frames.splice(cut, Infinity, ...window.slice(cut - start));
}

/** Ideographs and punctuation of full width stand apart without any space between them. */
const UNSPACED = /\p{Ideographic}{2}|[\u3000-\u30ff\uff00-\uffef]/u;

/** Greedy CTC decoding: repeats merge, and blanks drop out. */
function decode(frames: readonly Frame[], dictionary: readonly string[]): Reading {
  const signs: { text: string; probability: number }[] = [];
  let previous = BLANK;
  let space = 0;
  for (const frame of frames) {
    const { index, probability } = frame;
    const last = signs.at(-1);
    if (index > dictionary.length) space = 1;
    else if (index === BLANK) space = Math.max(space, frame.space);
    else if (index === previous && last) last.probability = Math.max(last.probability, probability);
    else {
      const sign = dictionary[index - 1];
      const isSpaced = last && (space === 1 || (space > SPACE_THRESHOLD && !UNSPACED.test(last.text + sign)));
      signs.push({ text: isSpaced ? ` ${sign}` : sign, probability });
      space = 0;
    }
    previous = index;
  }
  const sumOfPowers = (power: number): number => signs.reduce((sum, sign) => sum + sign.probability ** power, 0);
  return {
    text: signs
      .map((sign) => sign.text)
      .join('')
      .trim(),
    confidence: signs.length > 0 ? sumOfPowers(1) / signs.length : 0,
    evidence: sumOfPowers(4),
  };
}

async function readStretched(recognizer: Recognizer, page: Page, strip: Strip, stretch: number): Promise<Reading> {
  const width = widthOf(strip, stretch);
  const padded = Math.max(MIN_WIDTH, Math.ceil(width / WIDTH_STEP) * WIDTH_STEP);
  const step = strip.length / width;
  const frames: Frame[] = [];
  for (const { start, length } of spansOf(padded, WINDOWS)) {
    const part = slice(strip, start * step, Math.min(length, width - start) * step);
    const window = await readFrames(recognizer, page, lineInput(page, part, length, stretch));
    splice(frames, window, Math.round((start * window.length) / length));
  }
  return decode(frames, recognizer.dictionary);
}

export async function recognize(recognizer: Recognizer, page: Page, strip: Strip): Promise<Reading> {
  const first = await readStretched(recognizer, page, strip, 1);
  const needed = first.confidence >= SURE ? SIGN_WIDTH.least : SIGN_WIDTH.safe;
  if (widthOf(strip) >= needed * first.text.length) return first;
  const second = await readStretched(recognizer, page, strip, STRETCH);
  return second.evidence > first.evidence ? second : first;
}
