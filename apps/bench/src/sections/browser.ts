import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { type Site, withChromium } from '../chromium.ts';
import type { PlainInputs, bench as pageBench } from '../in-browser.ts';
import { type Subject, subjects } from '../models.ts';
import type { RaceResult } from '../race.ts';
import { printRaces } from '../report.ts';

declare const bench: typeof pageBench;

async function raceAll({ files, host, open }: Site): Promise<void> {
  const peerFolder = dirname(createRequire(import.meta.url).resolve('onnxruntime-web'));
  for (const [extension, type] of Object.entries({ mjs: 'text/javascript', wasm: 'application/wasm' })) {
    const path = join(peerFolder, `ort-wasm-simd-threaded.${extension}`);
    files.set(`/peer/${basename(path)}`, [type, readFileSync(path)]);
  }
  for (const threads of [1, 2]) {
    const page = await open();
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
    printRaces(host, threads, peak, races);
    await page.close();
  }
}

export function benchBrowser(): Promise<void> {
  return withChromium(raceAll);
}
