// A 4-bit decoder with external data, in floats and in halves, held to the floats' first run on all of its tokens.
import { findFusions } from '@tensel/graph/internal';
import { readOnnx } from '@tensel/onnx';
import { widen } from '@tensel/ops/internal';
import { backends } from '@tensel/testing/backends';
import { expectClose } from '@tensel/testing/compare';
import { loadOn } from '@tensel/testing/onnx-cases';
import { quantizedDecoder } from '@tensel/testing/seeded-decoder';
import { describe, expect, test } from 'vitest';

const SIZES = { layers: 2, width: 64, innerWidth: 96, heads: 4, keyHeads: 2, words: 50 };
const IDS = [7, 0, 49, 13, 21, 21, 4];
const RUNS = [
  [0, 4],
  [4, 5],
  [5, 6],
  [6, 7],
];

const row = (values) => ({ shape: [1, values.length], data: BigInt64Array.from(values, BigInt) });

async function logitsOf(backend, { bytes, data }, runs) {
  await using model = await loadOn(backend, bytes, { externalData: data });
  await using stream = model.stream();
  const logits = [];
  for (const [from, to] of runs) {
    const outputs = await stream.run({ input_ids: row(IDS.slice(from, to)), attention_mask: row(Array(to).fill(1)) });
    logits.push(...widen(outputs.logits).data);
  }
  return logits;
}

describe.each([
  ['float32', 'float32', 1e-5],
  ['float16', 'float16', 1e-2],
  ['float16', 'float32', 1e-2],
])('in %s with a cache of %s', (dtype, cacheType, ofLargest) => {
  const decoder = quantizedDecoder(SIZES, dtype, cacheType);

  test('its cache stays in place', async () => {
    const findings = await findFusions(await readOnnx(decoder.bytes, { readExternal: async () => decoder.data }));
    expect(findings.filter(({ pattern, reason }) => pattern === 'cache in place' && !reason)).toHaveLength(4);
  });

  test.each(backends)('it generates on %s', async (backend) => {
    const expected = await logitsOf('reference', quantizedDecoder(SIZES), [[0, IDS.length]]);
    expectClose(await logitsOf(backend, decoder, RUNS), expected, { ofLargest });
  });
});
