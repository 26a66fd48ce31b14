// What a model costs its device and the event loop, from its first compilation to its disposal.
import { hasGpu } from '@tensel/testing/gpu';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { createGraph } from '../../tensel/src/index.ts';
import { getDevice } from '../src/index.ts';
import { lineOf, textLineNetwork } from './graphs.ts';
import { onGpu, ownDevice, unary, watch } from './models.ts';

const vector = (...values) => ({ x: { shape: [values.length], data: Float32Array.from(values) } });

/** Holds back every readback until `open` is called, as a busy GPU would. `reached` settles at the first. */
function holdReadbacks(device) {
  const prototype = Object.getPrototypeOf(device.createBuffer({ size: 4, usage: 1 }));
  const { mapAsync } = prototype;
  const gate = {};
  const opened = new Promise((resolve) => Object.assign(gate, { open: resolve }));
  gate.reached = new Promise((resolve) => {
    vi.spyOn(prototype, 'mapAsync').mockImplementation(function (...args) {
      resolve();
      return mapAsync.apply(this, args).finally(() => opened);
    });
  });
  return gate;
}

afterEach(() => vi.restoreAllMocks());

describe.runIf(hasGpu)('an abort', () => {
  function twoOutputs() {
    const graph = createGraph();
    const x = graph.input('x', 'float32');
    return graph.build({ y: graph.apply('neg', [x]), z: graph.apply('abs', [x]) });
  }

  /** What goes to the host node is kept, so the wait for the GPU comes between the stages. */
  function withHostNode() {
    const graph = createGraph();
    const x = graph.input('x', 'float32');
    return graph.build({ y: graph.apply('neg', [x]), z: graph.apply('nonZero', [graph.apply('abs', [x])]) });
  }

  function withComputedShape() {
    const graph = createGraph();
    const x = graph.input('x', 'float32');
    const shape = graph.apply('cast', [graph.apply('abs', [x])], { to: 'int32' });
    return graph.build({ y: graph.apply('neg', [x]), z: graph.apply('reshape', [x, shape]) });
  }

  function withBranch() {
    const graph = createGraph();
    const x = graph.input('x', 'float32');
    const condition = graph.apply('cast', [graph.apply('reduce', [x], { operation: 'max' })], { to: 'bool' });
    const branchOf = (name) => {
      const branch = createGraph();
      return branch.build({ z: branch.apply(name, [x]) });
    };
    const z = graph.apply('if', [condition], { whenTrue: branchOf('abs'), whenFalse: branchOf('neg') });
    return graph.build({ y: graph.apply('neg', [x]), z });
  }

  it.each([twoOutputs, withHostNode, withComputedShape, withBranch])(
    'ends the wait for the GPU and the waits behind it, and leaks nothing: %o',
    async (build) => {
      const device = await getDevice();
      const gate = holdReadbacks(device);
      const seen = watch(device);
      const model = await onGpu(build());
      const [first, second] = [new AbortController(), new AbortController()];
      const running = model.run(vector(1, -2), { keep: ['y'], signal: first.signal });
      await gate.reached;
      first.abort(new Error('first'));
      await expect(running).rejects.toThrow('first');
      const waiting = model.run(vector(1, -2), { keep: ['y'], signal: second.signal });
      setTimeout(() => second.abort(new Error('second')), 20);
      await expect(waiting).rejects.toThrow('second');
      gate.open();
      expect([...(await model.run(vector(-2, 1))).y.data]).toEqual([2, -1]);
      await model.dispose();
      expect(seen.alive()).toEqual([]);
    },
  );

  it('stops the packing of large weights, which a later run does in full', async () => {
    const size = 2050;
    const data = new Float32Array(size * size).map((_, index) => index % 7);
    const graph = createGraph();
    const weights = graph.constant({ dtype: 'float32', shape: [size, size], data });
    const y = graph.apply('matmul', [graph.input('x', 'float32'), weights], { transposeB: true });
    const device = await getDevice();
    const seen = watch(device);
    await using model = await onGpu(graph.build({ y }));
    const inputs = { x: { shape: [1, size], data: new Float32Array(size).fill(1) } };
    // Every slice of work is over at once, however fast the machine.
    let clock = 0;
    vi.spyOn(Date, 'now').mockImplementation(() => (clock += 10));
    const controller = new AbortController();
    const abortOncePacking = () =>
      seen.created().some((buffer) => buffer.size >= data.byteLength)
        ? controller.abort()
        : setImmediate(abortOncePacking);
    abortOncePacking();
    await expect(model.run(inputs, { signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
    expect([seen.written(), seen.alive()]).toEqual([[], []]);
    const sumOf = (row) => data.subarray(row * size, (row + 1) * size).reduce((a, b) => a + b);
    expect((await model.run(inputs)).y.data).toEqual(inputs.x.data.map((_, row) => sumOf(row)));
  });
});

describe.runIf(hasGpu)('a model', () => {
  it.each(['float32', 'float16'])('compiles and packs nothing for a new size, in %s', async (precision) => {
    const seen = watch(await getDevice());
    await using model = await onGpu(textLineNetwork(), { precision });
    await model.run(lineOf(20));
    expect(seen.written().length).toBeGreaterThan(3);
    for (const width of [21, 6, 130]) {
      seen.clear();
      await model.run(lineOf(width));
      expect([seen.shaders(), seen.written()]).toEqual([[], [lineOf(width).x.data.byteLength]]);
    }
  });

  it('reuses the buffers that large inputs pass through, and has freed them when it is disposed', async () => {
    const seen = watch(await getDevice());
    const model = await onGpu(unary('neg'));
    for (let round = 0; round < 8; round++) await model.run(lineOf(300, 300));
    expect(seen.created().filter(({ usage }) => usage & 2).length).toBeLessThan(4);
    await model.dispose();
    expect(seen.alive()).toEqual([]);
  });

  it('times each step by timestamps of its own', async () => {
    const device = await getDevice();
    await using model = await onGpu(textLineNetwork());
    const passes = vi.spyOn(Object.getPrototypeOf(device.createCommandEncoder()), 'beginComputePass');
    const onProfile = vi.fn();
    await model.run(lineOf(20), { onProfile });
    const [profile] = onProfile.mock.calls[0];
    const ends = passes.mock.calls.map(([{ timestampWrites }]) => timestampWrites?.endOfPassWriteIndex);
    expect(ends).toEqual(profile.map((_, step) => (device.features.has('timestamp-query') ? 2 * step + 1 : undefined)));
  });

  it('times each step by the clock, on a device without timestamps', async () => {
    const device = await ownDevice();
    await using model = await onGpu(textLineNetwork(), { device });
    const { dispatchWorkgroups } = Object.getPrototypeOf(device.createCommandEncoder().beginComputePass());
    // The nth dispatch takes n milliseconds.
    let [clock, dispatches] = [0, 0];
    vi.spyOn(performance, 'now').mockImplementation(() => clock);
    vi.spyOn(
      Object.getPrototypeOf(device.createCommandEncoder().beginComputePass()),
      'dispatchWorkgroups',
    ).mockImplementation(function (...args) {
      clock += ++dispatches;
      dispatchWorkgroups.apply(this, args);
    });
    const onProfile = vi.fn();
    await model.run(lineOf(20), { onProfile });
    const [profile] = onProfile.mock.calls[0];
    expect(profile.map(({ milliseconds }) => milliseconds)).toEqual(profile.map((_, step) => step + 1));
  });
});
