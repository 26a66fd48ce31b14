// What the GPU adds to a plan's storages.
import { type Format, type Plan, type Storage, widthOf } from '@tensel/ir/internal';

export interface GpuStorage extends Storage {
  /** Whether halves stop at 65,504, where they would overflow to infinity. */
  readonly saturates?: boolean;
  /** The storage whose memory this one shows in another format. */
  readonly aliasOf?: Storage;
}

/** The inputs that are outputs too: a decoder's caches. */
export function updatedBy({ inputs, outputs }: Plan): Set<Storage> {
  const written = new Set(outputs);
  return new Set(inputs.filter((storage) => written.has(storage)));
}

/** Shaders hold an int64 in 32 bits. */
export function storedFormatOf(format: Format): Format {
  return format === 'i64' ? 'i32' : format;
}

/** The bytes that a storage's elements take on the GPU. */
export function storedBytesOf({ format, length }: Pick<Storage, 'format' | 'length'>): number {
  return length * widthOf(storedFormatOf(format));
}
