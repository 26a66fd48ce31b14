import { BackendBuffer } from '@tensel/ir/internal';
import { backends } from '@tensel/testing/backends';
import { expectSame } from '@tensel/testing/compare';
import { differenceOfRun, randomCase } from '@tensel/testing/random-graphs';
import { describe, expect, test } from 'vitest';
import { createGraph, load } from '../src/index.ts';
import { failure, vector } from './models.ts';
import { watchReads } from './reads.ts';

const floats = (...values) => ({ dtype: 'float32', ...vector(...values) });

function doubling(dtype = 'float32') {
  const graph = createGraph();
  const x = graph.input('x', dtype, [null]);
  const y = graph.apply('add', [x, x]);
  return graph.build({ y, again: y, same: x, size: graph.apply('shape', [x]) });
}

describe.each(backends)('kept tensors on %s', (backend) => {
  const open = (graph = doubling()) => load(graph, { backend, threads: 1 });

  test('one goes from run to run without being read', async () => {
    await using model = await open();
    const reads = watchReads();
    let x = vector(1, -2);
    for (let run = 0; run < 3; run++) ({ y: x } = await model.run({ x }, { keep: ['y', 'again', 'same'] }));
    expect(reads).toEqual([]);
    expect(x).toMatchObject({ dtype: 'float32', shape: [2] });
    expect(await x.read()).toEqual(floats(8, -16));
    expect(reads.every((buffer) => buffer instanceof BackendBuffer)).toBe(true);
    expect(reads.length).toBe(backend === 'reference' ? 0 : 1);
  });

  test('it never changes, whatever is done with it or with arrays that come from it', async () => {
    await using model = await open();
    const input = vector(1, 2);
    const { y, again, same } = await model.run({ x: input }, { keep: ['y', 'same'] });
    input.data.fill(7);
    again.data.fill(7);
    (await y.read()).data.fill(7);
    (await model.run({ x: y })).same.data.fill(7);
    await model.run({ x: vector(5, 5) }, { keep: ['y'] });
    expect([await y.read(), await same.read()]).toEqual([floats(2, 4), floats(1, 2)]);
    expect((await model.run({ x: y })).y).toEqual(floats(4, 8));
  });

  test('outputs that share memory are disposed of one by one', async () => {
    await using model = await open();
    const { y, again } = await model.run({ x: vector(1) }, { keep: ['y', 'again'] });
    const { same } = await model.run({ x: y }, { keep: ['same'] });
    y.dispose();
    y.dispose();
    again.dispose();
    await model.run({ x: vector(9) }, { keep: ['y'] });
    expect(await same.read()).toEqual(floats(2));
  });

  test('a run or a read that was asked for before dispose still sees it; a later one is refused', async () => {
    await using model = await open();
    const { y } = await model.run({ x: vector(3) }, { keep: ['y'] });
    const pending = [model.run({ x: vector(8) }), model.run({ x: y }), y.read()];
    y.dispose();
    const [, second, read] = await Promise.all(pending);
    expect([second.y, read]).toEqual([floats(12), floats(6)]);
    await expect(y.read()).rejects.toMatchObject(failure('disposed', /kept tensor/));
    await expect(model.run({ x: y })).rejects.toMatchObject(failure('disposed', /input "x".*kept tensor/));
  });

  test.each([...new Set([backend, 'reference', 'cpu'])])(
    'it outlives its model, and serves one on %s',
    async (other) => {
      const first = await open();
      const { y, size } = await first.run({ x: vector(1, 2, 3) }, { keep: ['y', 'size'] });
      await first.dispose();
      await using second = await load(doubling(), { backend: other, threads: 1 });
      expect((await second.run({ x: y })).y).toEqual(floats(4, 8, 12));
      expect((await size.read()).data).toEqual(BigInt64Array.of(3n));
    },
  );

  test.each([
    ['uint8', Uint8Array.of(1, 100, 3), Uint8Array.of(4, 144, 12)],
    ['int8', Int8Array.of(-1, 100, 3), Int8Array.of(-4, -112, 12)],
    ['float16', Uint16Array.of(0x3c00, 0xc000, 0x7bff), Uint16Array.of(0x4400, 0xc800, 0x7c00)],
    ['int64', BigInt64Array.of(-1n, 5n), BigInt64Array.of(-4n, 20n)],
    ['float32', new Float32Array(), new Float32Array()],
  ])('it holds %s', async (dtype, data, expected) => {
    await using model = await open(doubling(dtype));
    const shape = [data.length];
    const first = await model.run({ x: { data, shape } }, { keep: ['y'] });
    const { y } = await model.run({ x: first.y }, { keep: ['y'] });
    expect(await y.read()).toEqual({ dtype, shape, data: expected });
  });

  test('a shape may depend on its values', async () => {
    await using source = await open(doubling('int32'));
    const graph = createGraph();
    await using model = await open(
      graph.build({ y: graph.apply('expand', [graph.constant(floats(7)), graph.input('shape', 'int32')]) }),
    );
    for (const half of [1, 2, 1]) {
      const { y: shape } = await source.run({ x: { data: Int32Array.of(half), shape: [1] } }, { keep: ['y'] });
      expect((await model.run({ shape })).y).toEqual(floats(...Array(2 * half).fill(7)));
    }
  });

  test('what does not fit is refused by name', async () => {
    await using model = await open();
    const x = vector(1);
    await expect(model.run({ x }, { keep: ['z'] })).rejects.toMatchObject(failure('invalid-input', /no output "z"/));
    await expect(model.run({ x }, { keep: 'y' })).rejects.toMatchObject(failure('invalid-input', /`keep` is a list/));
    const { size } = await model.run({ x }, { keep: ['size'], kept: ['y'] });
    await expect(model.run({ x: size })).rejects.toMatchObject(failure('invalid-input', /int64, but.*float32/));
    expect(model.notes).toContainEqual({ code: 'unknown-option', message: expect.stringMatching(/^run .*"kept"/) });
  });

  const seeds = Array.from({ length: backend === 'webgpu' ? 6 : 25 }, (_, index) => 1001 + index);
  test.each(seeds)('the random graph of seed %i gives the same with all its outputs kept', async (seed) => {
    const { graph, runs } = await randomCase(seed);
    await using model = await open(graph);
    const keep = model.outputs.map(({ name }) => name);
    const results = [];
    for (const { inputs } of runs) results.push(await model.run(inputs, { keep }));
    for (const [index, run] of runs.entries()) {
      const read = Object.fromEntries(
        await Promise.all(keep.map(async (name) => [name, await results[index][name].read()])),
      );
      expect(differenceOfRun(read, run)).toBeUndefined();
      const plain = await model.run(run.inputs);
      for (const name of keep) expectSame(read[name], plain[name], name);
    }
  });
});
