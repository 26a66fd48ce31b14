import { backends } from '@tensel/testing/backends';
import { readConformanceCases, runConformanceCase } from '@tensel/testing/conformance';
import { hasTestData } from '@tensel/testing/data';
import { beforeAll, describe, expect, test } from 'vitest';
import { differingCases, otherDifferingCases, remainingCases } from './remaining-cases.ts';

const refusals = Object.fromEntries(
  remainingCases.flatMap(({ missing, cases }) => cases.map((name) => [name, `unsupported: ${missing}`])),
);

describe.runIf(hasTestData)("ONNX's backend tests", () => {
  let cases = [];
  beforeAll(() => {
    cases = readConformanceCases('onnx');
  });

  test('no core case is among the remaining ones', () => {
    const core = cases.filter(({ tier }) => tier === 'core');
    expect(core).toHaveLength(1056);
    expect(core.filter(({ name }) => name in refusals)).toEqual([]);
  });

  test.each(backends)('on %s each case passes, or is listed', async (backend) => {
    const failures = {};
    for (const each of cases) {
      const failure = await runConformanceCase(each, backend).catch(
        ({ code, missing, message }) => `${code}: ${missing?.join() || message}`,
      );
      if (failure) failures[each.name] = failure;
    }
    const differences = [...differingCases, ...otherDifferingCases].map((name) => [
      name,
      expect.stringContaining('values differ'),
    ]);
    expect(failures).toEqual({ ...refusals, ...Object.fromEntries(differences) });
  });
});

test.runIf(hasTestData).each(backends)('the cases from bug reports and exporters all pass on %s', async (backend) => {
  const cases = readConformanceCases('reports');
  const failures = {};
  for (const each of cases) {
    const failure = await runConformanceCase(each, backend).catch(String);
    if (failure) failures[each.name] = failure;
  }
  expect(cases).toHaveLength(59);
  expect(failures).toEqual({});
});
