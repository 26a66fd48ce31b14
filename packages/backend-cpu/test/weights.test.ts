import { createGraph, createModel, createReferenceBackend } from '@tensel/graph';
import { constantStorage, denseView, permute, reverseAxis, sliceAxis, Weight } from '@tensel/ir/internal';
import { narrow } from '@tensel/ops/internal';
import { expectClose } from '@tensel/testing/compare';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { blank } from './compare.ts';
import { ownPool } from './own-pool.ts';

const { heap, createBackend } = ownPool();
const random = seededRandom(5);
const origins = [{ name: 'step', operator: 'Test' }];

afterEach(() => {
  vi.restoreAllMocks();
  expect(heap.bytesInUse).toBe(0);
});

function weightView(shape, format = 'f32', scale = undefined) {
  const tensor = seededTensor(random, shape, scale);
  const { data } = format === 'f16' ? narrow({ ...tensor, dtype: 'float16' }) : tensor;
  const weight = new Weight(format, data);
  return { weight, data, view: denseView(constantStorage(weight), shape) };
}

/** A plan that multiplies three rows by a view `[1, 1, depth, columns]`. */
function productWith(right) {
  const [, , depth, columns] = right.shape;
  const [left, output] = [blank([1, 1, 3, depth]), blank([3, columns])];
  const steps = [{ kind: 'matmul', inputs: [left, right], output, origins }];
  return { inputs: [left.storage], outputs: [output.storage], steps };
}

async function expectAsReference(backend, plan, expectedPlan = plan) {
  const { data } = seededTensor(random, [plan.inputs[0].length]);
  const [expected] = await (await createReferenceBackend().compile(expectedPlan, () => {})).run([data], {});
  const program = await backend.compile(plan, () => {});
  expectClose((await program.run([data], {}))[0], expected, { absolute: 1e-3 });
  program.dispose();
}

describe.each(['f32', 'f16'])('weights in %s', (format) => {
  test.each([
    ['in whole panels', [128, 64], (view) => view],
    ['with an overlapping last panel', [128, 67], (view) => view],
    ['in one padded panel', [2000, 3], (view) => view],
    ['transposed', [67, 128], (view) => permute(view, [0, 1, 3, 2])],
    ['reversed', [128, 67], (view) => reverseAxis(reverseAxis(view, 2), 3)],
    ['in many pieces', [1100, 1001], (view) => view],
    // Smaller weights, since the rounding of so long a sum would pass the bound.
    ['in many pieces of one transposed panel', [6, 200_001], (view) => permute(view, [0, 1, 3, 2]), 0.01],
  ])('%s are taken over, and come back exactly after their program has gone', async (_name, shape, arrange, scale) => {
    const { weight, data, view } = weightView([1, 1, ...shape], format, scale);
    const backend = createBackend({ threads: 1 });
    await expectAsReference(backend, productWith(arrange(view)));
    expect(weight.isTakenOver).toBe(true);
    // Other forms are packed from the first, and would overwrite it if it had been freed.
    await expectAsReference(backend, productWith(sliceAxis(view, 2, 1, Math.min(50, shape[0] - 1))));
    expect(weight.read() === data).toBe(false);
    expect(Buffer.from(weight.read().buffer).equals(Buffer.from(data.buffer))).toBe(true);
    await backend.dispose();
    expect(() => weight.read()).toThrow(/disposed/);
  });

  test("give Winograd's method the reference's result, and are not taken over, since its form is not exact", async () => {
    const { weight, view } = weightView([37, 3, 3, 32], format);
    const [input, output] = [blank([1, 24, 24, 32]), blank([24 * 24, 37])];
    const window = { size: [3, 3], stride: [1, 1], dilation: [1, 1], padding: [1, 1], outputSize: [24, 24] };
    const steps = [{ kind: 'conv', inputs: [input, view], output, window, groups: 1, origins }];
    const backend = createBackend({ threads: 1 });
    await expectAsReference(backend, { inputs: [input.storage], outputs: [output.storage], steps });
    expect(weight.isTakenOver).toBe(false);
    await backend.dispose();
  });
});

test.each([
  ['a part of them', (view) => sliceAxis(view, 3, 0, 64)],
  ['as many elements, but some twice', (view) => ({ ...view, strides: [0, 0, 64, 1] })],
])('weights are not taken over by panels of %s', async (_name, arrange) => {
  const { weight, view } = weightView([1, 1, 128, 128]);
  const backend = createBackend({ threads: 1 });
  await expectAsReference(backend, productWith(arrange(view)));
  expect([weight.isTakenOver, heap.bytesInUse]).toEqual([false, 0]);
  await backend.dispose();
});

test('an abort is heard in the middle of one weight, and the next compilation packs it whole', async () => {
  const { weight, view } = weightView([1, 1, 1024, 1024]);
  const plan = productWith(view);
  const backend = createBackend({ threads: 1 });
  const controller = new AbortController();
  // From the moment that the weight is read, every pause is due, and the event loop has an abort waiting.
  const read = weight.read.bind(weight);
  vi.spyOn(weight, 'read').mockImplementation(() => {
    let now = 0;
    vi.spyOn(Date, 'now').mockImplementation(() => (now += 10));
    setImmediate(() => controller.abort('enough'));
    return read();
  });
  await expect(backend.compile(plan, () => {}, controller.signal)).rejects.toBe('enough');
  vi.restoreAllMocks();
  expect([weight.isTakenOver, heap.bytesInUse]).toEqual([false, 0]);
  await expectAsReference(backend, plan);
  await backend.dispose();
});

/** Uses weights raw, as panels, as both, and in steps that run in plain JavaScript. */
function languageModel() {
  const graph = createGraph();
  const constant = (shape) => graph.constant(seededTensor(seededRandom(shape[0]), shape, 0.1));
  const embedding = constant([300, 64]);
  const tokens = graph.apply('gather', [embedding, graph.input('ids', 'int32')], { axis: 0 });
  const hidden = graph.apply('add', [graph.apply('matmul', [tokens, constant([64, 64])]), constant([64])]);
  const [left, right] = [hidden, constant([64, 70])].map((ref) => graph.apply('cast', [ref], { to: 'float64' }));
  const logits = graph.apply('matmul', [hidden, graph.apply('transpose', [embedding, [1, 0]])]);
  return graph.build({ logits, precise: graph.apply('matmul', [left, right]) });
}

test('further runs and new sizes compile nothing, and neither pack nor restore a weight', async () => {
  const inputsOf = (length) => ({ ids: { shape: [length], data: Int32Array.from({ length }, (_, at) => 7 * at) } });
  const lengths = [16, 17, 30, 16, 23];
  const reference = await createModel(languageModel(), createReferenceBackend());
  const expected = await Promise.all(lengths.map((length) => reference.run(inputsOf(length))));
  const model = await createModel(languageModel(), createBackend({ threads: 1 }));
  const takeOver = vi.spyOn(Weight.prototype, 'takeOver');
  const read = vi.spyOn(Weight.prototype, 'read');
  const instantiate = vi.spyOn(WebAssembly, 'instantiate');
  const counts = () => [takeOver, read, instantiate].map(({ mock }) => mock.calls.length);

  await model.run(inputsOf(16));
  // Each of the four weights is read once. The bias is too small to be taken over.
  expect(counts()).toEqual([3, 4, 1]);
  for (const [index, length] of lengths.entries()) {
    const outputs = await model.run(inputsOf(length));
    for (const name of ['logits', 'precise']) expectClose(outputs[name], expected[index][name], { absolute: 1e-5 });
  }
  expect(counts()).toEqual([3, 4, 1]);
  await model.dispose();
});
