// Reads the numbers that a visitor types.
import { type DType, isFloat, rangeOf, type Scalar } from '@tensel/ops/internal';

/** Lists are often pasted from code, with brackets and a typeset minus. */
function itemsOf(text: string): string[] {
  return text
    .replaceAll('−', '-')
    .replace(/\s*\/\s*/g, '/')
    .split(/[\s,;()[\]]+/)
    .filter(Boolean);
}

export function parseShape(text: string): number[] {
  const sizes = itemsOf(text.replace(/[x×]/g, ' '));
  if (sizes.every((size) => /^\d+$/.test(size))) return sizes.map(Number);
  throw new Error(`a shape is a list of whole numbers such as 1, 3, 224, 224, and “${text}” is not`);
}

/** Each may be a fraction, such as 1/255. */
export function parseNumbers(label: string, text: string): number[] {
  return itemsOf(text).map((item) => {
    const [, above, below = '1'] = /^([^/]+)(?:\/([^/]+))?$/.exec(item) ?? [];
    const value = Number(above) / Number(below);
    if (Number.isFinite(value)) return value;
    throw new Error(`${label} takes numbers such as 0.5 or 1/255, and “${item}” is none`);
  });
}

export function parseValues(name: string, dtype: DType, text: string): Scalar[] {
  if (isFloat(dtype)) return parseNumbers(`“${name}”`, text);
  const [lowest, highest] = rangeOf(dtype);
  return itemsOf(text).map((item) => {
    const value = /^[-+]?\d+$/.test(item) ? BigInt(item) : undefined;
    if (value !== undefined && value >= lowest && value <= highest) return value;
    throw new Error(`“${name}” takes whole numbers from ${lowest} to ${highest}, and “${item}” is none`);
  });
}
