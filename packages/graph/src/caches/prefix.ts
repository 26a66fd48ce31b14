import {
  BackendBuffer,
  copyElements,
  createStorage,
  denseView,
  dtypeFormats,
  type Format,
  formats,
  hostReaderOf,
  isBuffer,
  readContents,
  sliceAxis,
  type View,
} from '@tensel/ir/internal';
import { type Shape, sizeOf, type TensorData } from '@tensel/ops/internal';
import { RunTensor } from '../run-tensor.ts';

const TOKEN_AXIS = 2;

/** The first `length` tokens of a dense `[batch, heads, capacity, size]`. */
export function tokensOf(shape: Shape, format: Format, length: number): View {
  return sliceAxis(denseView(createStorage(format, sizeOf(shape)), shape), TOKEN_AXIS, 0, length);
}

/**
 * A decoder's `present` tensor: the filled part of a cache that has spare capacity. The next run writes after it, which
 * changes nothing that it shows. A backend takes it for another's buffer, and so reads it.
 */
export class CachePrefix extends BackendBuffer {
  #isClaimed = false;

  /** It shares in the ownership of the cache. */
  constructor(
    readonly cache: RunTensor,
    readonly tokens: number,
  ) {
    super(dtypeFormats[cache.dtype], sizeOf(cache.shape.with(TOKEN_AXIS, tokens)));
    cache.retain();
  }

  /** Whether the caller may write so many tokens after it. Only one ever may: a second would overwrite the first's. */
  claim(count: number): boolean {
    if (this.#isClaimed || this.tokens + count > this.cache.shape[TOKEN_AXIS]) return false;
    this.#isClaimed = true;
    return true;
  }

  override get memory(): BackendBuffer {
    const { contents } = this.cache;
    return isBuffer(contents) ? contents.memory : this;
  }

  override get hostReader(): (() => TensorData) | undefined {
    const readCache = hostReaderOf(this.cache.contents);
    return readCache && (() => this.#filledPartOf(readCache()));
  }

  async read(): Promise<TensorData> {
    return this.#filledPartOf(await readContents(this.cache.contents));
  }

  #filledPartOf(whole: TensorData): TensorData {
    const { format, length, cache } = this;
    const source = tokensOf(cache.shape, format, this.tokens);
    const data = new formats[format].array(length);
    if (length > 0) copyElements(whole, source, data, tokensOf(source.shape, format, this.tokens));
    return data;
  }

  protected free(): void {
    this.cache.release();
  }
}

/** Inputs: how many tokens each cache holds, then the caches. Results: their filled parts. */
export async function cachePrefixes([ends, ...caches]: RunTensor[]): Promise<RunTensor[]> {
  const { data } = await ends.read();
  return caches.map((cache, index) => {
    const tokens = data[index] as number;
    return new RunTensor(cache.dtype, cache.shape.with(TOKEN_AXIS, tokens), new CachePrefix(cache, tokens));
  });
}
