// One Chromium for a test file, and a fresh visitor for each test.
import { chromiumFlags, chromiumOnPath } from '@tensel/testing/chromium';
import { type Browser, type BrowserContextOptions, chromium, type Route } from 'playwright-core';
import { preview } from 'vite';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

interface PageOptions extends BrowserContextOptions {
  standIn?: { origin: string; answer(route: Route): Promise<void> };
}

let browser: Browser;
const moreFlags: string[] = [];

/** For a test file's Chromium. Call it before the tests. */
export function addChromiumFlag(flag: string) {
  moreFlags.push(flag);
}

beforeAll(async () => {
  const executablePath = chromiumOnPath();
  if (!executablePath) throw new Error('the browser tests need chromium on the PATH');
  // A driver that is chosen for the tests in Node would hide Chromium's own.
  const { VK_ICD_FILENAMES, ...env } = process.env;
  const args = [
    ...chromiumFlags,
    '--use-fake-device-for-media-stream=fps=5',
    '--disable-gpu-compositing',
    ...moreFlags,
  ];
  browser = await chromium.launch({ executablePath, args, env });
});

afterAll(() => browser?.close());

/** Serves a folder on loopback until the test ends, under a path as static hosts often do. Resolves to its URL. */
export async function serve(folder: string, headers = {}, middleware = (_request, _response, next) => next()) {
  const server = await preview({
    configFile: false,
    appType: 'mpa',
    base: '/site/',
    build: { outDir: folder },
    preview: { host: '127.0.0.1', port: 0, headers },
    plugins: [{ name: 'test', configurePreviewServer: ({ middlewares }) => void middlewares.use(middleware) }],
  });
  onTestFinished(() => server.close());
  return server.resolvedUrls.local[0];
}

/** A page whose test fails if it throws, or does anything but get files from its own server. `standIn` answers for another origin. */
export async function newPage(url: string, { standIn, ...options }: PageOptions = {}) {
  const context = await browser.newContext(options);
  if (standIn) await context.route(`${standIn.origin}/**`, standIn.answer);
  context.setDefaultTimeout(60_000);
  const requested: string[] = [];
  const faults: string[] = [];
  context.on('request', (request) => {
    requested.push(request.url());
    const isOwn = [new URL(url).origin, standIn?.origin].includes(new URL(request.url()).origin);
    if (!isOwn || request.method() !== 'GET') faults.push(`${request.method()} ${request.url()}`);
  });
  context.on('weberror', (error) => faults.push(String(error.error())));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return { page: await context.newPage(), requested };
}
