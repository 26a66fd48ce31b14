// The choice of language. The test stands in for the hub, with the same networks as MNN files.
import { createHash } from 'node:crypto';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasTestData } from '@tensel/testing/data';
import { writeLatinModels } from '@tensel/testing/latin-models';
import { expect, it, onTestFinished } from 'vitest';
import { pathOf } from '../../../packages/vision/src/hub.ts';
import { LATIN_FILES } from '../../../packages/vision/src/text/languages.ts';
import { drop, press, SITE, svgOf, turnTo, visit } from './visitor.ts';

async function standInFiles() {
  const folder = await mkdtemp(join(tmpdir(), 'tensel-hub-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeLatinModels(folder);
  const read = async (pin) => ({ pin, body: await readFile(join(folder, pathOf(pin))) });
  return Promise.all(Object.values(LATIN_FILES).map(read));
}

it.skipIf(!hasTestData)('reads accents and currency signs once their models have come from the hub', async () => {
  const files = await standInFiles();
  // The site's scripts are served with the stand-ins' checksums.
  const middleware = async (request, response, next) => {
    if (!request.url.endsWith('.js')) return next();
    let script = await readFile(join(SITE, request.url.replace('/site/', '')), 'utf8');
    for (const { pin, body } of files)
      script = script.replace(pin.sha256, createHash('sha256').update(body).digest('hex'));
    response.writeHead(200, { 'content-type': 'text/javascript' }).end(script);
  };
  let isReachable = false;
  const answer = (route) => {
    const isAskedFor = ({ pin }) =>
      route.request().url().endsWith(`${pin.repository}/resolve/${pin.revision}/${pin.name}`);
    const headers = { 'access-control-allow-origin': '*' };
    return isReachable ? route.fulfill({ body: files.find(isAskedFor).body, headers }) : route.abort();
  };
  const { page } = await visit({ isolated: false, middleware, standIn: { origin: 'https://huggingface.co', answer } });
  const text = '<text x="15" y="42" font-family="sans-serif" font-size="28">Größe £40 or €47</text>';
  await drop(page, svgOf('width="300" height="64"', text));

  // The language is chosen first, which spares the test the other models.
  await page.locator('#language').selectOption('latin', { force: true });
  expect(await turnTo(page, 'Read text')).toMatch(/^“inference.\w+” did not download from huggingface.co: check/);
  isReachable = true;
  expect(await press(page, 'Run again')).toMatch(/^Read 1 line/);
  expect(await page.textContent('#lines')).toBe('Größe £40 or €47');
  expect(await page.getByText('Hugging Face').isVisible()).toBe(true);
});
