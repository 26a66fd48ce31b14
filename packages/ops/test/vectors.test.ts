import { expectClose, expectSame } from '@tensel/testing/compare';
import { hasTestData } from '@tensel/testing/data';
import { runGraph } from '@tensel/testing/run-graph';
import { fromHex, readVectors } from '@tensel/testing/vectors';
import { describe, expect, test } from 'vitest';
import { binary, binaryImage, elementwise, packImage, prelu, preluImage, unpackImage } from '../src/index.ts';
import { binaryRow } from '../src/internal.ts';
import { valuesOf } from './tensors.ts';

const tensorOf = ({ shape, data }, dtype) => ({ dtype, shape, data: fromHex(data, dtype) });
const pack = (tensor) => packImage(tensor, { layout: 'nhwc' });

/** MNN's CPU operators decide floats, and exact arithmetic decides integers. */
function expectedOf({ op, dtype, outType, a, b, out, cpu, exact }) {
  if (dtype === 'int32' && exact === null) {
    // The vectors leave a zero divisor undefined. Division gives 0 and the modulo gives the dividend.
    const [dividends, divisors] = [fromHex(a.data, dtype), fromHex(b.data, dtype)];
    const byZero = (i) => (op === 'FLOORMOD' ? dividends[i] : 0);
    return fromHex(out.data, dtype).map((value, i) => (divisors[i] === 0 ? byZero(i) : value));
  }
  return fromHex((dtype === 'int32' ? exact : cpu) ?? out.data, outType);
}

function inGraph(backend) {
  return {
    elementwise: async (name, a, b) => (await runGraph(backend, [a, b], (graph, refs) => [graph.apply(name, refs)]))[0],
    prelu: (x, slope) => inGraph(backend).elementwise('prelu', x, slope),
    async binary(op, a, b, { relu }) {
      const [result] = await runGraph(backend, [a, b], (graph, refs) => {
        const value = graph.apply(binaryRow(op, a.dtype), refs);
        if (value.dtype === 'bool') return [graph.apply('cast', [value], { to: 'int32' })];
        return [relu ? graph.apply('positivePart', [value]) : value];
      });
      return result;
    },
  };
}

const onTensors = { tensors: { binary, prelu, elementwise }, reference: inGraph('reference'), cpu: inGraph('cpu') };
const ways = {
  ...onTensors,
  images: {
    binary: (op, a, b, options) => unpackImage(binaryImage(op, pack(a), pack(b), options)),
    prelu: (x, slope) => unpackImage(preluImage(pack(x), pack(slope))),
  },
};

describe.runIf(hasTestData)('reference vectors', () => {
  test.each(Object.keys(ways))('binary operations on %s', async (way) => {
    const vectors = readVectors('binary');
    expect(vectors.binary).toHaveLength(vectors.counts.binary);
    for (const item of vectors.binary) {
      const { op, kind, dtype, relu, ulp } = item;
      const label = `${op} ${dtype} ${kind}${relu ? ' with ReLU' : ''}`;
      const result = await ways[way].binary(op, tensorOf(item.a, dtype), tensorOf(item.b, dtype), { relu });
      expect([result.dtype, result.shape], label).toEqual([item.outType, item.out.shape]);
      const tolerance = relu || ulp > 0 ? { ulps: ulp } : undefined;
      expectClose(result.data, expectedOf(item), tolerance, label);
    }
  });

  test.each(Object.keys(ways))('prelu on %s', async (way) => {
    const vectors = readVectors('binary');
    expect(vectors.prelu).toHaveLength(vectors.counts.prelu);
    for (const { x, slope, out } of vectors.prelu) {
      const result = await ways[way].prelu(tensorOf(x, 'float32'), tensorOf(slope, 'float32'));
      expect(result.shape).toEqual(out.shape);
      expectSame(result.data, fromHex(out.data, 'float32'));
    }
  });

  describe.each(Object.keys(onTensors))('on %s', (way) => {
    const run = onTensors[way].elementwise;

    test.each(Object.entries({ half: 'float16', float: 'float32', double: 'float64' }))(
      'remquo in %s',
      async (name, dtype) => {
        const cases = Object.values(readVectors('remquo')[name]).flat();
        const column = (index) =>
          tensorOf({ shape: [cases.length], data: cases.map((row) => row[index]).join('') }, dtype);
        const remainders = await run('remainder', column(0), column(1));
        expectSame(valuesOf(remainders), valuesOf(column(2)));
        const quotients = await run('remquoQuotient', column(0), column(1));
        expect(quotients.data).toEqual(Int32Array.from(cases, (row) => row[3]));
      },
    );

    test('comparisons', async () => {
      const { relational } = readVectors('binary');
      const [a, b] = [relational.a, relational.b].map((data) =>
        tensorOf({ shape: [data.length / 8], data }, 'float32'),
      );
      const rows = { eq: 'equal', neq: 'notEqual', gt: 'greater', gte: 'greaterEqual', lt: 'less', lte: 'lessEqual' };
      for (const [key, name] of Object.entries(rows)) {
        expect([...(await run(name, a, b)).data], name).toEqual(relational[key].scalar);
      }
    });
  });
});
