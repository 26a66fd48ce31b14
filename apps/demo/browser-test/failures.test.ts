// What the visitor sees when something goes wrong, and how they get on.
import { expect, it } from 'vitest';
import { drop, enter, fileOf, meansModel, pictureFile, plainPicture, press, turnTo, visit } from './visitor.ts';

const BAD_PICTURE = fileOf('notes.png', 'no picture', 'image/png');

/** The ids of the results on show that are labelled as old. */
const markedOld = (page) =>
  page
    .locator('.card:visible, .stage:visible')
    .evaluateAll((all) =>
      all.filter((each) => getComputedStyle(each, '::before').content.includes('earlier run')).map(({ id }) => id),
    );

it('marks old results beside an error, which is in view on a phone', async () => {
  const { page } = await visit({ viewport: { width: 360, height: 560 } });
  await drop(page, meansModel(), await plainPicture('red.png', '#f00'));
  expect(await markedOld(page)).toEqual([]);
  await page.getByLabel('Scale', { exact: true }).evaluate((field) => field.scrollIntoView({ block: 'center' }));
  expect(await enter(page.getByLabel('Scale', { exact: true }), 'large')).toMatch(/^The scale takes numbers/);
  expect(await markedOld(page)).toEqual(['model-times', 'outputs-card', 'profile-card']);
  const { y, height } = await page.getByRole('alert').boundingBox();
  expect([await page.evaluate(() => scrollY > 300), y >= 0, y + height < 560]).toEqual([true, true, true]);

  for (const [name, results] of [
    ['Upscale', ['compare', 'upscale-card', 'upscale-times']],
    ['Sampler', ['sampler-stage', 'sampler-card']],
  ]) {
    await turnTo(page, name);
    expect(await markedOld(page)).toEqual([]);
    await drop(page, BAD_PICTURE);
    expect(await markedOld(page)).toEqual(results);
  }
});

it('gets over a bad download that the browser has cached, and a script that did not come', async () => {
  let broken = /\.mnn$/;
  const middleware = (request, response, next) => {
    if (!broken?.test(request.url)) return next();
    response.writeHead(200, {
      'content-type': 'text/html',
      'cache-control': request.url.endsWith('.js') ? 'no-store' : 'max-age=9999',
    });
    response.end('<!doctype html>Sign in to use this network');
  };
  const { page } = await visit({ middleware });
  await drop(page, await plainPicture('red.png', '#f00'));
  expect(await press(page, 'Try the upscaler')).toMatch(/^“upscaler.mnn” cannot be opened: .*HTML/);
  broken = /jobs-.*\.js$/;
  expect(await press(page, 'Run again')).toMatch(/^Ran on/);

  expect(await turnTo(page, 'Upscale')).toMatch(/^A part of the demo did not download/);
  broken = /\.mnn$/;
  expect(await press(page, 'Run again')).toMatch(/HTML/);
  broken = /\.txt$/;
  expect(await press(page, 'Run again')).toMatch(/^Upscaled/);

  await drop(page, pictureFile('gate.png'));
  expect(await turnTo(page, 'Read text')).toMatch(/dictionary/);
  broken = undefined;
  expect(await press(page, 'Run again')).toMatch(/^Read 1 line/);
  await drop(page, BAD_PICTURE);
  expect(await markedOld(page)).toEqual(['text-stage', 'text-card', 'text-times']);
});

it('opens the camera once on a double click', async () => {
  const { page } = await visit({ permissions: ['camera'] });
  await drop(page, meansModel());
  await page.getByRole('button', { name: 'Camera' }).evaluate((button) => [button.click(), button.click()]);
  await page.getByRole('dialog').waitFor();
  expect(await page.textContent('#error')).toBe('');
  expect(await press(page, 'Take the picture')).toMatch(/^Ran on “photo.png”/);
});
