import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { chromium } from 'playwright-core';
import type { PlainInputs, bench as pageBench } from '../in-browser.ts';
import { type Subject, subjects } from '../models.ts';
import type { RaceResult } from '../race.ts';
import { printRaces } from '../report.ts';

declare const bench: typeof pageBench;

const ISOLATION = { 'cross-origin-opener-policy': 'same-origin', 'cross-origin-embedder-policy': 'require-corp' };

export async function benchBrowser(): Promise<void> {
  const entry = fileURLToPath(new URL('../src/in-browser.ts', import.meta.url));
  const [script] = buildSync({ entryPoints: [entry], bundle: true, format: 'esm', write: false }).outputFiles;
  const peerFolder = dirname(createRequire(import.meta.url).resolve('onnxruntime-web'));
  const files = new Map<string, [type: string, body: string | Uint8Array]>([
    ['/', ['text/html', '<script type="module" src="/page.js"></script>']],
    ['/page.js', ['text/javascript', script.contents]],
  ]);
  for (const [extension, type] of Object.entries({ mjs: 'text/javascript', wasm: 'application/wasm' })) {
    const path = join(peerFolder, `ort-wasm-simd-threaded.${extension}`);
    files.set(`/peer/${basename(path)}`, [type, readFileSync(path)]);
  }
  const server = createServer(({ url = '' }, response) => {
    const [type = 'text/plain', body] = files.get(url) ?? [];
    response.writeHead(body ? 200 : 404, { ...ISOLATION, 'content-type': type }).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const browser = await chromium.launch({ executablePath: process.env.TENSEL_CHROMIUM ?? '/usr/bin/chromium' });
  try {
    for (const threads of [1, 2]) {
      const page = await browser.newPage();
      await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
      const peak = await page.evaluate(() => bench.measurePeak());
      const races: [Subject, RaceResult][] = [];
      for (const subject of subjects) {
        const { bytes, inputs } = await subject.open();
        files.set('/model', ['application/octet-stream', bytes]);
        const plain = Object.entries(inputs).map(([name, { dtype, shape, data }]) => [
          name,
          dtype,
          shape,
          Array.from(data as Float32Array, Number),
        ]);
        const args = [threads, JSON.stringify(plain as PlainInputs)] as const;
        races.push([subject, await page.evaluate(([count, text]) => bench.raceHere(count, JSON.parse(text)), args)]);
      }
      printRaces(`Chromium ${browser.version()}`, threads, peak, races);
      await page.close();
    }
  } finally {
    await browser.close();
    server.close();
  }
}
