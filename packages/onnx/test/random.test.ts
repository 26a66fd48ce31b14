import { backends } from '@tensel/testing/backends';
import { loadOn, oneNode, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { describe, expect, test } from 'vitest';
import { scalar } from './helpers.ts';

const COUNT = 2000;
const rowsOf = ({ data }) => [0, 1, 2].map((row) => Array.from(data.subarray(row * COUNT, (row + 1) * COUNT), Number));
const shareOf = (values, wanted) => values.filter((value) => value === wanted).length / values.length;
const about = (share) => (share === 0 || share === 1 ? share : expect.closeTo(share, 1));

describe.each(backends)('on %s', (backend) => {
  test('Bernoulli gives 1 with the chance that it is given', async () => {
    const chances = tensor(
      'float32',
      [3, COUNT],
      [0, 0.2, 1].flatMap((chance) => Array(COUNT).fill(chance)),
    );
    const { y0 } = await runTensel(
      oneNode('Bernoulli', [chances], { dtype: 6, seed: 0.5 }, { outputs: ['int32'] }),
      backend,
    );
    expect(y0).toMatchObject({ dtype: 'int32', shape: [3, COUNT] });
    expect(rowsOf(y0).map((row) => shareOf(row, 1))).toEqual([0, 0.2, 1].map(about));
  });

  test('Multinomial draws classes by their unnormalised log chances', async () => {
    const chances = [
      [0.1, 0.6, 0.3],
      [0, 1, 0],
      [0.5, 0, 0.5],
    ];
    const logits = tensor(
      'float32',
      [3, 3],
      chances.flat().map((chance) => 200 + Math.log(chance)),
    );
    const model = oneNode('Multinomial', [logits], { sample_size: COUNT, dtype: 7, seed: 1.5 }, { outputs: ['int64'] });
    const { y0 } = await runTensel(model, backend);
    expect(y0).toMatchObject({ dtype: 'int64', shape: [3, COUNT] });
    expect(rowsOf(y0).map((row) => [0, 1, 2].map((kind) => shareOf(row, kind)))).toEqual(
      chances.map((row) => row.map(about)),
    );
  });

  test('Dropout drops only in a run that asks for training', async () => {
    const x0 = tensor('float32', [COUNT], Array(COUNT).fill(3));
    const mode = (isTraining) => tensor('bool', [], [isTraining]);
    const { bytes } = oneNode(
      'Dropout',
      [x0, scalar('float32', 0.25), mode(0)],
      { seed: 4 },
      { outputs: ['float32', 'bool'] },
    );
    await using model = await loadOn(backend, bytes);
    expect(await model.run({ x0, x2: mode(0) })).toEqual({ y0: x0, y1: tensor('bool', [COUNT], Array(COUNT).fill(1)) });
    const { y0, y1 } = await model.run({ x0, x2: mode(1) });
    expect(shareOf([...y1.data], 1)).toEqual(about(0.75));
    expect([...y0.data]).toEqual(Array.from(y1.data, (isKept) => 4 * isKept));
  });
});
