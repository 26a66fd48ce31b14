// Serves the page of `in-browser.ts` from this machine, and opens it in Chromium.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { ISOLATION } from '@tensel/testing/isolation';
import { buildSync } from 'esbuild';
import { chromium, type Page } from 'playwright-core';

export const chromiumPath: string = process.env.TENSEL_CHROMIUM ?? '/usr/bin/chromium';

export interface Site {
  /** What the server has, by path. */
  readonly files: Map<string, [type: string, body: string | Uint8Array]>;
  readonly host: string;
  open(): Promise<Page>;
}

export async function withChromium<Result>(work: (site: Site) => Promise<Result>): Promise<Result> {
  const entry = fileURLToPath(new URL('../src/in-browser.ts', import.meta.url));
  const [script] = buildSync({ entryPoints: [entry], bundle: true, format: 'esm', write: false }).outputFiles;
  const files: Site['files'] = new Map();
  files.set('/', ['text/html', '<script type="module" src="/page.js"></script>']);
  files.set('/page.js', ['text/javascript', script.contents]);
  const server = createServer(({ url = '' }, response) => {
    const [type = 'text/plain', body] = files.get(url) ?? [];
    const length = Buffer.byteLength(body ?? '');
    response.writeHead(body ? 200 : 404, { ...ISOLATION, 'content-type': type, 'content-length': length }).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const browser = await chromium.launch({ executablePath: chromiumPath });
  const open = async (): Promise<Page> => {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
    return page;
  };
  try {
    return await work({ files, host: `Chromium ${browser.version()}`, open });
  } finally {
    await browser.close();
    server.close();
  }
}
