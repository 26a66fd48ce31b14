import { backends } from '@tensel/testing/backends';
import { hasTestData } from '@tensel/testing/data';
import { readZooCase, zooCaseNames } from '@tensel/testing/zoo';
import { expectZooCase } from '@tensel/testing/zoo-check';
import { describe, test } from 'vitest';

// The reference backend takes many seconds over each of the others.
const SMALL = ['ultraface-rfb-320', 'ultraface-rfb-320-onnx', 'zq-landmark-106', 'silero-vad', 'face-blendshapes'];

describe.runIf(hasTestData).each(backends)('the zoo on %s', (backend) => {
  const names = hasTestData ? zooCaseNames() : [];
  test.each(names.filter((name) => backend !== 'reference' || SMALL.includes(name)))('%s', (name) =>
    expectZooCase(readZooCase(name), backend),
  );
});
