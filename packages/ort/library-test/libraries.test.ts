import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromiumFlags, chromiumOnPath } from '@tensel/testing/chromium';
import { expectClose } from '@tensel/testing/compare';
import { testDataPath } from '@tensel/testing/data';
import { writeHubModels } from '@tensel/testing/hub-models';
import { chromium } from 'playwright-core';
import { build, preview } from 'vite';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { copyOntoPeer, installOnTensel, resultOf } from './project.ts';

const scratch = await mkdtemp(join(tmpdir(), 'tensel-libraries-'));
const [project, peer, site] = ['project', 'peer', 'site'].map((name) => join(scratch, name));
const hub = join(site, 'hub');
const onPeer = {};

/** Shares of the L2 norm. Where activations are rounded to 8 bits, one flipped level spreads. */
const [FLOATS, ROUNDED] = [2e-4, 0.03];

function expectNear(actual, expected, share) {
  const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  expect(actual).toHaveLength(expected.length);
  expect(norm(actual.map((value, index) => value - expected[index])) / norm(expected)).toBeLessThan(share);
}

function expectGenerated({ tokens, scores }, expected, share) {
  expect(tokens).toEqual(expected.tokens);
  expectNear(scores, expected.scores, share);
}

const onBoth = (...program) => Promise.all([project, peer].map((folder) => resultOf(folder, ...program)));

beforeAll(async () => {
  await Promise.all([installOnTensel(project), writeHubModels(hub, scratch)]);
  await copyOntoPeer(project, peer);
  await Promise.all(
    [3, 4].map(async (version) => (onPeer[version] = await resultOf(peer, 'transformers.js', version, hub))),
  );
});

afterAll(() => rm(scratch, { recursive: true }));

test('the overrides leave no ONNX Runtime in the project', async () => {
  const { packages } = JSON.parse(await readFile(join(project, 'package-lock.json'), 'utf8'));
  const runtimes = Object.entries(packages).filter(([path]) => /onnxruntime-(node|web)$/.test(path));
  expect(runtimes.map(([path, { name }]) => [path, name])).toEqual([
    ['node_modules/onnxruntime-node', '@tensel/ort'],
    ['node_modules/onnxruntime-web', '@tensel/ort'],
  ]);
});

test.each([3, 4])('transformers.js %i embeds, generates, resizes and picks as on ONNX Runtime', async (version) => {
  const [ours, theirs] = [await resultOf(project, 'transformers.js', version, hub), onPeer[version]];
  expectNear(ours.embeddings, theirs.embeddings, ROUNDED);
  expectGenerated(ours.plain, theirs.plain, FLOATS);
  expectGenerated(ours.fused, theirs.fused, ROUNDED);
  expectClose(ours.operators, theirs.operators, { absolute: 1e-5 });
});

test('a voice detector that uses `require` hears the same', async () => {
  const [ours, theirs] = await onBoth('voice.cjs');
  expect(Math.max(...theirs) - Math.min(...theirs)).toBeGreaterThan(0.2);
  expectClose(ours, theirs, { absolute: 1e-4 });
});

test('a text reader reads the same', async () => {
  const [ours, theirs] = await onBoth('text.js', testDataPath('pictures', 'receipt.png'));
  expect(theirs.length).toBeGreaterThan(5);
  expect(ours.map(({ text }) => text)).toEqual(theirs.map(({ text }) => text));
  // A pixel at the detector's threshold may fall either way.
  const cornersOf = (lines) => lines.flatMap(({ box }) => box.flat());
  expectClose(cornersOf(ours), cornersOf(theirs), { absolute: 2 });
});

describe('in Chromium, built by Vite', () => {
  let [browser, server, page] = [];
  const strangers = [];

  beforeAll(async () => {
    const config = {
      configFile: false,
      root: project,
      logLevel: 'error',
      appType: 'mpa',
      build: { outDir: site, emptyOutDir: false },
    };
    await build(config);
    server = await preview({ ...config, preview: { host: '127.0.0.1', port: 0 } });
    const [url] = server.resolvedUrls.local;
    browser = await chromium.launch({ executablePath: chromiumOnPath(), args: chromiumFlags });
    page = await browser.newPage();
    await page.route(
      ({ href }) => !href.startsWith(url),
      (route) => strangers.push(route.request().url()) && route.abort(),
    );
    await page.goto(url);
  });

  afterAll(() => Promise.all([browser?.close(), server?.close()]));

  const runJob = (...args) => page.evaluate((given) => globalThis.runJob(...given), args);

  test.each([
    [3, 'wasm'],
    [3, 'webgpu'],
    [4, 'wasm'],
    [4, 'webgpu'],
  ])('transformers.js %i embeds on %s, and fetches no runtime', async (version, device) => {
    expectNear(await runJob(version, 'embed', { device }), onPeer[version].embeddings, ROUNDED);
    expect(strangers).toEqual([]);
  });

  // On a GPU in software a token takes minutes. `test/caches.test.ts` has a small decoder for that.
  test('transformers.js 4 generates on wasm', async () => {
    expectGenerated(await runJob(4, 'generate', 'smollm-genai-q4', { device: 'wasm' }), onPeer[4].fused, ROUNDED);
  });
});
