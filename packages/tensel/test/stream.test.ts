import { backends } from '@tensel/testing/backends';
import { expectClose, expectSame } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { readZooCase } from '@tensel/testing/zoo';
import { describe, expect, test } from 'vitest';
import { createGraph, load } from '../src/index.ts';
import { failure } from './models.ts';
import { watchReads } from './reads.ts';

const column = (...values) => ({ dtype: 'float32', data: Float32Array.from(values), shape: [values.length, 1] });
const pairs = { total: 'next' };

/** Adds `table[index]` to a total, if an index is given that is in range. */
function accumulator(shape = [null, 1]) {
  const graph = createGraph();
  const next = graph.apply('add', [graph.input('total', 'float32', shape), graph.input('x', 'float32')]);
  const checked = graph.apply('gather', [next, graph.input('row', 'int32')], { axis: 0 });
  return graph.build({ next, y: graph.apply('neg', [next]), checked });
}

const row = (index) => ({ data: Int32Array.of(index), shape: [1] });
const adding = (...values) => ({ x: column(...values), row: row(0) });

function decoder(past = 'past_key_values.0.key', present = 'present.0.key', shape = [null, null]) {
  const graph = createGraph();
  const all = graph.apply('concat', [graph.input(past, 'float32', shape), graph.input('x', 'float32')], { axis: 1 });
  return graph.build({ [present]: all, sum: graph.apply('reduce', [all, [1]], { operation: 'sum' }) });
}

describe.each(backends)('a stream on %s', (backend) => {
  const open = (graph) => load(graph, { backend, threads: 1 });
  const values = async (run, name = 'y') => [...(await run)[name].data];

  test('starts from zeros for the batch, feeds its state back unread, and leaves it out of the outputs', async () => {
    await using model = await open(accumulator());
    await using stream = model.stream({ pairs });
    const reads = watchReads();
    await stream.run(adding(1, 10));
    const outputs = await stream.run(adding(2, 20));
    expect(Object.keys(outputs)).toEqual(['y', 'checked']);
    expect(outputs.y).toEqual(column(-3, -30));
    expect(reads).toEqual([]);
  });

  test('pairs a cache by its names, and starts it empty', async () => {
    await using model = await open(decoder());
    await using stream = model.stream();
    expect(await values(stream.run({ x: column(1, 10) }), 'sum')).toEqual([1, 10]);
    const { sum, 'present.0.key': cache } = await stream.run({ x: column(2, 20) }, { keep: ['present.0.key'] });
    expect([...sum.data]).toEqual([3, 30]);
    expect(await values(stream.run({ x: column(4, 40) }), 'sum')).toEqual([7, 70]);
    // Going back to a state that was kept, as beam search does.
    expect(await values(stream.run({ x: column(0, 0), 'past_key_values.0.key': cache }), 'sum')).toEqual([3, 30]);
  });

  test('runs, resets and other streams that overlap keep their order', async () => {
    await using model = await open(accumulator());
    const [a, b] = [model.stream({ pairs }), model.stream({ pairs })];
    const input = adding(1);
    const runs = [a.run(input), b.run(adding(100)), a.run(adding(2))];
    input.x.data.fill(50);
    a.reset();
    runs.push(a.run(adding(4)), b.run(adding(100)));
    const disposals = [a.dispose(), b.dispose()];
    expect(await Promise.all(runs.map((run) => values(run)))).toEqual([[-1], [-100], [-3], [-4], [-200]]);
    await Promise.all(disposals);
    await expect(a.run(adding(1))).rejects.toMatchObject(failure('disposed', /stream/));
    expect(await values(model.run({ ...adding(1), total: column(1) }))).toEqual([-2]);
  });

  test('a run that fails or is aborted leaves the state as it was', async () => {
    await using model = await open(accumulator());
    await using stream = model.stream({ pairs });
    await stream.run({ ...adding(1), total: column(10) });
    await expect(stream.run({ ...adding(1), row: row(5) })).rejects.toMatchObject(failure('invalid-input', /index 5/));
    const controller = new AbortController();
    const aborted = stream.run(adding(1), { signal: controller.signal });
    controller.abort('enough');
    await expect(aborted).rejects.toBe('enough');
    expect(await values(stream.run(adding(1)))).toEqual([-12]);
  });

  test('a first state that cannot be told from the model is asked for', async () => {
    await using shapeless = await open(accumulator(null));
    await expect(shapeless.stream({ pairs }).run(adding(1))).rejects.toMatchObject(
      failure('invalid-input', /"total".*first run/),
    );
    await using growing = await open(decoder('past', 'all', [1, null]));
    const stream = growing.stream({ pairs: { past: 'all' } });
    await expect(stream.run({ x: column(1) })).rejects.toMatchObject(failure('invalid-input', /"past".*first run/));
    await stream.run({ x: column(1), past: { data: new Float32Array(), shape: [1, 0] } });
    expect(await values(stream.run({ x: column(2) }), 'sum')).toEqual([3]);
  });

  test('wrong pairs and a disposed model are refused', async () => {
    const model = await open(accumulator());
    const refusal = (message) => expect.objectContaining(failure('invalid-input', message));
    expect(() => model.stream()).toThrow(refusal(/name its state in `pairs`/));
    expect(() => model.stream({ pairs: { sum: 'next' } })).toThrow(refusal(/no input "sum"/));
    expect(() => model.stream({ pairs: { total: 'sum' } })).toThrow(refusal(/no output "sum"/));
    expect(() => model.stream({ pairs: { row: 'next' } })).toThrow(refusal(/float32, but.*int32/));
    const stream = model.stream({ pairs });
    const last = stream.run(adding(1));
    await model.dispose();
    expect(await values(last)).toEqual([-1]);
    await expect(stream.run(adding(1))).rejects.toMatchObject(failure('disposed', /model/));
    await stream.dispose();
  });

  test.runIf(hasTestData)(
    'Silero VAD gives what it gives with its state passed by hand, and that is never read',
    async () => {
      const { path, inputs, outputs, tolerance } = readZooCase('silero-vad');
      await using model = await open(path);
      const chunks = [1, -0.5, 0.01, 2].map((gain) => ({
        ...inputs.input,
        data: inputs.input.data.map((x) => gain * x),
      }));
      const expected = [];
      let { state } = inputs;
      for (const input of chunks) {
        const results = await model.run({ input, state, sr: inputs.sr });
        expected.push(results.output);
        state = results.stateN;
      }
      expectClose(expected[0].data, outputs[0].data, { absolute: tolerance * outputs[0].maxAbs });

      await using stream = model.stream({ pairs: { state: 'stateN' } });
      const reads = watchReads();
      for (const [index, input] of chunks.entries()) {
        const { output } = await stream.run({ input, sr: inputs.sr, ...(index === 0 && { state: inputs.state }) });
        expectSame(output, expected[index]);
      }
      // Conditions and the probability are all that comes back.
      expect(reads.filter(({ length }) => length > 1)).toEqual([]);

      stream.reset();
      const zeros = { ...inputs.state, data: inputs.state.data.map(() => 0) };
      const fromZeros = await model.run({ ...inputs, state: zeros });
      expectSame((await stream.run({ input: inputs.input, sr: inputs.sr })).output, fromZeros.output);
    },
  );
});
