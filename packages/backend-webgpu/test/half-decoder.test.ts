// A decoder of 4-bit weights whose scales, activations, caches and logits are halves, on a device with no optional feature.
import { fromHalves, toHalves } from '@tensel/formats';
import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { expect, it } from 'vitest';
import { load } from '../../tensel/src/index.ts';
import { ownDevice } from './models.ts';

const [WORDS, WIDTH, SIZE, BLOCK] = [24, 128, 64, 32];

function decoder() {
  const [writer, random] = [new OnnxWriter(), seededRandom(3)];
  const halves = (shape, deviation, mean = 0) =>
    writer.weight({ dtype: 'float16', shape, data: toHalves(seededTensor(random, shape, deviation, mean).data) });
  const project = (x, columns, output?) => {
    const shape = [columns, WIDTH / BLOCK, BLOCK / 2];
    const data = Uint8Array.from({ length: (columns * WIDTH) / 2 }, () => 256 * random());
    const operands = [x, writer.weight({ dtype: 'uint8', shape, data }), halves([columns * shape[1]], 0.02)];
    return writer.node(
      'com.microsoft.MatMulNBits',
      operands,
      { K: WIDTH, N: columns, bits: 4, block_size: BLOCK },
      output,
    );
  };
  const normalise = (x) => writer.node('SimplifiedLayerNormalization', [x, halves([WIDTH], 0.1, 1)]);

  for (const name of ['input_ids', 'attention_mask']) writer.input(name, 'int64', [1, name]);
  const past = ['key', 'value'].map((part) =>
    writer.input(`past_key_values.0.${part}`, 'float16', [1, 1, 'past', SIZE]),
  );
  const one = writer.integers([1]);
  const lengths = [
    writer.node('Sub', [writer.node('ReduceSum', ['attention_mask', one]), one]),
    writer.node('Gather', [writer.node('Shape', ['attention_mask']), writer.integers([1], [])]),
  ].map((name) => writer.node('Cast', [name], { to: 6 }));
  const x = writer.node('Gather', [halves([WORDS, WIDTH], 1), 'input_ids']);
  const normed = normalise(x);
  const angles = [0, 1].map(() => halves([16, SIZE / 2], 0.5));
  const [mixed, ...present] = writer.nodeWith(
    'com.microsoft.GroupQueryAttention',
    [...[WIDTH, SIZE, SIZE].map((columns) => project(normed, columns)), ...past, ...lengths, ...angles],
    ['mixed', 'present.0.key', 'present.0.value'],
    { num_heads: 2, kv_num_heads: 1, do_rotary: 1 },
  );
  writer.output(project(normalise(writer.node('Add', [x, project(mixed, WIDTH)])), WORDS, 'logits'));
  for (const name of present) writer.output(name);
  return writer.bytes();
}

it.runIf(backends.includes('webgpu'))('generates from halves and 4-bit weights without shader-f16', async () => {
  const [bytes, device] = [decoder(), await ownDevice()];
  expect(device.features.has('shader-f16')).toBe(false);
  await using model = await load(bytes, { backend: 'webgpu', device });
  await using reference = await load(bytes, { backend: 'reference' });
  const [ours, theirs] = [model.stream(), reference.stream()];
  let length = 0;
  for (const ids of [[3, 1, 20, 7, 7], [11], [23]]) {
    length += ids.length;
    const inputs = {
      input_ids: { dtype: 'int64', shape: [1, ids.length], data: BigInt64Array.from(ids, BigInt) },
      attention_mask: { dtype: 'int64', shape: [1, length], data: new BigInt64Array(length).fill(1n) },
    };
    const [{ logits }, expected] = [await ours.run(inputs), await theirs.run(inputs)];
    expect(logits.dtype).toBe('float16');
    expectClose(fromHalves(logits.data), fromHalves(expected.logits.data), { ofLargest: 3e-3 });
  }
  expect(model.notes).toEqual([]);
});
