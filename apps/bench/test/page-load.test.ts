import { mobileNetV2, transformerEncoder } from '@tensel/testing/seeded-models';
import { expect, test } from 'vitest';
import { chunksLoadedFor, downloadOf, PAGE_BUDGET } from '../src/page-load.ts';

test.each([mobileNetV2, transformerEncoder].map((write) => [write.name, write]))(
  'a page that runs %s on cpu stays within the budget',
  (_, write) => {
    const chunks = chunksLoadedFor(write());
    expect(downloadOf(chunks).gzipped).toBeLessThanOrEqual(PAGE_BUDGET);

    // The count takes in what is imported on demand, and only that which the model needs.
    const has = (text) => chunks.some((chunk) => chunk.text.includes(text));
    expect(['as readOnnx', 'as createCpuBackend', 'as readMnn', '@workgroup_size'].filter(has)).toEqual([
      'as readOnnx',
      'as createCpuBackend',
    ]);
    expect(
      [
        'as rareOperators',
        'as rareConversions',
        'as microsoftConversions',
        'as keepBytes',
        'as ClassicalConverter',
      ].filter(has),
    ).toEqual([]);
  },
);
