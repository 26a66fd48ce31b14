// What the readers of all formats do around their nodes: keep to the limits, yield, and gather what Tensel lacks.

import { describeOrigin, isPauseDue, type Origin, pause } from '@tensel/ir/internal';
import { indicesTo, invalidInput, quote, TenselError } from '@tensel/ops/internal';
import type { Ref } from '../graph.ts';
import { checkOptions } from '../options.ts';
import { MAX_DEPTH, MAX_NODES, type ReadOptions } from '../reader.ts';

/** Takes the place of what could not be read, so that the walk goes on and finds all else that is missing. */
export const STAND_IN: Ref = { dtype: 'float32' };

/** Decodes the elements from `start` up to `end`. `start` is a multiple of 8, so packed fields begin on a byte. */
export type Decode = (start: number, end: number) => void;

/** A few milliseconds of decoding. */
const PIECE_LENGTH = 2 ** 17;

export function inPieces(length: number, decode: Decode): (() => void)[] {
  return indicesTo(Math.ceil(length / PIECE_LENGTH)).map(
    (piece) => () => decode(piece * PIECE_LENGTH, Math.min((piece + 1) * PIECE_LENGTH, length)),
  );
}

export class Reading {
  readonly missing = new Set<string>();
  protected readonly options: ReadOptions;
  readonly #deferred: (() => void)[] = [];
  #nodeCount = 0;

  constructor(bytes: Uint8Array, options: ReadOptions) {
    checkOptions(options);
    if (!ArrayBuffer.isView(bytes)) invalidInput('the file must be a Uint8Array');
    this.options = options;
  }

  /** Counts a list of nodes, inside `depth` subgraphs, against the limits. */
  count(nodes: number, depth: number): void {
    this.#nodeCount += nodes;
    if (this.#nodeCount > MAX_NODES)
      throw new TenselError('limit', `the model is past the limit of ${MAX_NODES} nodes`);
    if (depth > MAX_DEPTH) throw new TenselError('limit', `subgraphs or functions nest more than ${MAX_DEPTH} deep`);
  }

  /**
   * With a signal, lets the event loop run between items and between pieces of deferred work.
   * Without one, all is done before this returns.
   */
  async forEach<Item>(items: readonly Item[], work: (item: Item) => unknown): Promise<void> {
    const { signal } = this.options;
    for (const item of items) {
      if (signal && isPauseDue()) await pause(signal);
      work(item);
      // Each piece is dropped once it has run, and with the last one the arrays that it decoded from.
      while (this.#deferred.length > 0) {
        if (signal && isPauseDue()) await pause(signal);
        this.#deferred.shift()?.();
      }
    }
  }

  /**
   * Leaves the decoding of `length` elements until the current item of `forEach` has been read, where it can pause.
   * Until then nothing may read them but work that is deferred later.
   */
  defer(length: number, decode: Decode, origin?: Origin): void {
    for (const piece of inPieces(length, decode)) this.#deferred.push(() => this.attempt(piece, origin));
  }

  async readExternal(path: string | undefined): Promise<Uint8Array> {
    const { readExternal, signal } = this.options;
    const file = readExternal ? await readExternal(path) : lackExternal(path, 'readExternal');
    signal?.throwIfAborted();
    return file;
  }

  /** Gives nothing where `work` needs what Tensel lacks. Any other failure is the file's, and names its node. */
  attempt<Result>(work: () => Result, origin?: Origin): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Error)) throw error;
      const { code, missing = [] } = error as Partial<TenselError>;
      for (const feature of missing) this.missing.add(feature);
      // Past a stand-in the types are guesses, so a failure there says nothing of the file.
      if (this.missing.size > 0 && code !== 'limit') return undefined;
      const cause = error instanceof TypeError ? 'its inputs do not fit the operator' : error.message;
      const message = !origin || cause.startsWith('node ') ? cause : `${describeOrigin(origin)}: ${cause}`;
      throw new TenselError(code === 'limit' ? code : 'invalid-model', message, { cause: error });
    }
  }

  checkSupport(): void {
    const missing = [...this.missing].sort();
    if (missing.length > 0) {
      throw new TenselError('unsupported', `the model needs what Tensel lacks: ${missing.join('; ')}`, { missing });
    }
  }
}

export function lackExternal(path: string | undefined, option: string): never {
  const file = path === undefined ? 'a .weight file' : quote(path);
  throw new TenselError('io', `the model keeps its weights in ${file}: give that file through \`${option}\``);
}

export function lackTensor(name: string): never {
  invalidInput(`the model has no tensor ${quote(name)}`);
}
