import { readFileSync } from 'node:fs';
import { differences, within } from '@tensel/testing/vectors';
import { expect, test } from 'vitest';
import { pictureToTensor } from '../src/index.ts';
import { noisePicture } from './pictures.ts';

const { cases } = JSON.parse(readFileSync(new URL('recorded.json', import.meta.url), 'utf8'));

test.each(cases)('within one grey level of $call', ({ picture, options, levels }) => {
  const { data } = pictureToTensor(noisePicture(...picture), { ...options, layout: 'nhwc' });
  expect(differences(data, Buffer.from(levels, 'base64'), within(1))).toEqual([]);
});
