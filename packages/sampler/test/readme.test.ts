import { runReadmeExamples } from '@tensel/testing/readme';
import { expect, test } from 'vitest';

test('the README example gives the results it states', async () => {
  const { checked } = await runReadmeExamples(new URL('../README.md', import.meta.url));
  expect(checked).toBeGreaterThan(0);
});
