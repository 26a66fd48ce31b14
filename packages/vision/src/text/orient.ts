// Settles which way each strip reads. The classifier errs on one good line in twenty, so it only ever gives hints.
import type { Model } from 'tensel';
import { type Page, runOn, wrongModel } from './page.ts';
import { LINE_HEIGHT, lineInput, type Reading, type Recognizer, recognize } from './recognize.ts';
import { facing, mainAngle, type Strip, slice, turn } from './strip.ts';

const CLASSIFIER_WIDTH = 192;
/** How many of the longest lines vote on the direction of the page. */
const VOTERS = 7;
/** A first guess: text runs to the right, or else downwards. */
const USUAL_DIRECTION = Math.PI / 6;
/** Under the first, a line is also read the other way. Under the second, it is if the classifier advises it. */
const DOUBTFUL = 0.85;
const SURE = 0.98;
/** Another direction has to read this much better than the page's. */
const MARGIN = 1.15;

export interface ReadStrip extends Reading {
  strip: Strip;
}

/** The probability that a strip is upside down, judged by its middle. */
async function flipProbability(classifier: Model, page: Page, strip: Strip): Promise<number> {
  const length = Math.min(strip.length, (strip.thickness * CLASSIFIER_WIDTH) / LINE_HEIGHT);
  const middle = slice(strip, (strip.length - length) / 2, length);
  const [output] = await runOn(classifier, lineInput(page, middle, CLASSIFIER_WIDTH), page);
  if (output.data.length !== 2) wrongModel('classifier', output);
  return output.data[1] as number;
}

const aspectOf = ({ length, thickness }: Strip): number => length / thickness;

/** The direction in which most of a page reads. */
export async function pageDirection(classifier: Model, page: Page, strips: readonly Strip[]): Promise<number> {
  const axis = mainAngle(strips, Math.PI);
  const guess = Math.cos(axis - USUAL_DIRECTION) < 0 ? axis + Math.PI : axis;
  const voters = strips
    .filter((strip) => aspectOf(strip) > 2 && Math.abs(Math.sin(strip.angle - axis)) < 0.5)
    .sort((a, b) => aspectOf(b) - aspectOf(a))
    .slice(0, VOTERS);
  // The usual direction starts with a lead, since a wrong turn could spoil a page of one short line.
  let votes = -0.4;
  for (const strip of voters) votes += (await flipProbability(classifier, page, facing(strip, guess))) - 0.5;
  return votes > 0 ? guess + Math.PI : guess;
}

/** The ways in which a strip may read, the likeliest first. */
function candidatesFor(strip: Strip, direction: number): Strip[] {
  const isAcross = Math.abs(Math.cos(strip.angle - direction)) < Math.SQRT1_2;
  const own = facing(strip, isAcross ? USUAL_DIRECTION : direction);
  if (!isAcross || aspectOf(strip) > 2.5) return [own, turn(own, 2)];
  // A single narrow sign is taller than it is long.
  const single = facing(turn(strip, 1), direction);
  return aspectOf(strip) < 1.5 ? [single] : [single, own, turn(own, 2)];
}

export async function readBestWay(
  recognizer: Recognizer,
  classifier: Model,
  page: Page,
  strip: Strip,
  direction: number,
): Promise<ReadStrip> {
  const [first, ...others] = candidatesFor(strip, direction);
  let best = { ...(await recognize(recognizer, page, first)), strip: first };
  if (best.confidence >= SURE) return best;
  if (best.confidence >= DOUBTFUL && (await flipProbability(classifier, page, first)) < 0.5) return best;
  let bar = best.evidence * MARGIN;
  for (const other of others) {
    const reading = await recognize(recognizer, page, other);
    if (reading.evidence <= bar || reading.confidence <= best.confidence) continue;
    best = { ...reading, strip: other };
    bar = reading.evidence;
  }
  return best;
}
