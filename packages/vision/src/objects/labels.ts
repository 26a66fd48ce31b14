// The names of a detector's classes.
import { invalidInput } from '@tensel/ops/internal';
import type { ByteSource } from 'tensel';
import { readBytes } from 'tensel/internal';
import type { JobOptions } from '../job.ts';
import type { ObjectHead } from './head.ts';

export interface Labels {
  /** It has gaps where a numbered list does. */
  names: (string | undefined)[];
  /** Whether each line gave its class's number, as in `0 person`. */
  isNumbered?: boolean;
}

const NUMBERED = /^(\d{1,5})(?::\s*|\s+)(\S.*)$/;
/** JSON, TensorFlow's label maps and Ultralytics' data sets. */
const STRUCTURED = /^(?:[[{]|item *\{|names:)/m;
const BACKGROUND = /^(\?\?\?|_*background_*|unlabell?ed)$/i;

function parseLabels(text: string): Labels {
  const lines = text
    .trimEnd()
    .split(/\r\n|\r|\n/)
    .map((line) => line.trim());
  const entries = lines.flatMap((line) => (NUMBERED.test(line) ? [NUMBERED.exec(line) as string[]] : []));
  // Names such as "10 km/h" start with a number too, but a numbered list starts at 0 or 1.
  if (entries.length < lines.length || Number(entries[0][1]) > 1) return { names: lines };
  const names: Labels['names'] = [];
  for (const [, number, name] of entries) names[Number(number)] = name;
  return { names, isNumbered: true };
}

function decodeText(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    invalidInput('the file is not UTF-8 text');
  }
}

export async function readLabels(source: ByteSource | readonly string[], options: JobOptions): Promise<Labels> {
  if (Array.isArray(source)) {
    if (source.length === 0 || source.some((name) => typeof name !== 'string'))
      invalidInput('a list of names is needed');
    return { names: [...source] };
  }
  const text = decodeText(await readBytes(source as ByteSource, options));
  if (text.trim() === '') invalidInput('the file is empty');
  if (STRUCTURED.test(text)) invalidInput('the file must have one name on each line');
  return parseLabels(text);
}

/** TFLite files carry their list as a file of its own. The reader gives the one that an output names as `labels`. */
export function labelsIn(metadata: Readonly<Record<string, string>>): Labels | undefined {
  const text = metadata.labels ?? Object.entries(metadata).find(([key]) => /^label.*\.txt$/i.test(key))?.[1];
  return text?.trim() && !STRUCTURED.test(text) ? parseLabels(text) : undefined;
}

/** The name of each class by the model's number for it. A class without a name goes by that number. */
export function namerOf(
  { firstClass, classCount }: ObjectHead,
  labels: Labels | undefined,
): (classId: number) => string {
  const { names = [], isNumbered } = labels ?? {};
  const skipped = firstClass !== undefined && BACKGROUND.test(names[0] ?? '') ? 1 : 0;
  const shift = isNumbered && !skipped ? 0 : skipped - (firstClass ?? 0);
  const count = names.length - shift - (firstClass ?? 0);
  if (labels && classCount !== undefined && count !== classCount) {
    invalidInput(`the labels name ${count} classes, but the model has ${classCount}`);
  }
  return (classId) => names[classId + shift] || String(classId);
}
