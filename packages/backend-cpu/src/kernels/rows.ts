// Softmax and normalisation: a few passes along each row of float32, while it is in cache.
import { type Format, widthOf } from '@tensel/ir/internal';
import { floatLanes, floatsOf } from '../lanes/lanes.ts';
import { bytesInFormat, loadLanes, storeLanes } from '../lanes/memory.ts';
import { fallingExp, vectorFunctions } from '../lanes/transcendental.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Pointer, Term } from '../vector/code.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { f32x, i32, i32x, mask, min, offsetBy, select } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { defineKernel, type Given } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { type ResultParameters, type ResultSpec, resultParameters, resultWriter } from './results.ts';

interface RowSpec {
  /** The elements after a row's last whole vector. */
  readonly tail: number;
}

const PARAMETERS = { ...addresses('input'), ...numbers('rows', 'size') };

/** One vector of a row. */
interface Place {
  /** Its bytes into the row of the input. */
  readonly offset: Term<'i32'>;
  /** The lanes that lie in the row. */
  readonly count: number;
  input(): Floats;
}

const FOLDS = {
  sum: { start: 0, combine: f32x.add, reduce: f32x.reduceAdd },
  largest: { start: -Infinity, combine: f32x.larger, reduce: f32x.reduceLarger },
};

interface Row {
  readonly index: Term<'i32'>;
  readonly size: Floats;
  each(visit: (place: Place) => void): void;
  /** Gives the result in every lane. */
  fold(kind: keyof typeof FOLDS, visit: (place: Place) => Floats): Floats;
}

/** Sums are taken in blocks, so that a very long row loses little to rounding. */
const BLOCK_BYTES = 4096;

function forEachRow(
  fn: KernelBuilder,
  args: Given<typeof PARAMETERS>,
  { tail }: RowSpec,
  body: (row: Row) => void,
): void {
  const { input, rows, size } = args;
  const { lanes } = fn.target;
  const wholeBytes = fn.let(i32.mul(i32.sub(size, tail), F32_BYTES), 'wholeBytes');
  const placeAt = (offset: Term<'i32'>, count: number): Place => ({
    offset,
    count,
    input: () => floatsOf(loadLanes(fn, 'f32', count, offsetBy(input, offset), 'next')),
  });

  const each: Row['each'] = (visit) => {
    fn.forAny(0, wholeBytes, fn.vectorBytes, (offset) => visit(placeAt(offset, lanes)));
    if (tail > 0) visit(placeAt(wholeBytes, tail));
  };
  const fold: Row['fold'] = (kind, visit) => {
    const { start, combine, reduce } = FOLDS[kind];
    const total = fn.let(constant('f32x', start), 'total');
    fn.forAny(0, wholeBytes, BLOCK_BYTES, (block) => {
      const part = fn.let(constant('f32x', start), 'part');
      const end = fn.let(min(i32.add(block, BLOCK_BYTES), wholeBytes), 'end');
      fn.for(block, end, fn.vectorBytes, (offset) => {
        fn.prefetch(offsetBy(input, offset));
        fn.set(part, combine(part, visit(placeAt(offset, lanes))));
      });
      fn.set(total, combine(total, part));
    });
    if (tail > 0) fn.set(total, combine(total, select(mask.firstLanes(tail), visit(placeAt(wholeBytes, tail)), start)));
    return fn.let(f32x.splat(reduce(total)), kind);
  };

  fn.for(0, rows, 1, (index) => {
    body({ index, size: f32x.fromI32(i32x.splat(size)), each, fold });
    fn.advance(input, i32.mul(size, F32_BYTES));
  });
}

interface SoftmaxSpec extends RowSpec {
  readonly log: boolean;
  /** Of the output. */
  readonly format: Format;
}

const SOFTMAX_PARAMETERS = { ...PARAMETERS, ...addresses('output') };

function softmax(fn: KernelBuilder, args: Given<typeof SOFTMAX_PARAMETERS>, spec: SoftmaxSpec): void {
  const { log, format } = spec;
  // An output of halves would round the powers before they are scaled, so there they are computed twice.
  const storesPowers = !log && format === 'f32';
  const outputAt = ({ offset }: Place): Pointer => offsetBy(args.output, bytesInFormat(offset, format));
  const stored = (place: Place): Floats => floatsOf(loadLanes(fn, format, place.count, outputAt(place), 'next'));
  const store = (place: Place, value: Floats): void =>
    storeLanes(fn, format, floatLanes(fn.let(value), place.count), outputAt(place), 'next');
  forEachRow(fn, args, spec, ({ each, fold }) => {
    const largest = fold('largest', ({ input }) => input());
    const powerAt = ({ input }: Place): Floats => fn.let(fallingExp(fn, f32x.sub(input(), largest)), 'power');
    const total = fold('sum', (place) => {
      const power = powerAt(place);
      if (storesPowers) store(place, power);
      return power;
    });
    const factor = fn.let(log ? vectorFunctions.log(fn, total) : f32x.div(1, total), 'factor');
    each((place) => {
      if (log) store(place, f32x.sub(f32x.sub(place.input(), largest), factor));
      else store(place, f32x.mul(storesPowers ? stored(place) : powerAt(place), factor));
    });
    fn.advance(args.output, i32.mul(args.size, widthOf(format)));
  });
}

export const softmaxKernel = defineKernel('softmax', () => SOFTMAX_PARAMETERS, softmax);

interface NormSpec extends RowSpec {
  readonly centred: boolean;
  readonly epsilon: number;
  readonly result: ResultSpec;
}

function norm(fn: KernelBuilder, args: Given<typeof PARAMETERS & { results: ResultParameters }>, spec: NormSpec): void {
  const storeTile = resultWriter(fn, args.results, spec.result);
  forEachRow(fn, args, spec, ({ index, size, each, fold }) => {
    const meanOf = (visit: (place: Place) => Floats): Floats => fn.let(f32x.div(fold('sum', visit), size), 'mean');
    const mean = spec.centred ? meanOf(({ input }) => input()) : 0;
    const variance = meanOf(({ input }) => {
      const deviation = fn.let(f32x.sub(input(), mean), 'deviation');
      return f32x.mul(deviation, deviation);
    });
    const factor = fn.let(f32x.div(1, f32x.sqrt(f32x.add(variance, spec.epsilon))), 'factor');
    each(({ input, offset, count }) => {
      const normalised = fn.let(f32x.mul(f32x.sub(input(), mean), factor), 'normalised');
      storeTile(index, offset, [[normalised]], count);
    });
  });
}

export const normKernel = defineKernel(
  'norm',
  ({ result }: NormSpec) => ({ ...PARAMETERS, results: resultParameters(result) }),
  norm,
);
