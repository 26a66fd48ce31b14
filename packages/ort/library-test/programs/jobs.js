// What people do with transformers.js, in Node and in a page.
// Without this, ONNX Runtime's 8-bit products saturate on a processor that lacks VNNI.
const PRECISE = { extra: { session: { x64quantprecision: '1' } } };
const TEXTS = ['the quick brown fox', 'jumps'];

export async function embed({ pipeline }, options) {
  const extract = await pipeline('feature-extraction', 'minilm-q8', {
    dtype: 'q8',
    session_options: PRECISE,
    ...options,
  });
  const { data } = await extract(TEXTS, { pooling: 'mean', normalize: true });
  await extract.dispose();
  return Array.from(data);
}

/** Gives the scores for the last of a few tokens. The tokens are fixed, since a near tie could part two right runtimes. */
export async function generate({ AutoModelForCausalLM, Tensor }, name, options) {
  const model = await AutoModelForCausalLM.from_pretrained(name, { dtype: 'q4', ...options });
  const row = (values) => new Tensor('int64', values.map(BigInt), [1, values.length]);
  let scores;
  const steer = ([ids], logits) => {
    scores = Array.from(logits.data);
    logits.data[100 * ids.length] = 1e9;
    return logits;
  };
  const inputs = { input_ids: row([5, 900, 31, 7]), attention_mask: row([1, 1, 1, 1]) };
  const tokens = await model.generate({ ...inputs, max_new_tokens: 5, do_sample: false, logits_processor: [steer] });
  await model.dispose();
  return { tokens: Array.from(tokens.data, Number), scores };
}

/** These run small models that the library carries in its own code. */
export async function resizeAndPick({ interpolate_4d, Tensor, topk }) {
  const x = new Tensor(
    'float32',
    Array.from({ length: 60 }, (_, index) => Math.sin(index)),
    [1, 2, 5, 6],
  );
  const results = await topk(x, 3);
  for (const mode of ['nearest', 'bilinear', 'bicubic']) results.push(await interpolate_4d(x, { size: [8, 4], mode }));
  return results.flatMap(({ data }) => Array.from(data, Number));
}
