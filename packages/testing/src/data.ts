import { existsSync } from 'node:fs';
import { join } from 'node:path';

const root = process.env.TENSEL_TEST_DATA;

/** Whether the external test data (zoo, conformance cases, pictures, vectors) is at hand. */
export const hasTestData: boolean = root !== undefined && existsSync(root);

if (!hasTestData) {
  const message = 'TENSEL_TEST_DATA does not name the folder of external test data';
  if (process.env.CI === 'true') throw new Error(message);
  console.warn(`${message}: the tests that need it are left out.`);
}

/** The path of a file in the external test data. Guard its use with `hasTestData`. */
export function testDataPath(...parts: string[]): string {
  if (root === undefined) throw new Error('TENSEL_TEST_DATA is not set');
  return join(root, ...parts);
}
