// Small decoders in the forms that ONNX Runtime's tools write, run token by token.
import { createModel } from '@tensel/graph';
import { findFusions } from '@tensel/graph/internal';
import { backends } from '@tensel/testing/backends';
import { expectClose, near } from '@tensel/testing/compare';
import { loadOn, runOnnxRuntime, tensor } from '@tensel/testing/onnx-cases';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { describe, expect, test, vi } from 'vitest';
import { createBackend } from '../../tensel/src/backends.ts';
import { readOnnx } from '../src/index.ts';
import { seeded } from './helpers.ts';

const { floats, integers } = seeded(5);
const [WORDS, WIDTH, SIZE, LAYERS] = [20, 32, 16, 2];

/** `attentionFor` adds what all layers share, and gives a function that adds one layer's attention. */
function decoder(keyHeads, attentionFor, isStacked = false) {
  const writer = new OnnxWriter();
  const weight = (...shape) => writer.weight(floats(shape, 0.25));
  for (const name of ['input_ids', 'attention_mask', 'position_ids']) writer.input(name, 'int64', ['batch', name]);
  const attend = attentionFor(writer, weight);
  let sum = writer.node('Gather', [weight(WORDS, WIDTH), 'input_ids']);
  let x = writer.node('SimplifiedLayerNormalization', [sum, weight(WIDTH)]);
  const pasts = [];
  const cacheShape = (batch, tokens) => [...(isStacked ? [2] : []), batch, keyHeads, tokens, SIZE];
  for (let layer = 0; layer < LAYERS; layer++) {
    const names = (prefix) => (isStacked ? ['both'] : ['key', 'value']).map((part) => `${prefix}.${layer}.${part}`);
    for (const name of names('past_key_values')) pasts.push(writer.input(name, 'float32', cacheShape('batch', 'past')));
    const project = (heads) => writer.node('MatMul', [x, weight(WIDTH, heads * SIZE)]);
    const [mixed] = attend(project, names('past_key_values'), [`mixed${layer}`, ...names('present')], x);
    for (const name of names('present')) writer.output(name);
    [x, , , sum] = writer.nodeWith(
      'com.microsoft.SkipSimplifiedLayerNormalization',
      [sum, writer.node('MatMul', [mixed, weight(WIDTH, WIDTH)]), weight(WIDTH)],
      [`normed${layer}`, '', '', `sum${layer}`],
    );
  }
  writer.output(writer.node('MatMul', [x, weight(WIDTH, WORDS)], {}, 'logits'));
  return { bytes: writer.bytes(), pasts, cacheShape };
}

function lengthsFromMask(writer) {
  const one = writer.integers([1]);
  const lastPlaces = writer.node('Sub', [writer.node('ReduceSum', ['attention_mask', one]), one]);
  const total = writer.node('Gather', [writer.node('Shape', ['attention_mask']), writer.integers([1], [])]);
  return [lastPlaces, total].map((name) => writer.node('Cast', [name], { to: 6 }));
}

const GROUP_QUERY = 'com.microsoft.GroupQueryAttention';
const grouped = { num_heads: 2, kv_num_heads: 1 };

const decoders = {
  'RotaryEmbedding before GroupQueryAttention': decoder(1, (writer, weight) => {
    const lengths = lengthsFromMask(writer);
    const tables = [weight(16, SIZE / 2), weight(16, SIZE / 2)];
    const rotated = (x) => writer.node('com.microsoft.RotaryEmbedding', [x, 'position_ids', ...tables]);
    return (project, past, outputs) => {
      const operands = [rotated(project(2)), rotated(project(1)), project(1)];
      return writer.nodeWith(GROUP_QUERY, [...operands, ...past, ...lengths, '', ''], outputs, grouped);
    };
  }),
  'packed GroupQueryAttention that rotates': decoder(1, (writer, weight) => {
    const shared = [...lengthsFromMask(writer), weight(16, SIZE / 2), weight(16, SIZE / 2)];
    const attributes = { ...grouped, do_rotary: 1 };
    return (project, past, outputs) =>
      writer.nodeWith(GROUP_QUERY, [project(4), '', '', ...past, ...shared], outputs, attributes);
  }),
  'MultiHeadAttention with a bias and a mask': decoder(2, (writer, weight) => {
    const mask = writer.node('Cast', ['attention_mask'], { to: 6 });
    return (project, past, outputs) => {
      const operands = [project(2), project(2), project(2), weight(3 * WIDTH), mask, '', ...past];
      return writer.nodeWith('com.microsoft.MultiHeadAttention', operands, outputs, {
        num_heads: 2,
        unidirectional: 1,
      });
    };
  }),
  'Attention, whose keys and values are one tensor': decoder(
    2,
    (writer, weight) => {
      const mask = writer.node('Cast', ['attention_mask'], { to: 6 });
      return (_project, past, outputs, x) => {
        const operands = [x, weight(WIDTH, 3 * WIDTH), weight(3 * WIDTH), mask, ...past];
        return writer.nodeWith('com.microsoft.Attention', operands, outputs, { num_heads: 2, unidirectional: 1 });
      };
    },
    true,
  ),
};

/** The inputs of runs with so many tokens each, after first prompts that are padded at their ends. */
function runsFor(promptLengths, counts) {
  const batch = promptLengths.length;
  const masks = promptLengths.map(() => []);
  const matrix = (rows) => tensor('int64', [batch, rows[0].length], rows.flat());
  return counts.map((count, run) => {
    const indices = [...Array(count).keys()];
    const positions = masks.map((mask) => indices.map((index) => mask.filter(Boolean).length + index));
    for (const [sequence, mask] of masks.entries())
      mask.push(...indices.map((index) => Number(run > 0 || index < promptLengths[sequence])));
    return {
      input_ids: integers('int64', [batch, count], 0, WORDS - 1),
      attention_mask: matrix(masks),
      position_ids: matrix(positions),
    };
  });
}

describe.each(Object.entries(decoders))('%s', (_name, { bytes, pasts, cacheShape }) => {
  test('has its caches in place', async () => {
    const findings = await findFusions(await readOnnx(bytes));
    const reasons = findings.filter(({ pattern }) => pattern === 'cache in place').map(({ reason }) => reason);
    expect(reasons).toEqual(Array(2 * LAYERS).fill(undefined));
  });

  describe.each(backends)('on %s', (backend) => {
    test.each([
      ['one sequence', [4], [4, 1, 1, 3, 1]],
      ['prompts of different lengths', [2, 4], [4, 1, 1, 1]],
    ])('agrees with ONNX Runtime over %s', async (_form, promptLengths, counts) => {
      const model = await loadOn(backend, bytes);
      const stream = model.stream();
      let caches = Object.fromEntries(pasts.map((name) => [name, floats(cacheShape(promptLengths.length, 0))]));
      for (const inputs of runsFor(promptLengths, counts)) {
        const [expected] = await runOnnxRuntime(bytes, { ...inputs, ...caches });
        expectClose((await stream.run(inputs)).logits, expected.logits, near(1e-4), 'logits of the stream');
        const actual = await model.run({ ...inputs, ...caches });
        for (const name of Object.keys(expected)) expectClose(actual[name], expected[name], near(1e-4), name);
        caches = Object.fromEntries(pasts.map((name) => [name, expected[name.replace('past_key_values', 'present')]]));
      }
      await model.dispose();
    });

    test('plans nothing for a further token, and gives a second run from a kept cache its own', async () => {
      const target = await createBackend(await readOnnx(bytes), { backend, threads: 1 });
      const compile = vi.spyOn(target, 'compile');
      await using model = await createModel(await readOnnx(bytes), target);
      const keep = pasts.map((name) => name.replace('past_key_values', 'present'));
      const after = (outputs) => Object.fromEntries(pasts.map((name, index) => [name, outputs[keep[index]]]));
      const [prompt, ...tokens] = runsFor([3], [3, 1, 1]);
      const empty = Object.fromEntries(pasts.map((name) => [name, floats(cacheShape(1, 0))]));
      const start = await model.run({ ...prompt, ...empty }, { keep });
      const first = await model.run({ ...tokens[0], ...after(start) }, { keep });
      compile.mockClear();
      const second = await model.run({ ...tokens[1], ...after(first) }, { keep });
      expect(compile).not.toHaveBeenCalled();
      const before = await second[keep[0]].read();
      const other = { ...tokens[0], input_ids: tensor('int64', [1, 1], [WORDS - 1]) };
      const branch = await model.run({ ...other, ...after(start) }, { keep });
      const [plain] = await runOnnxRuntime(bytes, { ...prompt, ...empty });
      const [expected] = await runOnnxRuntime(bytes, { ...other, ...after(plain) });
      for (const name of keep) expectClose(await branch[name].read(), expected[name], near(1e-4), name);
      expect(await second[keep[0]].read()).toEqual(before);
    });
  });
});
