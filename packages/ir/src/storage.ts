import type { ScalarType } from '@tensel/ops/internal';
import type { Constant } from './constant.ts';
import { type Format, formats, widthOf } from './format.ts';

/** A run of elements in a plan. Its identity ties a step that writes it to the steps that read it. */
export interface Storage {
  readonly format: Format;
  /** What its elements are computed in, which follows from the format. */
  readonly type: ScalarType;
  readonly length: number;
  /** Present where the contents are known at planning. */
  readonly constant: Constant | undefined;
}

export function createStorage(format: Format, length: number, constant?: Constant): Storage {
  return { format, type: formats[format].type, length, constant };
}

export function constantStorage(constant: Constant): Storage {
  return createStorage(constant.format, constant.length, constant);
}

export function byteLengthOf({ format, length }: Pick<Storage, 'format' | 'length'>): number {
  return length * widthOf(format);
}
