// MNN's fused operators for language and diffusion models, against their definitions in plain loops.
import type { Net } from './case.ts';

const range = (length) => [...Array(length).keys()];
const total = (values) => values.reduce((a, b) => a + b, 0);
const chunks = (values, size) => range(values.length / size).map((at) => values.slice(at * size, (at + 1) * size));
const valuesIn = (net: Net, name) => [...net.inputs[name].data] as number[];
const result = (shape, values) => ({ dtype: 'float32', shape, data: Float32Array.from(values.flat(4)) });

/** As nested lists. */
const shaped = (values, shape) => shape.slice(1).reduceRight(chunks, values);

/** Operands are `[batch][token][head][feature]`, and so is the result. */
function attention(queries, keys, values, bias = (_query, _key) => 0, scale = queries[0][0][0].length ** -0.5) {
  return queries.map((sequence, item) =>
    sequence.map((heads, place) =>
      heads.map((query, head) => {
        const shared = Math.floor((head * keys[0][0].length) / heads.length);
        const weights = keys[item].map((key, at) =>
          Math.exp(scale * total(query.map((q, feature) => q * key[shared][feature])) + bias(place, at)),
        );
        const mixed = (feature) => total(weights.map((weight, at) => weight * values[item][at][shared][feature]));
        return range(query.length).map((feature) => mixed(feature) / total(weights));
      }),
    ),
  );
}

function normalized(row, epsilon, isRms = false) {
  const mean = isRms ? 0 : total(row) / row.length;
  const variance = total(row.map((x) => (x - mean) ** 2)) / row.length;
  return row.map((x) => (x - mean) / Math.sqrt(variance + epsilon));
}

/** By the series of the normal distribution. */
function gelu(x) {
  let [term, sum] = [x, x];
  for (let odd = 3; odd < 200; odd += 2) {
    term *= (x * x) / odd;
    sum += term;
  }
  return x * (0.5 + (sum * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI));
}

const causal = (query, key) => (key > query ? -Infinity : 0);

/** Four heads of queries and two of keys. `maskOf` gives the mask's name and what it adds to a score. */
export const attending =
  (AttentionParam, maskOf, { batch = 1, keys = 3, packsValues = false } = {}) =>
  (net: Net) => {
    const [queryShape, keyShape] = [
      [batch, 3, 4, 5],
      [batch, keys, 2, 5],
    ];
    const names = [net.x(queryShape), net.x(keyShape), packsValues ? net.packed(keys, 10, 1, 1) : net.x(keyShape)];
    const [mask, bias] = maskOf(net);
    net.op('Attention', mask ? [...names, mask] : names, { AttentionParam });
    const [q, k, v] = names.map((name, at) => shaped(valuesIn(net, name), at === 0 ? queryShape : keyShape));
    const shape = AttentionParam.outputC4 ? [3, 20, 1, 1] : [batch, 3, 20];
    return [result(shape, attention(q, k, v, bias, AttentionParam.attnScale))];
  };

export function floatMask(net: Net) {
  const name = net.x([1, 1, 3, 3]);
  return [name, (query, key) => valuesIn(net, name)[3 * query + key]];
}

/** One of the vectors that each head has in a row. */
const partOf = (packed, index) => packed.map((tokens) => tokens.map((heads) => heads.map((parts) => parts[index])));

const grouping =
  ({ hasAddend = false, bSwish = 0, isExternal = false }) =>
  (net: Net) => {
    const names = [net.x([2, 6, 2, 2]), ...(hasAddend ? [net.x([2, 6])] : [])];
    const [gamma, beta] = [net.values(6), net.values(6)];
    const weights = isExternal ? { external: net.external(gamma, beta) } : { gamma, beta };
    net.op('GroupNorm', names, { GroupNorm: { epsilon: 0.01, group: 3, bSwish, ...weights } });
    const sums = valuesIn(net, names[0]).map((x, at) => x + (hasAddend ? valuesIn(net, names[1])[at >> 2] : 0));
    const normed = chunks(sums, 8).flatMap((group) => normalized(group, 0.01));
    const scaled = normed.map((x, at) => x * gamma[(at >> 2) % 6] + beta[(at >> 2) % 6]);
    return [result([2, 6, 2, 2], bSwish ? scaled.map((x) => x / (1 + Math.exp(-x))) : scaled)];
  };

const gating = (hasBias) => (net: Net) => {
  const [x, bias] = [net.x([2, 3, 8]), hasBias ? net.values(8) : new Float32Array(8)];
  net.op('SplitGeLU', hasBias ? [x, net.floats(bias)] : [x]);
  const gated = (row) => range(4).map((at) => (row[at] + bias[at]) * gelu(row[at + 4] + bias[at + 4]));
  return [result([2, 3, 4], chunks(valuesIn(net, x), 8).map(gated))];
};

const rotating =
  (ropeCutHeadDim, normsOf = (_net: Net) => []) =>
  (net: Net) => {
    const half = (ropeCutHeadDim || 6) / 2;
    const table = () => net.x([1, 3, 1, 2 * half]);
    const names = [net.packed(3, 24, 1, 1), net.packed(3, 12, 1, 1), table(), table()];
    const norms = normsOf(net);
    const RoPEParam = { ropeCutHeadDim, numHead: 4, kvNumHead: 2, headDim: 6, qNorm: norms[0], kNorm: norms[1] };
    net.opAll('RoPE', names, { RoPEParam }, { outputs: 2 });
    const [cos, sin] = names.slice(2).map((name) => chunks(valuesIn(net, name), 2 * half));
    return [4, 2].map((heads, index) => {
      const norm = norms[index];
      const rotate = (given, token) => {
        const x = norm
          ? normalized(given, norm.epsilon, norm.useRMSNorm).map((y, at) => y * norm.gamma[at] + (norm.beta?.[at] ?? 0))
          : given;
        const partner = (at) => (at < half ? -x[at + half] : x[at - half]);
        return x.map((y, at) => (at < 2 * half ? y * cos[token][at] + partner(at) * sin[token][at] : y));
      };
      const tokens = shaped(valuesIn(net, names[index]), [3, heads, 6]);
      const rotated = tokens.map((vectors, token) => vectors.map((vector) => rotate(vector, token)));
      return result([1, 3, heads, 6], rotated);
    });
  };

const addingAndNormalizing = (useRMSNorm) => (net: Net) => {
  const names = [net.packed(3, 6, 1, 1), net.packed(3, 6, 1, 1)];
  const [gamma, beta] = [net.values(6), net.values(6)];
  const LayerNorm = { axis: [-1], epsilon: 0.01, gamma, beta, useRMSNorm };
  net.opAll('LayerNorm', names, { LayerNorm }, { outputs: 2, defaultLayout: 'NC4HW4' });
  const sums = valuesIn(net, names[0]).map((x, at) => x + valuesIn(net, names[1])[at]);
  const rows = chunks(sums, 6).map((row) => normalized(row, 0.01, useRMSNorm).map((x, at) => x * gamma[at] + beta[at]));
  return [sums, rows].map((values) => result([3, 6, 1, 1], values));
};

/** Each builds a net, and gives the outputs that it should have. */
export const transformerCases = {
  'Attention of a decoder without a mask': attending({}, () => [undefined, causal]),
  'Attention with a scalar for a mask': attending({}, (net) => [net.given([], Float32Array.of(0)), causal]),
  'Attention with a constant scalar for a mask': attending({}, (net) => [net.floats([0], []), causal]),
  'Attention with a mask to add': attending({}, floatMask),
  'Attention with a mask of integers': attending({ kvCache: false }, (net) => [
    net.ints([1, 0, 1, 1, 0, 1, 1, 0, 1], [1, 1, 3, 3]),
    (_query, key) => (key === 1 ? -Infinity : 0),
  ]),
  'Attention of an encoder, across two sequences': attending({ kvCache: false }, () => [], { batch: 2, keys: 5 }),
  'Attention with a scale': attending({ attnScale: 0.25 }, floatMask),
  'Attention between convolutions': attending({ outputC4: true }, floatMask, { packsValues: true }),
  FmhaV2(net: Net) {
    const x = net.packed(2, 3, 24);
    net.op('FmhaV2', [x], { FmhaV2Param: { heads: 2 } });
    const packed = shaped(valuesIn(net, x), [2, 3, 2, 3, 4]);
    return [result([2, 3, 8], attention(partOf(packed, 0), partOf(packed, 1), partOf(packed, 2)))];
  },
  Fmhca(net: Net) {
    const [query, context] = [net.x([2, 3, 8]), net.x([2, 5, 16])];
    net.op('Fmhca', [query, context], { FmhcaParam: { heads: 2 } });
    const packed = shaped(valuesIn(net, context), [2, 5, 2, 2, 4]);
    const queries = shaped(valuesIn(net, query), [2, 3, 2, 4]);
    return [result([2, 3, 8], attention(queries, partOf(packed, 0), partOf(packed, 1)))];
  },
  GroupNorm: grouping({}),
  'GroupNorm with an addend and a swish': grouping({ hasAddend: true, bSwish: 1 }),
  'GroupNorm with external weights': grouping({ isExternal: true }),
  SplitGeLU: gating(false),
  'SplitGeLU with a bias': gating(true),
  RoPE: rotating(0),
  'RoPE of a part of each head, after norms': rotating(4, (net) => [
    { epsilon: 0.01, gamma: net.values(6), useRMSNorm: true },
    { epsilon: 0.1, gamma: net.values(6), beta: net.values(6) },
  ]),
  'LayerNorm with a residual': addingAndNormalizing(false),
  'an RMS norm with a residual': addingAndNormalizing(true),
};
