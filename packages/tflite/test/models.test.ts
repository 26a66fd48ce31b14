import { backends } from '@tensel/testing/backends';
import { hasTestData } from '@tensel/testing/data';
import { readZooCase, zooCaseNames } from '@tensel/testing/zoo';
import { expectZooCase } from '@tensel/testing/zoo-check';
import { describe, test } from 'vitest';

// The reference backend takes seconds over each of the others.
const SMALL = ['face-short-range', 'micro-speech-int8'];

describe.runIf(hasTestData).each(backends)("other people's models on %s", (backend) => {
  const names = hasTestData ? zooCaseNames('tflite') : [];
  test.each(names.filter((name) => backend !== 'reference' || SMALL.includes(name)))('%s', (name) =>
    expectZooCase(readZooCase(name, 'tflite'), backend),
  );
});
