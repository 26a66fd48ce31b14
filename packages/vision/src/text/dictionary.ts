// Reads a recogniser's signs, and makes sure that they are its own: a wrong list gives wrong text with full confidence.
import { labelled } from '@tensel/graph/internal';
import { invalidInput, quote } from '@tensel/ops/internal';
import type { ByteSource, Model } from 'tensel';
import { readBytes } from 'tensel/internal';
import type { JobOptions, TaskOptions } from '../job.ts';
import { decodeText, parseYaml } from '../text-files.ts';
import { BLANK, type Frame, runRecognizer, SPACE_THRESHOLD } from './recognize.ts';
import { SPECIMEN_DIGITS, specimen } from './specimen.ts';

/** Under it, a recogniser is taken not to know the specimen's digits. */
const SURE = 0.9;

async function listInYaml(text: string): Promise<unknown> {
  const settings = (await parseYaml(text)) as { PostProcess?: { character_dict?: unknown } };
  return settings.PostProcess?.character_dict;
}

async function listIn(bytes: Uint8Array): Promise<unknown> {
  const text = decodeText(bytes);
  return /^PostProcess:/m.test(text) ? listInYaml(text) : text.replace(/[\r\n]+$/, '').split(/\r\n?|\n/);
}

/** White space around a sign is dropped. An entry of nothing else is a space of some width, and stays. */
export async function readDictionary(source: ByteSource | readonly string[], options: JobOptions): Promise<string[]> {
  const list = Array.isArray(source) ? source : await listIn(await readBytes(source as ByteSource, options));
  if (!Array.isArray(list) || list.some((entry) => typeof entry !== 'string')) invalidInput('it is no list of signs');
  return list.map((entry: string) => entry.trim() || entry.slice(0, 1));
}

/** The classes that a recogniser finds for the specimen's digits, unless it cannot read them. */
function digitClasses(frames: readonly Frame[], classCount: number): number[] | undefined {
  const sure = frames.filter(
    ({ index, probability }) => index !== BLANK && index < classCount - 1 && probability > SURE,
  );
  const classes = [...new Set(sure.map(({ index }) => index))];
  return classes.length === SPECIMEN_DIGITS.length ? classes : undefined;
}

/** A dictionary that is shifted or sorted has other signs in the digits' places. */
function checkDigits(signs: readonly string[], classes: readonly number[]): void {
  const read = classes.map((index) => signs[index - 1].normalize('NFKC'));
  // One match is enough, since some recognisers read from right to left.
  const isInPlace = read.some((sign, place) => sign === SPECIMEN_DIGITS[place]);
  if (isInPlace || !SPECIMEN_DIGITS.every((digit) => signs.includes(digit))) return;
  const [drawn, found] = [SPECIMEN_DIGITS, read].map((digits) => quote(digits.join('')));
  invalidInput(`its entries are not in the recognizer's order: with them, ${drawn} is read as ${found}`);
}

/**
 * Most recognisers have a last class for the space, which dictionaries leave out. So the count alone cannot tell a line
 * too many from a recogniser without that class.
 */
function checkCount(signs: readonly string[], classCount: number, readsSpaces: boolean): void {
  if (signs.length === classCount - 2 || (signs.length === classCount - 1 && !readsSpaces)) return;
  const found = `${signs.length}, starting with ${quote(signs[0] ?? '')}`;
  invalidInput(`the recognizer needs ${classCount - 2} entries, but this one has ${found}`);
}

/** The signs of the recogniser's classes, without the blank and the space. A failure gives the dictionary's `name`. */
export async function fitDictionary(
  entries: readonly string[],
  recognizer: Model,
  name: string,
  options: TaskOptions,
): Promise<string[]> {
  const { classCount, frames } = await runRecognizer(recognizer, specimen(), options);
  const signs = [...entries];
  while (signs.length > classCount - 2 && signs.at(-1)?.trim() === '') signs.pop();
  const digits = digitClasses(frames, classCount);
  labelled(`the ${name}`, () => {
    checkCount(signs, classCount, digits !== undefined && frames.some(({ space }) => space > SPACE_THRESHOLD));
    if (digits) checkDigits(signs, digits);
  });
  return signs;
}
