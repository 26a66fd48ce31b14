// The parts of the vector IR that the steps' tests reach little or not at all, on every target and on the interpreter.
import { indicesTo } from '@tensel/ops/internal';
import { describe, expect, test } from 'vitest';
import { KernelBuilder } from '../src/vector/builder.ts';
import { load, loadVector } from '../src/vector/memory.ts';
import { f32x, i32, i32x, lane, mask, select } from '../src/vector/operations.ts';
import { constant } from '../src/vector/terms.ts';
import { wasmTarget, x64Targets } from './all-targets.ts';
import { interpreterTarget } from './interpreter.ts';

const ARRAYS = { i8: Int8Array, u8: Uint8Array, i16: Int16Array, u16: Uint16Array, i32: Int32Array, f32: Float32Array };
const [RECORD, ARENA, ARRAY_BYTES] = [64, 512, 1024];

/** Gives `source` the address of each array, and returns the last one as the kernel left it. */
async function run(target, arrays, source) {
  const fn = new KernelBuilder(target);
  source(fn, ...arrays.map((_, index) => fn.parameter('address', `array${index}`)));
  const module = target.createModule();
  module.add(fn.finish('test'));
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1 });
  const copies = arrays.map(
    (array, index) => new array.constructor(memory.buffer, (index + 1) * ARRAY_BYTES, array.length),
  );
  for (const [index, copy] of copies.entries()) copy.set(arrays[index]);
  new Int32Array(memory.buffer, RECORD).set(copies.flatMap(({ byteOffset }) => [0, byteOffset]));
  (await module.compile({ memory, shared: false })).functions[0](RECORD, ARENA, 0);
  return [...copies.at(-1)];
}

describe.each([wasmTarget, ...x64Targets, { ...interpreterTarget(16), label: 'the interpreter' }])(
  'on $label',
  (target) => {
    const { lanes } = target;
    const cycle = (Type, length, values) => Type.from({ length }, (_, index) => values[index % values.length]);

    test.each([
      [
        'dotPairs',
        2,
        Int16Array,
        [-32768, -32768, 32767, -32768, 5, -7, 11],
        Int16Array,
        [-32768, -32768, 32767, 3, -2],
      ],
      [
        'dotQuads',
        4,
        Uint8Array,
        [255, 255, 255, 255, 255, 255, 255, 255, 1, 128, 3],
        Int8Array,
        [-128, -128, -128, -128, 127, 127, 127, 127, -5],
      ],
    ])('%s saturates nothing', async (name, parts, FirstType, firstValues, SecondType, secondValues) => {
      const [a, b] = [cycle(FirstType, parts * lanes, firstValues), cycle(SecondType, parts * lanes, secondValues)];
      const sums = cycle(Int32Array, lanes, [-1, 9]);
      const results = await run(target, [a, b, sums], (fn, ...addresses) => {
        fn.store('i32', addresses[2], i32x[name](...addresses.map((address) => loadVector('i32', address))));
      });
      const expected = sums.map((sum, at) =>
        indicesTo(parts).reduce((total, part) => total + a[parts * at + part] * b[parts * at + part], sum),
      );
      expect(results).toEqual([...expected]);
    });

    test('reductions take every lane', async () => {
      const values = Float32Array.from({ length: lanes }, (_, index) => (index % 2 ? -1 : 1) * 2 ** index);
      const results = await run(target, [values, new Float32Array(4)], (fn, input, output) => {
        const vector = fn.let(loadVector('f32', input));
        const integerSum = lane(f32x.fromI32(i32x.splat(i32x.reduceAdd(i32x.fromF32(vector)))), 1);
        const all = [f32x.reduceAdd(vector), f32x.reduceSmaller(vector), f32x.reduceLarger(vector), integerSum];
        for (const [index, result] of all.entries()) fn.store('f32', output, result, 4 * index);
      });
      const sum = values.reduce((a, b) => a + b);
      expect(results).toEqual([sum, Math.min(...values), Math.max(...values), sum]);
    });

    test.each(Object.keys(ARRAYS))('a mask that is known only at run time picks the lanes of %s', async (element) => {
      const input = ARRAYS[element].from({ length: lanes }, (_, index) => -1 - index);
      const before = new ARRAYS[element](lanes + 1).fill(77);
      for (const [from, to] of [
        [0, 0],
        [-1, 1],
        [1, 3],
        [0, lanes],
        [2, lanes + 5],
      ]) {
        const results = await run(target, [Int32Array.of(from, to), input, before], (fn, range, source, output) => {
          const [below, within] = [0, 4].map((offset) => mask.firstLanes(load('i32', range, offset)));
          const active = fn.let(mask.and(mask.not(below), within));
          fn.store(element, output, loadVector(element, source, 0, active), 0, active);
        });
        expect(results).toEqual(
          [...before].map((kept, at) => (at >= from && at < Math.min(to, lanes) ? input[at] : kept)),
        );
      }
    });
  },
);

describe('recording refuses', () => {
  const floats = constant('f32x', 1);
  test.each([
    ['f32x.add takes f32x, not i32x', () => f32x.add(floats, constant('i32x', 1))],
    ['f32x.fma takes 3 arguments, not 2', () => f32x.fma(floats, floats)],
    ['0.5 is no constant of type i32x', () => i32x.add(0.5, 1)],
    ['select takes mask, not bool', () => select(i32.less(0, 1), floats, 0)],
    ['lane takes a vector, not i32', () => lane(constant('i32', 0), 0)],
    ['a load takes address, not i32', () => load('f32', constant('i32', 0))],
    ['a load takes no offset of -4', (_, address) => load('f32', address, -4)],
    ['there are no vectors of f64', (_, address) => loadVector('f64', address)],
    ['the store takes i32x, not f32x', (fn, address) => fn.store('u8', address, floats)],
    ['the variable takes address, not a number', (fn, address) => fn.set(address, 0)],
    ['only a variable can be set', (fn) => fn.set(floats, 0)],
    ['if takes bool, not mask', (fn) => fn.if(f32x.less(floats, 0), () => {})],
    ['while takes bool, not i32', (fn) => fn.doWhile(() => constant('i32', 1))],
  ])('with "%s"', (message, source) => {
    const fn = new KernelBuilder(interpreterTarget(8));
    expect(() => source(fn, fn.parameter('address', 'data'))).toThrow(new TypeError(message));
  });
});
