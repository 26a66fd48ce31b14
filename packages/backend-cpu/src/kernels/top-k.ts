// Top-k by a binary heap of the best elements so far, whose root is the worst of them. Elements are compared by keys:
// integers that are greater for better elements, whatever the format and the direction.
import { type Format, formats, widthOf } from '@tensel/ir/internal';
import { bytesOf } from '@tensel/ops/internal';
import { floatsOf, isVectorType, type Lanes, times } from '../lanes/lanes.ts';
import { loadLanes } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Int, Ints, Pointer, Term, Variable } from '../vector/code.ts';
import { load } from '../vector/memory.ts';
import { bool, f32x, f64, i32, i32x, i64, lane, min, offsetBy, select } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { WORD_BYTES } from './address.ts';
import { defineKernel, type Given } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';

export type KeyType = 'i32' | 'i64';
type Key = Term<KeyType>;

export const keyTypeOf = (format: Format): KeyType => (isVectorType(formats[format].type) ? 'i32' : 'i64');

/** A float's bits order like a sign and a size, so a negative one has its size flipped. Adding 0 makes -0 equal to 0. */
function narrowKeys(fn: KernelBuilder, values: Lanes, largest: boolean): Ints {
  let keys = values.parts[0] as Ints;
  if (values.type === 'u32') keys = i32x.xor(keys, 2 ** 31);
  if (values.type === 'f32') {
    const floats = floatsOf(values);
    const bits = fn.let(i32x.fromBits(f32x.add(floats, 0)));
    const ordered = i32x.xor(bits, i32x.shiftRightU(i32x.shiftRight(bits, 31), 1));
    keys = select(f32x.equal(floats, floats), ordered, 2 ** 31 - 1);
  }
  return largest ? keys : i32x.xor(keys, -1);
}

function wideKey(fn: KernelBuilder, { type, parts: [value] }: Lanes, largest: boolean): Key {
  let key = value as Term<'i64'>;
  if (type === 'u64') key = i64.xor(key, constant('i64', 2n ** 63n));
  if (type === 'f64') {
    const float = value as Term<'f64'>;
    const bits = fn.let(i64.fromBits(f64.add(float, 0)));
    const ordered = i64.xor(bits, i64.shiftRightU(i64.shiftRight(bits, 63), 1));
    key = select(f64.equal(float, float), ordered, constant('i64', 2n ** 63n - 1n));
  }
  return largest ? key : i64.xor(key, -1);
}

interface Entry {
  readonly key: Key;
  readonly index: Term<'i32'>;
}

/** Each of the `rows` has a heap of `k` keys and as many indices. A call does the part of its work from `start` to `end`. */
export const HEAP = { ...addresses('keys', 'indices'), ...numbers('rows', 'k', 'start', 'end') };

class BinaryHeap {
  readonly #fn: KernelBuilder;
  readonly #args: Given<typeof HEAP>;
  readonly #keyType: KeyType;
  /** The two families have the same tests. */
  readonly #tests: Record<'less' | 'equal', (a: Key, b: Key) => Term<'bool'>>;

  constructor(fn: KernelBuilder, args: Given<typeof HEAP>, keyType: KeyType) {
    this.#fn = fn;
    this.#args = args;
    this.#keyType = keyType;
    this.#tests = { i32, i64 }[keyType] as never;
  }

  forEachRow(body: () => void): void {
    const { keys, indices, rows, k } = this.#args;
    this.#fn.for(0, rows, 1, () => {
      body();
      this.#fn.advance(keys, i32.mul(k, bytesOf(this.#keyType)));
      this.#fn.advance(indices, i32.mul(k, WORD_BYTES));
    });
  }

  keyAt(node: Int): Key {
    return load(this.#keyType, this.#keyAddress(node));
  }

  read(node: Int): Entry {
    return { key: this.#fn.let(this.keyAt(node)), index: this.#fn.let(load('i32', this.#indexAddress(node))) };
  }

  write(node: Int, { key, index }: Entry): void {
    this.#fn.store(this.#keyType, this.#keyAddress(node), key);
    this.#fn.store('i32', this.#indexAddress(node), index);
  }

  isBelow(a: Key, b: Key): Term<'bool'> {
    return this.#tests.less(a, b);
  }

  /** Puts an entry at a node, and moves it down to where it belongs among the first `size` nodes. */
  sink(entry: Entry, from: Term<'i32'>, size: Term<'i32'>): void {
    const fn = this.#fn;
    const node = fn.let(from, 'node');
    const child: Variable<'i32'> = fn.let(firstChildOf(node), 'child');
    const hasChild = i32.lessU(child, size);
    fn.if(hasChild, () =>
      fn.doWhile(() => {
        const sibling = fn.let(min(i32.add(child, 1), i32.sub(size, 1)), 'sibling');
        // Either child is as likely to be the worse, so a branch would be mispredicted.
        fn.advance(child, i32.fromBool(this.#isWorse(this.read(sibling), this.read(child))));
        const worst = this.read(child);
        const moveDown = (): void => {
          this.write(node, worst);
          fn.set(node, child);
          fn.set(child, firstChildOf(node));
        };
        fn.if(this.#isWorse(worst, entry), moveDown, () => fn.set(child, size));
        return hasChild;
      }),
    );
    this.write(node, entry);
  }

  #isWorse(a: Entry, b: Entry): Term<'bool'> {
    return bool.or(this.isBelow(a.key, b.key), bool.and(this.#tests.equal(a.key, b.key), i32.less(b.index, a.index)));
  }

  #keyAddress(node: Int): Pointer {
    return offsetBy(this.#args.keys, node, bytesOf(this.#keyType));
  }

  #indexAddress(node: Int): Pointer {
    return offsetBy(this.#args.indices, node, WORD_BYTES);
  }
}

const firstChildOf = (node: Term<'i32'>): Term<'i32'> => i32.add(i32.add(node, node), 1);

/** The elements that are passed over together when none beats the root, as soon happens in a long row. */
const BLOCK = 16;

/** Offers elements of rows of `size` to their heaps. The first `k` fill a heap from its last node to its root. */
export const selectBestKernel = defineKernel(
  'selectBest',
  (_spec: { format: Format; largest: boolean }) => ({ heap: HEAP, ...addresses('input'), ...numbers('size') }),
  (fn, args, { format, largest }) => {
    const { input, size } = args;
    const { k, start, end } = args.heap;
    const { lanes } = fn.target;
    const keyType = keyTypeOf(format);
    const heap = new BinaryHeap(fn, args.heap, keyType);
    const valuesAt = (index: Int, count: number): Lanes =>
      loadLanes(fn, format, count, offsetBy(input, index, widthOf(format)), 'next');

    const offer = (index: Term<'i32'>): void => {
      const value = valuesAt(index, 1);
      const key = fn.let(keyType === 'i32' ? lane(narrowKeys(fn, value, largest), 0) : wideKey(fn, value, largest));
      const isFilling = i32.less(index, k);
      fn.if(bool.or(isFilling, heap.isBelow(heap.keyAt(0), key)), () =>
        heap.sink({ key, index }, select(isFilling, i32.sub(i32.sub(k, 1), index), 0), k),
      );
    };
    const beatsRoot = (first: Term<'i32'>): Term<'bool'> => {
      const best = times(BLOCK / lanes, (part) =>
        narrowKeys(fn, valuesAt(i32.add(first, part * lanes), lanes), largest),
      );
      const root = i32x.splat(heap.keyAt(0) as Term<'i32'>);
      const winners = i32x.less(
        root,
        best.reduce((a, b) => i32x.max(a, b)),
      );
      return i32.notEqual(i32x.reduceAdd(i32x.fromMask(winners)), 0);
    };

    heap.forEachRow(() => {
      fn.for(start, end, BLOCK, (first) => {
        const blockEnd = fn.let(i32.add(first, BLOCK), 'blockEnd');
        const offerEnd = fn.let(min(blockEnd, end), 'offerEnd');
        if (keyType === 'i32') {
          const mayPass = bool.and(i32.lessEqual(k, first), i32.lessEqual(blockEnd, end));
          fn.if(mayPass, () => fn.set(offerEnd, select(beatsRoot(first), blockEnd, first)));
        }
        fn.forAny(first, offerEnd, 1, offer);
      });
      fn.advance(input, i32.mul(size, widthOf(format)));
    });
  },
);

/** Heapsort: each round moves the root behind a heap that is one node smaller, which leaves the best first. */
export const sortBestKernel = defineKernel(
  'sortBest',
  (_keyType: KeyType) => HEAP,
  (fn, args, keyType) => {
    const heap = new BinaryHeap(fn, args, keyType);
    heap.forEachRow(() =>
      fn.for(args.start, args.end, 1, (round) => {
        const size = fn.let(i32.sub(i32.sub(args.k, 1), round), 'size');
        const last = heap.read(size);
        heap.write(size, heap.read(0));
        heap.sink(last, constant('i32', 0), size);
      }),
    );
  },
);
