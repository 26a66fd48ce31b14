import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { hasGpu } from '@tensel/testing/gpu';
import { runReadmeExamples } from '@tensel/testing/readme';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { createGraph, load } from '../../tensel/src/index.ts';
import { readBuffer, uploadArray } from '../src/buffers.ts';
import { isSoftware } from '../src/device.ts';
import { getDevice } from '../src/index.ts';
import { lineOf, passThrough, textLineNetwork } from './graphs.ts';
import { automatic, expected, failure, onGpu, ownDevice, squareGraph, unary } from './models.ts';
import { expectNear } from './steps.ts';

afterEach(() => vi.restoreAllMocks());

describe.runIf(hasGpu)('a model on webgpu', () => {
  it('takes one upload, one submit and one readback, and no new pipeline for a new width', async () => {
    const device = await getDevice();
    const graph = textLineNetwork();
    await using model = await onGpu(graph);
    await model.run(lineOf(20));
    const compile = vi.spyOn(Object.getPrototypeOf(device), 'createComputePipelineAsync');
    for (const width of [21, 6, 130, 20])
      expectNear((await model.run(lineOf(width))).y.data, await expected(graph, lineOf(width)), 1e-4);
    expect(compile).not.toHaveBeenCalled();

    await model.run(lineOf(21));
    const spies = ['writeBuffer', 'submit'].map((name) => vi.spyOn(Object.getPrototypeOf(device.queue), name));
    spies.push(vi.spyOn(Object.getPrototypeOf(device.createBuffer({ size: 4, usage: 1 })), 'mapAsync'));
    spies.push(vi.spyOn(Object.getPrototypeOf(device), 'createBuffer'));
    await model.run(lineOf(21));
    expect(spies.map((spy) => spy.mock.calls.length)).toEqual([1, 1, 1, 0]);
    expect(model.notes).toEqual([]);
  });

  it('frees every buffer when it is disposed', async () => {
    const device = await getDevice();
    const create = vi.spyOn(Object.getPrototypeOf(device), 'createBuffer');
    const destroy = vi.spyOn(Object.getPrototypeOf(device.createBuffer({ size: 4, usage: 1 })), 'destroy');
    const model = await onGpu(textLineNetwork());
    await Promise.all(
      [20, 21, 20].map((width) => model.run(lineOf(width), { onProfile: width === 21 ? () => {} : undefined })),
    );
    await model.dispose();
    expect(new Set(destroy.mock.contexts).size).toBe(create.mock.calls.length - 1);
  });

  it('has copied a large input when run returns', async () => {
    await using model = await onGpu(unary('neg'));
    const x = { shape: [100001], data: new Float32Array(100001) };
    for (let round = 0; round < 3; round++) {
      const runs = [1, 2, 3].map((value) => model.run({ x: { ...x, data: x.data.fill(value + round) } }));
      x.data.fill(0);
      for (const [index, { y }] of (await Promise.all(runs)).entries())
        expect(new Set(y.data)).toEqual(new Set([-1 - index - round]));
    }
  });

  it('takes an input of many megabytes whole, run after run', async () => {
    await using model = await onGpu(unary('neg'));
    for (const step of [1, 3]) {
      const data = new Float32Array(2 ** 21 + 3).map((_, index) => 1 + step * index);
      const { y } = await model.run({ x: { shape: [data.length], data } });
      expect([y.data.length, y.data.findIndex((value, index) => value !== -data[index])]).toEqual([data.length, -1]);
    }
  });

  it('profiles each step, with or without timestamps', async () => {
    for (const device of [await getDevice(), await ownDevice()]) {
      await using model = await onGpu(unary('neg'), { device });
      const onProfile = vi.fn();
      expect((await model.run({ x: { shape: [1], data: Float32Array.of(2) } }, { onProfile })).y.data).toEqual(
        Float32Array.of(-2),
      );
      expect(onProfile.mock.calls[0][0]).toMatchObject([{ kind: 'map', milliseconds: expect.any(Number) }]);
    }
  });

  it('names the nodes that need the CPU', async () => {
    const graph = createGraph();
    const x = graph.apply('abs', [graph.input('x', 'float32')]);
    graph.origin = { name: 'places', operator: 'NonZero' };
    await using model = await onGpu(graph.build({ y: graph.apply('nonZero', [x]) }));
    expect((await model.run({ x: { shape: [3], data: Float32Array.of(-1, 0, 2) } })).y.data).toEqual(
      BigInt64Array.of(0n, 2n),
    );
    expect(model.notes).toMatchObject([{ ...failure('on-cpu', 'depends on data'), node: 'places' }]);
  });

  it('runs the example of the README', async () => {
    expect((await runReadmeExamples(new URL('../README.md', import.meta.url))).checked).toBeGreaterThan(0);
  });
});

describe.runIf(hasGpu)('GPU tensors', () => {
  it("chain two models on the caller's device with no readback", async () => {
    const device = await ownDevice();
    const [first, second] = await Promise.all(['abs', 'neg'].map((name) => onGpu(unary(name), { device })));
    const buffer = uploadArray(device, Float32Array.of(-1, 2, -3));
    const map = vi.spyOn(Object.getPrototypeOf(buffer), 'mapAsync');
    const running = first.run({ x: { shape: [3], buffer } }, { gpuOutputs: true });
    buffer.destroy();
    const { y } = await second.run({ x: (await running).y }, { gpuOutputs: true });
    await Promise.all([first.dispose(), second.dispose()]);
    expect(map).not.toHaveBeenCalled();
    expect(y).toMatchObject({ dtype: 'float32', shape: [3] });
    expect(new Float32Array(await readBuffer(device, y.buffer, 12))).toEqual(Float32Array.of(-1, -2, -3));
  });

  it.each([
    ['int8', Int8Array.of(-1, 2, 3), Int8Array.of(1, -2, -3)],
    ['float16', Uint16Array.of(0x3c00, 0xc000, 0x3800), Uint16Array.of(0xbc00, 0x4000, 0xb800)],
    ['int64', BigInt64Array.of(1n, -2n, 2n ** 40n), BigInt64Array.of(-1n, 2n, -(2n ** 40n))],
  ])('hold %s in its own bytes', async (dtype, data, negated) => {
    const device = await getDevice();
    await using model = await onGpu(unary('neg', dtype));
    const { y } = await model.run({ x: { shape: [3], buffer: uploadArray(device, data) } }, { gpuOutputs: true });
    expect(new data.constructor(await readBuffer(device, y.buffer, data.byteLength))).toEqual(negated);
  });

  it('are fetched where a shape depends on them, and each output is its own buffer', async () => {
    const device = await getDevice();
    const graph = createGraph();
    const x = graph.input('x', 'float32');
    const y = graph.apply('reshape', [x, graph.input('shape', 'int32')]);
    await using model = await onGpu(graph.build({ y, again: y, x }));
    for (const shape of [
      [2, 50000],
      [50000, 2],
    ]) {
      const inputs = {
        x: seededTensor(seededRandom(1), [100000]),
        shape: { shape: [2], buffer: uploadArray(device, Int32Array.from(shape)) },
      };
      const outputs = await model.run(inputs, { gpuOutputs: true });
      expect(outputs.y.shape).toEqual(shape);
      for (const { buffer } of Object.values(outputs)) {
        expectNear(new Float32Array(await readBuffer(device, buffer, 400000)), inputs.x.data, 0);
        buffer.destroy();
      }
    }
  });

  it('are refused with the cause', async () => {
    const device = await getDevice();
    await using model = await onGpu(unary('neg'));
    await using elsewhere = await load(passThrough(), { backend: 'reference' });
    const run = (buffer, target = model) => target.run({ x: { shape: [8], buffer } });
    const good = uploadArray(device, new Float32Array(8));
    await expect(run(good, elsewhere)).rejects.toMatchObject(failure('invalid-input', 'webgpu backend'));
    await expect(elsewhere.run(lineOf(1), { gpuOutputs: true })).rejects.toMatchObject(
      failure('invalid-input', 'webgpu'),
    );
    await expect(run(device.createBuffer({ size: 32, usage: 128 }))).rejects.toMatchObject(
      failure('invalid-input', 'COPY_SRC'),
    );
    await expect(run(uploadArray(device, new Float32Array(4)))).rejects.toMatchObject(
      failure('invalid-input', 'needs 32'),
    );
    await expect(run(uploadArray(await ownDevice(), new Float32Array(8)))).rejects.toMatchObject(
      failure('invalid-input', 'cannot be read'),
    );
    good.destroy();
    await expect(run(good)).rejects.toMatchObject(failure('invalid-input', 'destroyed'));
  });
});

describe.runIf(hasGpu)('failures', () => {
  const past128MiB = { x: { shape: [6000], data: Float32Array.from({ length: 6000 }, (_, index) => index) } };

  it('a tensor past the limits is refused, and the model goes on', async () => {
    await using model = await onGpu(squareGraph(), { device: await ownDevice() });
    await expect(model.run(past128MiB)).rejects.toMatchObject(failure('limit', 'node "square"'));
    expect((await model.run({ x: { shape: [2], data: Float32Array.of(1, 4) } })).y.data).toEqual(Float32Array.of(3));
  });

  it.each(['before', 'during'])('a device that is lost %s a run gives an error', async (moment) => {
    const device = await ownDevice();
    await using model = await onGpu(unary('neg'), { device });
    const inputs = lineOf(300, 300);
    await model.run(inputs);
    if (moment === 'before') device.destroy();
    const running = model.run(inputs);
    device.destroy();
    await expect(running).rejects.toMatchObject(failure('device', 'lost'));
    await expect(model.run(lineOf(2), { gpuOutputs: true })).rejects.toMatchObject(failure('device', 'lost'));
    await expect(onGpu(unary('neg'), { device })).rejects.toMatchObject(failure('device', 'lost'));
  });

  it('auto gives the CPU what is past the limits, and says why', async () => {
    await using model = await automatic(squareGraph(), await ownDevice());
    expect((await model.run(past128MiB)).y.data).toEqual(Float32Array.of(5999));
    expect(model.notes).toMatchObject([failure('no-gpu', "past the GPU's limit")]);
  });

  it('auto outlives its device, and says so', async () => {
    const device = await ownDevice();
    await using model = await automatic(squareGraph(), device);
    const inputs = { x: { shape: [2400], data: past128MiB.x.data.slice(0, 2400) } };
    expect((await model.run(inputs)).y.data).toEqual(Float32Array.of(2399));
    expect([model.backend, model.notes]).toEqual(['webgpu', []]);
    device.destroy();
    expect((await model.run(inputs)).y.data).toEqual(Float32Array.of(2399));
    expect([model.backend, model.notes]).toMatchObject(['cpu', [failure('no-gpu', 'lost')]]);
  });

  it('auto takes no software adapter, and no GPU for a small model', async () => {
    const device = await getDevice();
    await using given = await load(textLineNetwork(), { device });
    const outcome = isSoftware(device) ? ['cpu', [failure('no-gpu', 'software')]] : ['webgpu', []];
    expect([given.backend, given.notes]).toMatchObject(outcome);
    await using small = await load(textLineNetwork());
    expect([small.backend, small.notes]).toEqual(['cpu', []]);
  });

  it('auto weighs quantised weights like any others', async () => {
    const graph = createGraph();
    const levels = graph.constant({ dtype: 'int8', shape: [400, 400], data: new Int8Array(160_000) });
    const scale = graph.constant({ dtype: 'float32', shape: [], data: Float32Array.of(0.5) });
    const y = graph.apply('matmul', [
      graph.input('x', 'float32'),
      graph.apply('dequantize', [levels, scale], { axis: 0 }),
    ]);
    await using model = await load(graph.build({ y }));
    // The note shows that the GPU was tried. Its reason depends on the machine.
    const outcome = isSoftware(await getDevice()) ? ['cpu', [failure('no-gpu')]] : ['webgpu', []];
    expect([model.backend, model.notes]).toMatchObject(outcome);
  });

  it('float16 on a device without it is noted, and bad options are refused', async () => {
    await using model = await onGpu(unary('neg'), { device: await ownDevice(), precision: 'float16' });
    expect(model.notes).toMatchObject([{ code: 'no-float16' }]);
    await expect(onGpu(unary('neg'), { precision: 'half' })).rejects.toMatchObject(
      failure('invalid-input', 'precision'),
    );
    await expect(onGpu(unary('neg'), { device: 'cuda' })).rejects.toMatchObject(failure('invalid-input', 'GPUDevice'));
  });

  async function inNewProcess(code, env = {}) {
    const script = `import { load } from '../../tensel/src/index.ts'; import { lineOf, textLineNetwork } from './graphs.ts'; ${code}`;
    const flags = ['--conditions=@tensel/source', '--import', 'tsx', '--input-type=module', '--eval', script];
    const options = { cwd: new URL('.', import.meta.url), env: { ...process.env, ...env }, timeout: 100_000 };
    return (await promisify(execFile)(process.execPath, flags, options)).stdout.trim();
  }

  it('a process ends by itself, though its model was never disposed', async () => {
    const code =
      "globalThis.model = await load(textLineNetwork(), { backend: 'webgpu' }); console.log((await model.run(lineOf(9))).y.shape.join());";
    expect(await inNewProcess(code)).toBe('1,5,16');
  });

  it.runIf(process.platform === 'linux')('without an adapter, webgpu is refused and auto says why', async () => {
    const code = `await load(textLineNetwork(), { backend: 'webgpu' }).catch((error) => console.log(error.code));
      const { backend, notes } = await load(textLineNetwork(400)); console.log(backend, notes[0].code);`;
    expect(await inNewProcess(code, { VK_ICD_FILENAMES: 'none', VK_DRIVER_FILES: 'none' })).toBe('device\ncpu no-gpu');
  });
});
