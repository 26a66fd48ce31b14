import { backends } from '@tensel/testing/backends';
import { hasTestData, testDataPath } from '@tensel/testing/data';

import { describe, expect, it } from 'vitest';
import { load } from '../../tensel/src/index.ts';
import { createTextReader } from '../../vision/src/index.ts';
import { sampleLines, samplePath } from '../../vision/test/sample.ts';
import { lineOf, textLineNetwork } from './graphs.ts';
import { expectNear } from './steps.ts';

describe.runIf(backends.includes('webgpu'))('whole jobs on webgpu', () => {
  it('reads the sample', async () => {
    await using reader = await createTextReader({ backend: 'webgpu' });
    expect((await reader.read(samplePath)).lines.map(({ text }) => text)).toEqual(sampleLines);
  });

  it('stays near float32 with halves', async () => {
    const results = [];
    for (const options of [{ backend: 'webgpu', precision: 'float16' }, { backend: 'reference' }]) {
      await using model = await load(textLineNetwork(), options);
      results.push((await model.run(lineOf(40))).y.data);
      expect(model.notes).toEqual([]);
    }
    expectNear(results[0], results[1], 5e-3);
    expect(() => expectNear(results[0], results[1], 1e-5)).toThrow();
  });

  it.runIf(hasTestData)('reads a line that is upside down as the cpu backend does', async () => {
    const results = [];
    for (const backend of ['webgpu', 'cpu']) {
      await using reader = await createTextReader({ backend });
      const { lines } = await reader.read(testDataPath('pictures', 'upside-down-line.png'));
      results.push(lines.map(({ text }) => text));
    }
    expect(results[0]).toEqual(results[1]);
    expect(results[0]).not.toEqual([]);
  });
});
