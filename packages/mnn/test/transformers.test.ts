import { backends } from '@tensel/testing/backends';
import { expectClose, near } from '@tensel/testing/compare';
import { load } from '@tensel/testing/engine';
import { describe, expect, test } from 'vitest';
import { type Net, netOf } from './cases/case.ts';
import { attending, floatMask, transformerCases } from './cases/transformers.ts';
import { failure, run } from './helpers.ts';

describe.each(backends)('on %s', (backend) => {
  test.each(Object.entries(transformerCases))('%s', async (_name, build) => {
    const [actual, expected] = [Object.values(await run(build, { backend })), build(netOf(() => undefined))];
    expect(actual).toHaveLength(expected.length);
    for (const [index, output] of expected.entries()) expectClose(actual[index], output, near(1e-4), `output ${index}`);
  });

  test('Attention keeps nothing between runs, and says so', async () => {
    const net = netOf(() => undefined);
    const [expected] = attending({}, floatMask)(net);
    const model = await load(net.file(), { backend, threads: 1 });
    for (const label of ['first run', 'second run'])
      expectClose(Object.values(await model.run(net.inputs))[0], expected, near(1e-4), label);
    expect(model.notes).toMatchObject([{ code: 'no-cache', message: expect.stringContaining('whole sequence') }]);
    await model.dispose();
  });

  test('a mask that counts on earlier keys fails the run', () =>
    expect(
      run(
        attending({}, (net) => [net.x([1, 1, 3, 7])]),
        { backend },
      ),
    ).rejects.toMatchObject(failure('invalid-input', /a mask for 7 keys does not fit 3 keys/)));
});

const operands = (net: Net, count) => Array.from({ length: count }, () => net.x([1, 2, 2, 2]));

test.each([
  [/Attention with sinks/, (net) => net.op('Attention', operands(net, 5), { AttentionParam: {} })],
  [
    /Attention with another layer's cache/,
    (net) => net.op('Attention', operands(net, 3), { AttentionParam: { kvSharedLayerIndex: 0 } }),
  ],
  [/no output for the sum/, (net) => net.op('LayerNorm', operands(net, 2), { LayerNorm: { axis: [-1] } })],
])('%s is refused', (message, build) => expect(run(build)).rejects.toMatchObject(failure('unsupported', message)));
