import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { fileURLToPath } from 'node:url';
import { backends } from '@tensel/testing/backends';
import { chromiumFlags } from '@tensel/testing/chromium';
import { differenceOf, expectClose } from '@tensel/testing/compare';
import { conformanceTolerance, modelOf, readConformanceCases } from '@tensel/testing/conformance';
import { hasTestData } from '@tensel/testing/data';
import { findChromium } from '@tensel/testing/gpu';
import { build } from 'esbuild';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { differingCases } from '../../onnx/test/remaining-cases.ts';
import { expectNear } from './steps.ts';

const executablePath = backends.includes('webgpu') && findChromium();
/** Video frames reach WebGPU only where the rest of the browser draws with Vulkan too. */
const VIDEO_FLAGS = ['--enable-features=Vulkan', '--use-vulkan=swiftshader', '--use-angle=swiftshader'];

describe.runIf(executablePath)('in headless Chromium', () => {
  let server: Server;
  let browser: Browser;
  let page: Page;
  const probe = (name, argument) =>
    page.evaluate(([name, argument]) => globalThis.probes[name](argument), [name, argument]);

  beforeAll(async () => {
    const entryPoints = [fileURLToPath(new URL('page.ts', import.meta.url))];
    const { outputFiles } = await build({
      entryPoints,
      bundle: true,
      write: false,
      target: 'es2022',
      conditions: ['@tensel/source'],
    });
    // WebGPU needs a secure context, which loopback is.
    server = createServer((_request, response) =>
      response.setHeader('content-type', 'text/html').end('<!doctype html>'),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { VK_ICD_FILENAMES, ...env } = process.env;
    browser = await chromium.launch({ executablePath, args: [...chromiumFlags, ...VIDEO_FLAGS], env });
    page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    await page.addScriptTag({ content: outputFiles[0].text });
  });

  afterAll(async () => {
    await browser?.close();
    server?.close();
  });

  it('runs a network as the reference does', async () => expectNear(...(await probe('network')), 1e-4));

  it('auto leaves a software adapter alone', async () => {
    const notes = [{ code: 'no-gpu', message: expect.stringContaining('software') }];
    expect(await probe('automatic')).toMatchObject({ backend: 'cpu', notes: expect.arrayContaining(notes) });
  });

  it.each(['canvas', 'OffscreenCanvas', 'ImageBitmap', 'VideoFrame', 'video'])(
    'takes a %s as a picture',
    async (kind) => {
      const { actual, expected, closed } = await probe('picture', kind);
      expectClose(actual, expected, { absolute: kind === 'video' ? 3 : 0.005 });
      if (kind === 'ImageBitmap' || kind === 'VideoFrame') expect(closed).toBe('invalid-input');
    },
  );

  it.each(['VideoFrame', 'video'])('takes a %s where WebGPU itself does not', async (kind) => {
    const { actual, expected } = await probe('pictureAsInFirefox', kind);
    expectClose(actual, expected, { absolute: kind === 'video' ? 3 : 0.005 });
  });

  it.runIf(hasTestData).each(['onnx', 'mnn'])('passes the %s conformance cases', async (format) => {
    const failures = {};
    for (const each of readConformanceCases(format).filter(({ tier }) => format === 'mnn' || tier === 'core')) {
      const results = await probe('runFile', modelOf(each));
      const expected = Object.entries(modelOf({ ...each, inputs: each.outputs }).inputs);
      const failure =
        typeof results === 'string'
          ? results
          : expected
              .map(([name, tensor]) => differenceOf(results[name], tensor, conformanceTolerance(tensor.dtype)))
              .find(Boolean);
      if (failure) failures[each.name] = failure;
    }
    expect(Object.keys(failures)).toEqual(format === 'onnx' ? differingCases : []);
  });
});
