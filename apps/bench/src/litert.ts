// LiteRT.js in Node. It expects a page or a web worker, so this stands in for a worker's globals.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compileFunction } from 'node:vm';
import { loadAndCompile, loadLiteRt, Tensor as PeerTensor, type TypedArray } from '@litertjs/core';
import type { Tensor } from 'tensel';

export interface PeerModel {
  run(): Promise<Record<string, TypedArray>>;
  dispose(): void;
}

function importScripts(path: string): void {
  const script = compileFunction(`${readFileSync(path, 'utf8')}\nreturn ModuleFactory;`, ['require', '__dirname']);
  const factory = script(createRequire(path), dirname(path));
  Object.assign(globalThis, { ModuleFactory: () => factory({ printErr() {} }) });
}

/** It takes its build for relaxed SIMD where Node has that. */
export async function startLiteRt(): Promise<void> {
  Object.assign(globalThis, { self: globalThis, importScripts });
  // It warns that there is no WebGPU.
  const { warn } = console;
  console.warn = (): void => {};
  await loadLiteRt(fileURLToPath(new URL('../wasm/', import.meta.resolve('@litertjs/core'))));
  console.warn = warn;
}

/** A run copies its inputs in and its outputs out, as Tensel's does. */
export async function openOnLiteRt(bytes: Uint8Array, inputs: Record<string, Tensor>): Promise<PeerModel> {
  const model = await loadAndCompile(bytes, { accelerator: 'wasm' });
  const run = async (): Promise<Record<string, TypedArray>> => {
    const feeds = Object.entries(inputs).map(
      ([name, { data, shape }]) => [name, new PeerTensor(data as TypedArray, shape)] as const,
    );
    const results = Object.entries(await model.run(Object.fromEntries(feeds)));
    const outputs = Object.fromEntries(results.map(([name, tensor]) => [name, tensor.toTypedArray()]));
    for (const [, tensor] of [...feeds, ...results]) tensor.delete();
    return outputs;
  };
  return { run, dispose: () => model.delete() };
}
