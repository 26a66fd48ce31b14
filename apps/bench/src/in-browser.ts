// The page of the sections that run in a browser.
import * as web from 'onnxruntime-web/wasm';
import type { Tensor } from 'tensel';
import { generate } from './generate.ts';
import { measurePeak } from './peak.ts';
import { type RaceResult, race } from './race.ts';
import { WEB_PEER } from './report.ts';

export type PlainInputs = [name: string, dtype: 'float32' | 'int64', shape: number[], values: number[]][];

async function raceHere(threads: number, plain: PlainInputs): Promise<RaceResult> {
  web.env.wasm.numThreads = threads;
  web.env.wasm.wasmPaths = '/peer/';
  const bytes = new Uint8Array(await (await fetch('/model')).arrayBuffer());
  const inputs = plain.map(([name, dtype, shape, values]): [string, Tensor] => {
    const data = dtype === 'int64' ? BigInt64Array.from(values, BigInt) : Float32Array.from(values);
    return [name, { dtype, shape, data }];
  });
  return race({ bytes, inputs: Object.fromEntries(inputs) }, threads, { [WEB_PEER]: web });
}

export const bench = { generate, measurePeak, raceHere };
Object.assign(globalThis, { bench });
