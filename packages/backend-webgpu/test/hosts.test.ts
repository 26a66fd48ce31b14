// GPUs and implementations of WebGPU that differ from the one at hand, as far as the specification lets them.
import { hasGpu } from '@tensel/testing/gpu';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { load } from '../../tensel/src/index.ts';
import { BUFFER, isSoftware } from '../src/device.ts';
import { openGpu } from '../src/host/node.ts';
import { createWebGpuBackend, getDevice } from '../src/index.ts';
import { lowerPlan } from '../src/run/lower.ts';
import { unary } from './models.ts';
import { expectAsReference, source, target, valuesOf, windowOver } from './steps.ts';

afterEach(() => vi.restoreAllMocks());

const integers = (fill, shape = [fill.length]) => source(shape, { format: 'i32', constant: true, fill });

describe('a software adapter', () => {
  it.each([
    [{ architecture: '', description: 'llvmpipe (LLVM 15.0.6, 256 bits)', isFallbackAdapter: false }, true],
    [{ architecture: '', description: 'Microsoft Basic Render Driver' }, true],
    [{ architecture: 'swiftshader', description: '' }, true],
    [{ architecture: '', description: '', isFallbackAdapter: true }, true],
    [{ architecture: 'rdna-2', description: 'AMD Radeon RX 6600 (radeonsi, LLVM 15.0.7)' }, false],
    [undefined, false],
  ])('%j is one: %s', (adapterInfo, expected) => expect(isSoftware({ adapterInfo })).toBe(expected));
});

it("under auto, any failure of the GPU's set-up leaves the model on the CPU", async () => {
  const device = { createBuffer() {} };
  await using model = await load(unary('neg'), { device, threads: 1 });
  const note = { code: 'no-gpu', message: expect.stringMatching(/^the GPU could not be set up: .*the CPU is in use$/) };
  expect([model.backend, model.notes[0]]).toEqual(['cpu', note]);
  await expect(load(unary('neg'), { device: 'gpu' })).rejects.toMatchObject({ code: 'invalid-input' });
});

describe.runIf(hasGpu)('a device', () => {
  it('without adapterInfo serves auto, unless its adapter has said that it is software', async () => {
    const [shared, own] = [await getDevice(), await (await (await openGpu(false)).requestAdapter()).requestDevice()];
    const wasSoftware = isSoftware(shared);
    for (const device of [shared, own]) vi.spyOn(device, 'adapterInfo', 'get').mockReturnValue(undefined);
    expect(isSoftware(shared)).toBe(wasSoftware);
    await using model = await load(unary('neg'), { device: own });
    expect([model.backend, model.notes]).toEqual(['webgpu', []]);
  });

  it('in compatibility mode gets groups of 128', async () => {
    const adapter = await (await openGpu(false)).requestAdapter({ featureLevel: 'compatibility' });
    const device = await adapter.requestDevice();
    expect(device.limits.maxComputeInvocationsPerWorkgroup).toBe(128);
    const product = (rows, depth, columns) => ({
      kind: 'matmul',
      inputs: [source([1, 1, rows, depth], { fill: () => 1 }), source([1, 1, depth, columns], { constant: true })],
      output: target([rows, columns]),
    });
    const heads = [
      source([1, 1, 1, 8]),
      source([1, 1, 150, 8]),
      source([1, 1, 150, 8]),
      integers([150]),
      integers([0]),
    ];
    const attending = { kind: 'attention', scale: 1, softcap: 0, reach: [Infinity, Infinity], whenBlind: 'zero' };
    const steps = [
      product(1, 256, 8),
      product(7, 40, 5),
      { kind: 'softmax', log: false, inputs: [source([2, 700])], output: target([2, 700]) },
      { ...attending, inputs: heads, output: target([1, 1, 1, 8]) },
    ];
    await expectAsReference(steps, { device, outputs: steps.map(({ output }) => output), tolerance: 1e-4 });

    const large = { ...product(4096, 256, 256), origins: [] };
    const [{ dispatches }] = lowerPlan(device, { inputs: [], outputs: [], steps: [large] }, false).steps;
    expect(dispatches.at(-1).code).toMatch(/lefts.*@workgroup_size\(128\)/s);
  });

  const pool = (channels, fill) => {
    const window = windowOver([1, 2, 2], { size: [2, 2], padding: [1, 1] });
    const inputs = [source([1, 2, 2, channels], { fill })];
    return { kind: 'pool', operation: 'max', window, inputs, output: target([9, channels]) };
  };
  const alongRows = (fill) => {
    const reduce = (operation, format) => {
      return { kind: 'reduce', operation, inputs: [source([2, 3, 1], { fill })], output: target([2, 1], format) };
    };
    const softmax = (log) => ({ kind: 'softmax', log, inputs: [source([2, 3], { fill })], output: target([2, 3]) });
    return [
      reduce('max'),
      reduce('min'),
      reduce('argMax', 'i32'),
      reduce('argMin', 'i32'),
      softmax(false),
      softmax(true),
    ];
  };
  const expectAll = (steps) => expectAsReference(steps, { outputs: steps.map(({ output }) => output) });

  it('that takes an infinite parameter for 0 still finds the largest and the smallest', async () => {
    const queue = Object.getPrototypeOf((await getDevice()).queue);
    const { writeBuffer } = queue;
    vi.spyOn(queue, 'writeBuffer').mockImplementation(function (buffer, start, data) {
      const finite = () => data.map((word) => ((word & 0x7fffffff) === 0x7f800000 ? 0 : word));
      writeBuffer.call(this, buffer, start, buffer.usage & BUFFER.uniform ? finite() : data);
    });
    await expectAll([pool(1, [-4, -3, -2, -1]), ...alongRows([-203, -201, -202, 3, 1, 2])]);
  });

  it('passes on the infinities and the NaN of its data', () => {
    const odd = [-Infinity, -Infinity, Number.NaN, -1];
    const masked = [-Infinity, -Infinity, -Infinity, 1, -Infinity, 2];
    return expectAll([pool(1, odd), pool(4, [...odd, ...odd, ...odd.toReversed(), ...odd]), ...alongRows(masked)]);
  });

  it('gets long work in several submits, also for a profile', async () => {
    // One branch, which claims to be a very deep forest.
    const rows = 40_000;
    const floats = (fill) => source([fill.length], { constant: true, fill });
    const tables = [integers([0]), integers([0, ~0, ~1, ~1], [1, 4]), floats([0]), integers([~0, ~0]), floats([1, 2])];
    const [x, output] = [source([rows, 1]), target([rows, 1])];
    const step = { kind: 'forest', operation: 'sum', visits: 30_000, inputs: [x, ...tables], output, origins: [] };
    const backend = await createWebGpuBackend();
    const program = await backend.compile({ inputs: [x.storage], outputs: [output.storage], steps: [step] }, () => {});
    const device = await getDevice();

    const pass = Object.getPrototypeOf(device.createCommandEncoder().beginComputePass());
    const dispatch = vi.spyOn(pass, 'dispatchWorkgroups');
    const submit = vi.spyOn(Object.getPrototypeOf(device.queue), 'submit');
    for (const timings of [undefined, []]) {
      submit.mockClear();
      const given = valuesOf(x).map((value) => (timings ? -value : value));
      const [scores] = await program.run([given], { timings });
      expect(scores).toEqual(given.map((value) => (value <= 0 ? 1 : 2)));
      expect(submit.mock.calls.length).toBeGreaterThanOrEqual(3);
      if (timings) expect(timings).toHaveLength(1);
    }
    const groups = dispatch.mock.calls.slice(0, 3).map(([count]) => count);
    expect(groups).toEqual([53, 53, 51]);
    program.dispose();
    await backend.dispose();
  });
});
