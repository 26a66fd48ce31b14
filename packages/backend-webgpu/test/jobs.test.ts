import { hasTestData, testDataPath } from '@tensel/testing/data';
import { hasGpu } from '@tensel/testing/gpu';
import { describe, expect, it } from 'vitest';
import { createTextReader } from '../../vision/src/index.ts';
import { sampleLines, samplePath } from '../../vision/test/sample.ts';

describe.runIf(hasGpu && process.env.TENSEL_TEST_BACKEND === 'webgpu')('OCR on webgpu', () => {
  it.each(['float32', 'float16'])('reads the sample in %s', async (precision) => {
    await using reader = await createTextReader({ backend: 'webgpu', precision });
    expect((await reader.read(samplePath)).lines.map(({ text }) => text)).toEqual(sampleLines);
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
