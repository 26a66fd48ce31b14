// The names of a detector's classes.
import { invalidInput } from '@tensel/ops/internal';
import type { ByteSource } from 'tensel';
import { readBytes } from 'tensel/internal';
import type { JobOptions } from '../job.ts';
import { decodeText, parseYaml } from '../text-files.ts';
import type { ObjectHead } from './head.ts';

export interface Labels {
  /** It has gaps where a numbered list does. */
  names: (string | undefined)[];
  /** Whether each name came with its class's number, as in `0 person`. */
  isNumbered?: boolean;
}

const NUMBERED_LINE = /^(\d{1,5})(?::\s*|\s+)(\S.*)$/;
/** JSON, or the YAML of one of Ultralytics' data sets. */
const STRUCTURED = /^\s*[[{]|(?:^|\n)names:/;
const LABEL_MAP = /^item *\{/m;
const BACKGROUND = /^(\?\?\?|_*background_*|unlabell?ed)$/i;

function numbered(entries: readonly (readonly string[])[]): Labels {
  const names: Labels['names'] = [];
  for (const [number, name] of entries) names[Number(number)] = name;
  return { names, isNumbered: true };
}

function fromLines(text: string): Labels {
  const lines = text
    .trimEnd()
    .split(/\r\n?|\n/)
    .map((line) => line.trim());
  const entries = lines.map((line) => NUMBERED_LINE.exec(line)?.slice(1)).filter((entry) => entry !== undefined);
  // Names such as "10 km/h" start with a number too, but a numbered list starts at 0 or 1.
  return entries.length === lines.length && Number(entries[0][0]) <= 1 ? numbered(entries) : { names: lines };
}

/** A list, or an object by number. */
function fromCollection(collection: unknown): Labels {
  const entries = Object.entries(Object(collection));
  const isValid =
    entries.length > 0 && entries.every(([key, name]) => /^\d{1,5}$/.test(key) && typeof name === 'string');
  if (typeof collection !== 'object' || !isValid) invalidInput('it is no list of names');
  return Array.isArray(collection) ? { names: [...collection] } : numbered(entries as string[][]);
}

export async function readLabels(
  source: ByteSource | readonly string[],
  optionsForFile: () => JobOptions,
): Promise<Labels> {
  if (Array.isArray(source)) return fromCollection(source);
  const text = decodeText(await readBytes(source as ByteSource, optionsForFile()));
  if (text.trim() === '') invalidInput('it is empty');
  if (LABEL_MAP.test(text)) invalidInput("it is one of TensorFlow's label maps; give one name on each line");
  if (!STRUCTURED.test(text)) return fromLines(text);
  const document = await parseYaml(text);
  return fromCollection(Object(document).names ?? document);
}

/** TFLite files carry their list as a file of its own. The reader gives the one that an output names as `labels`. */
export function labelsIn(metadata: Readonly<Record<string, string>>): Labels | undefined {
  const text = metadata.labels ?? Object.entries(metadata).find(([key]) => /^label.*\.txt$/i.test(key))?.[1];
  return text?.trim() && !STRUCTURED.test(text) ? fromLines(text) : undefined;
}

/** What to add to the model's number for a class, to get its place among the names. */
function shiftOf({ firstClass }: ObjectHead, { names, isNumbered }: Labels): number {
  if (firstClass === undefined) return 0;
  if (BACKGROUND.test(names[0] ?? '')) return 1 - firstClass;
  return isNumbered ? 0 : -firstClass;
}

/** The name of each class by the model's number for it. A class without a name goes by that number. */
export function namerOf(head: ObjectHead, labels: Labels | undefined): (classId: number) => string {
  if (!labels) return String;
  const { classCount, firstClass = 0 } = head;
  const shift = shiftOf(head, labels);
  const count = labels.names.length - shift - firstClass;
  if (classCount !== undefined && count !== classCount) {
    invalidInput(`the labels name ${count} classes, but the model has ${classCount}`);
  }
  return (classId) => labels.names[classId + shift] || String(classId);
}
