import { backends } from '@tensel/testing/backends';
import { readConformanceCases, runConformanceCase } from '@tensel/testing/conformance';
import { hasTestData } from '@tensel/testing/data';
import { describe, expect, test } from 'vitest';

describe.runIf(hasTestData)("ONNX's backend tests, converted to MNN", () => {
  test.each(backends)('all pass on %s', async (backend) => {
    const cases = readConformanceCases('mnn');
    const failures = [];
    for (const each of cases) failures.push([each.name, await runConformanceCase(each, backend).catch(String)]);
    expect(cases).toHaveLength(499);
    expect(failures.filter(([, failure]) => failure)).toEqual([]);
  });
});
