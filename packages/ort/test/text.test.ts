import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { expect, test } from 'vitest';
import { addTextClassifier } from '../../onnx/test/classical-models.ts';
import { Tensor } from '../src/index.ts';
import { open } from './sessions.ts';

test("a classifier's labels are strings, and its maps a tensor", async () => {
  const session = await open(addTextClassifier(new OnnxWriter()).bytes());
  expect(session.outputMetadata.map(({ type }) => type)).toEqual(['string', 'float32']);
  const x = new Tensor('float32', [1, -1], [2, 1]);
  const { label, maps } = await session.run({ x });
  expect([label.type, label.dims, label.data]).toEqual(['string', [2], ['ja ✓', 'no']]);
  expect([maps.dims, [...maps.data]]).toEqual([
    [2, 2],
    [0, 1, 0.75, 0.25],
  ]);

  const given = new Tensor('string', ['', '']);
  await session.run({ x }, { label: given });
  expect(given.data).toEqual(['ja ✓', 'no']);
});
