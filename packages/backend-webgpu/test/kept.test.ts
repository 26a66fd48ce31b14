import { expectClose } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { hasGpu } from '@tensel/testing/gpu';
import { readZooCase } from '@tensel/testing/zoo';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { createGraph, load } from '../../tensel/src/index.ts';
import { readBuffer, uploadArray } from '../src/buffers.ts';
import { getDevice } from '../src/index.ts';
import { automatic, failure, onGpu, ownDevice, squareGraph, unary, watch } from './models.ts';

const vector = (data) => ({ shape: [data.length], data });
const floats = (...values) => vector(Float32Array.from(values));
const valuesOf = async (kept) => [...(await kept.read()).data];
const floatsIn = async (device, { buffer, shape }) => [
  ...new Float32Array(await readBuffer(device, buffer, 4 * shape[0])),
];
const keep = ['y'];

afterEach(() => vi.restoreAllMocks());

describe.runIf(hasGpu)('kept tensors', () => {
  it.each([
    ['float32', Float32Array.of(1, -2, 3)],
    ['float16', Uint16Array.of(0x3c00, 0xc000, 0x3800)],
    ['int8', Int8Array.of(-1, 2, 3, -4, 5)],
    ['int16', Int16Array.of(-300, 2, 3)],
    ['bool', Uint8Array.of(1, 0, 1)],
    ['int64', BigInt64Array.of(1n, -2n, 3n)],
  ])('of %s pass between models with no copy, and outlive them', async (dtype, data) => {
    const seen = watch(await getDevice());
    const graph = unary(dtype === 'bool' ? 'not' : 'neg', dtype);
    const [first, second] = [await onGpu(graph), await onGpu(graph)];
    const { y: x } = await first.run({ x: vector(data) }, { keep });
    await first.dispose();
    seen.clear();
    const { y } = await second.run({ x }, { keep });
    x.dispose();
    await second.dispose();
    // Only the word that tells of an int64's overflow is read.
    expect([seen.copied(), seen.written(), seen.readBack()]).toEqual([[], [], dtype === 'int64' ? [4] : []]);
    expect(await y.read()).toEqual({ dtype, ...vector(data) });
    y.dispose();
    expect(seen.alive()).toEqual([]);
  });

  it('never change, though their memory is recycled', async () => {
    const seen = watch(await getDevice());
    await using model = await onGpu(unary('neg'));
    using held = (await model.run({ x: floats(1, 2) }, { keep })).y;
    let x = (await model.run({ x: floats(3, 4) }, { keep })).y;
    const advance = async () => {
      using before = x;
      x = (await model.run({ x: before }, { keep })).y;
    };
    await advance();
    const count = seen.created().length;
    for (let round = 0; round < 5; round++) await advance();
    expect(seen.created().length).toBe(count);
    expect([await valuesOf(held), await valuesOf(x)]).toEqual([
      [-1, -2],
      [-3, -4],
    ]);
    // A run on the program's own buffers, and a profiled one on kept ones.
    expect([...(await model.run({ x: floats(5, 6) })).y.data]).toEqual([-5, -6]);
    using profiled = (await model.run({ x }, { keep, onProfile: () => {} })).y;
    expect(await valuesOf(profiled)).toEqual([3, 4]);
    x.dispose();
  });

  it('are read where they come from another device or backend, and by those', async () => {
    await using model = await onGpu(unary('neg'));
    for (const options of [{ backend: 'webgpu', device: await ownDevice() }, { backend: 'cpu' }]) {
      await using other = await load(unary('neg'), options);
      using x = (await other.run({ x: floats(1, 2) }, { keep })).y;
      using y = (await model.run({ x }, { keep })).y;
      expect([...(await other.run({ x: y })).y.data]).toEqual([-1, -2]);
    }
  });

  it('hold an int64 past 32 bits, which the CPU has computed', async () => {
    await using model = await onGpu(unary('square', 'int64'));
    using x = (await model.run({ x: vector(BigInt64Array.of(1000n, -2n)) }, { keep })).y;
    using y = (await model.run({ x }, { keep })).y;
    expect(await valuesOf(y)).toEqual([10n ** 12n, 16n]);
  });

  it('are never the buffers that a caller is given', async () => {
    const device = await getDevice();
    const graph = createGraph();
    const x = graph.input('x', 'float32');
    const y = graph.apply('neg', [x]);
    await using model = await onGpu(graph.build({ y, twin: y, triplet: y, same: x }));
    using first = (await model.run({ x: floats(1, 2) }, { keep })).y;
    await using stream = model.stream({ pairs: { x: 'y' } });
    const { y: second, ...given } = await stream.run({ x: first }, { keep, gpuOutputs: true });
    for (const [name, tensor] of Object.entries(given)) {
      expect(await floatsIn(device, tensor)).toEqual(name === 'same' ? [-1, -2] : [1, 2]);
      tensor.buffer.destroy();
    }
    expect([await valuesOf(first), await valuesOf(second)]).toEqual([
      [-1, -2],
      [1, 2],
    ]);
    second.dispose();
    expect([...(await stream.run({})).twin.data]).toEqual([-1, -2]);
  });

  it('do not recycle a buffer that the caller has been given', async () => {
    const device = await getDevice();
    const seen = watch(device);
    const model = await onGpu(unary('neg'));
    const { y } = await model.run({ x: floats(1, 2) }, { gpuOutputs: true });
    (await model.run({ x: floats(3, 4) }, { keep })).y.dispose();
    await model.dispose();
    expect([seen.copied(), seen.alive().length]).toEqual([[], 1]);
    expect(await floatsIn(device, y)).toEqual([-1, -2]);
  });

  it("take any byte but 0 in a caller's bool buffer for true", async () => {
    const device = await getDevice();
    const graph = createGraph();
    const x = graph.input('x', 'bool');
    await using model = await onGpu(graph.build({ x, y: graph.apply('cast', [x], { to: 'int32' }) }));
    const bytes = Uint8Array.from({ length: 515 }, (_, index) => (index % 2 ? 0 : index / 2));
    const outputs = await model.run({ x: { shape: [bytes.length], buffer: uploadArray(device, bytes) } });
    for (const { data } of Object.values(outputs)) expect([...data]).toEqual([...bytes].map(Math.sign));
  });

  it('leak nothing when a run fails', async () => {
    const device = await getDevice();
    const gone = uploadArray(device, new Float32Array(2));
    gone.destroy();
    const seen = watch(device);
    const graph = createGraph();
    const y = graph.apply('gather', [graph.input('x', 'float32'), graph.input('at', 'int32')], { axis: 0 });
    const model = await onGpu(graph.build({ y }));
    const at = (index) => vector(Int32Array.of(index));
    await expect(model.run({ x: floats(1, 2), at: at(2) }, { keep })).rejects.toMatchObject(
      failure('invalid-input', 'index 2'),
    );
    await expect(model.run({ x: { shape: [2], buffer: gone }, at: at(0) }, { keep })).rejects.toMatchObject(
      failure('invalid-input', 'destroyed'),
    );
    await model.dispose();
    expect(seen.alive()).toEqual([]);
  });

  it('stay on the GPU around steps on the CPU, and leak nothing if those fail', async () => {
    const seen = watch(await getDevice());
    const graph = createGraph();
    const x = graph.input('x', 'float32');
    const shares = graph.apply('softmax', [x], { axis: 0 });
    const picked = graph.apply('gather', [graph.input('wide', 'float64'), graph.input('at', 'int32')], { axis: 0 });
    const y = graph.apply('softmax', [graph.apply('mul', [shares, graph.apply('cast', [picked], { to: 'float32' })])], {
      axis: 0,
    });
    const model = await onGpu(graph.build({ y, shares: graph.apply('reduce', [shares], { operation: 'max' }) }));
    const inputs = (index) => ({
      x: floats(1, 1, 1, 1),
      wide: vector(Float64Array.of(8)),
      at: vector(Int32Array.of(index)),
    });
    const outputs = await model.run(inputs(0), { keep });
    expect(model.notes).toContainEqual(expect.objectContaining(failure('on-cpu', 'float64')));
    // The maximum alone: the four shares wait on the GPU.
    expect(seen.readBack()).toEqual([4]);
    expect(await valuesOf(outputs.y)).toEqual([0.25, 0.25, 0.25, 0.25]);
    outputs.y.dispose();
    await expect(model.run(inputs(1), { keep })).rejects.toMatchObject(failure('invalid-input', 'index 1'));
    await model.dispose();
    expect(seen.alive()).toEqual([]);
  });

  it('are lost with the device under auto, and the model goes on', async () => {
    const device = await ownDevice();
    await using model = await automatic(squareGraph(), device);
    const inputs = { x: vector(Float32Array.from({ length: 2400 }, (_, index) => index)) };
    using before = (await model.run(inputs, { keep })).y;
    expect(await valuesOf(before)).toEqual([2399]);
    device.destroy();
    using after = (await model.run(inputs, { keep })).y;
    expect([model.backend, await valuesOf(after)]).toEqual(['cpu', [2399]]);
    await expect(before.read()).rejects.toMatchObject(failure('device', 'lost'));
  });

  it('stay on the GPU under auto, through a stage that is too small for it otherwise', async () => {
    const device = await ownDevice();
    await using source = await onGpu(unary('neg'), { device });
    await using model = await automatic(unary('neg'), device);
    using x = (await source.run({ x: vector(Float32Array.of(1, 2)) }, { keep })).y;
    const seen = watch(device);
    using y = (await model.run({ x }, { keep })).y;
    expect([seen.readBack(), model.notes]).toEqual([[], []]);
    expect(await valuesOf(y)).toEqual([1, 2]);
    expect((await model.run({ x })).y.data).toEqual(Float32Array.of(1, 2));
    expect(model.notes).toMatchObject([failure('on-cpu', 'too small')]);
  });

  it.runIf(hasTestData)('carry the state of Silero VAD, which is never read back', async () => {
    const { path, inputs } = readZooCase('silero-vad');
    const { state: first, ...audio } = inputs;
    await using oracle = await load(path, { backend: 'reference' });
    const seen = watch(await getDevice());
    await using model = await load(path, { backend: 'webgpu' });
    await using stream = model.stream({ pairs: { state: 'stateN' } });
    let state = first;
    for (let chunk = 0; chunk < 4; chunk++) {
      const { output } = await stream.run(chunk === 0 ? inputs : audio);
      const wanted = await oracle.run({ ...audio, state });
      expectClose(output, wanted.output, { absolute: 1e-4 });
      state = wanted.stateN;
    }
    // Conditions and the probability are single values. Each half of the state has 128.
    expect(Math.max(...seen.readBack())).toBe(4);
  });
});
