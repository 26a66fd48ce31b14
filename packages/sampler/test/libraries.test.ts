import { readFileSync } from 'node:fs';
import { expectClose } from '@tensel/testing/compare';
import { test } from 'vitest';
import { pictureToTensor } from '../src/index.ts';
import { noisePicture } from './pictures.ts';

const { cases } = JSON.parse(readFileSync(new URL('recorded.json', import.meta.url), 'utf8'));

test.each(cases)('within one grey level of $call', ({ picture, options, levels }) => {
  const { data } = pictureToTensor(noisePicture(...picture), { ...options, layout: 'nhwc' });
  expectClose(data, Buffer.from(levels, 'base64'), { absolute: 1 });
});
