// What Ultralytics' exporters write about a model. In ONNX each field has a key of its own; in TFLite and MNN one text holds
// them all. The values are JSON or Python's `repr`, which differ in their quotes, escapes and keys.
import type { Size } from '@tensel/sampler';

export interface Description {
  names?: string[];
  /** Such as `detect`, `segment` or `pose`. */
  task?: string;
  size?: Size;
  isDetr: boolean;
}

const STRING = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
/** An item of a list, or of a dictionary by number. */
const ITEM = new RegExp(String.raw`\s*(?:["']?\d+["']?\s*:\s*)?(${STRING})\s*,?`, 'gy');
const ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|U(000[\da-f]{5})|(.))/g;
const CONTROLS: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

function unquote(literal: string): string {
  return literal.slice(1, -1).replace(ESCAPE, (_, byte, unit, point, sign) => {
    return sign ? (CONTROLS[sign] ?? sign) : String.fromCodePoint(Number.parseInt(byte ?? unit ?? point, 16));
  });
}

/** The text from the start of a field's value on. */
function fieldIn(metadata: Readonly<Record<string, string>>, key: string): string | undefined {
  if (Object.hasOwn(metadata, key)) return metadata[key].trimStart();
  const start = new RegExp(String.raw`[{,]\s*["']${key}["']\s*:\s*["']?`);
  for (const text of Object.values(metadata)) {
    const match = start.exec(text);
    if (match) return text.slice(match.index + match[0].length);
  }
  return undefined;
}

export function descriptionIn(metadata: Readonly<Record<string, string>>): Description {
  const field = (key: string, pattern: RegExp): string[] | undefined =>
    pattern.exec(fieldIn(metadata, key) ?? '')?.slice(1);
  const [items = ''] = field('names', /^[[{](.*)/s) ?? [];
  const names = [...items.matchAll(ITEM)].map(([, literal]) => unquote(literal));
  const [height, width] = field('imgsz', /^[[(]\s*([1-9]\d{0,3})\s*,\s*([1-9]\d{0,3})\s*[\])]/)?.map(Number) ?? [];
  return {
    names: names.length > 0 ? names : undefined,
    task: field('task', /^(classify|detect|obb|pose|segment|semantic|depth)\b/)?.[0],
    size: width ? [width, height] : undefined,
    isDetr: Boolean(field('head', /^RTDETR/) ?? field('description', /^Ultralytics rt-?detr/i)),
  };
}
