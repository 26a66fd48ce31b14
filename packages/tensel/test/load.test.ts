import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { openAsBlob } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, truncate, writeFile } from 'node:fs/promises';
import { createServer, type Server } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { hasTestData, testDataPath } from '@tensel/testing/data';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { createGraph, load } from 'tensel';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readBytes } from '../src/source.ts';
import { addend, addModel, failure, vector } from './models.ts';

const bytes = addModel();
const ODD_NAME = 'modèle #1 100%.mnn';
const ROUTES = {
  '/model.onnx': (response) => response.end(bytes),
  '/zipped.onnx': (response) => response.setHeader('content-encoding', 'gzip').end(gzipSync(bytes)),
  '/models/split.onnx?v=2': (response) => response.end(addModel('data/w 1.bin')),
  '/models/data/w%201.bin': (response) => response.end(addend),
  '/page.onnx': (response) => response.end('<!DOCTYPE html><title>Sign in</title>'),
  '/stalled.onnx': (response) => response.setHeader('content-length', 1000).write(bytes),
  '/dropped.onnx': (response) => response.setHeader('content-length', 1000).write(bytes, () => response.destroy()),
  '/huge.onnx': (response) => response.setHeader('content-length', 3e9).write(bytes),
};

let folder: string;
let server: Server;
let origin: string;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'tensel-load-'));
  await mkdir(join(folder, 'data'));
  const files = { [ODD_NAME]: bytes, 'split.onnx': addModel('data/w 1.bin'), 'data/w 1.bin': addend };
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
  server = createServer(({ url }, response) => (ROUTES[url] ? ROUTES[url](response) : response.writeHead(404).end()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${server.address().port}`;
});

afterAll(async () => {
  server.close();
  server.closeAllConnections();
  await rm(folder, { recursive: true });
});

async function expectToAdd(loading) {
  await using model = await loading;
  expect([...(await model.run({ x: vector(10, -20, 30) })).y.data]).toEqual([11, 0, 33]);
}

describe('sources', () => {
  test.each([
    ['a path, whatever its extension', () => join(folder, ODD_NAME)],
    ['a file URL', () => pathToFileURL(join(folder, ODD_NAME))],
    ['a file URL as a string', () => pathToFileURL(join(folder, ODD_NAME)).href],
    ['an HTTP URL as a string', () => `${origin}/model.onnx`],
    ['a compressed download', () => new URL('/zipped.onnx', origin)],
    ['an unaligned part of a Buffer', () => Buffer.concat([Buffer.of(0), bytes]).subarray(1)],
    ['an ArrayBuffer', () => bytes.slice().buffer],
    ['a Blob', () => new Blob([bytes])],
  ])('%s', async (_, source) => {
    await expectToAdd(load(source()));
    await expectToAdd(load(source(), { signal: null }));
  });

  test('a named pipe', async () => {
    const path = join(folder, 'pipe');
    execFileSync('mkfifo', [path]);
    await Promise.all([expectToAdd(load(path)), writeFile(path, bytes)]);
  });

  test('a file that takes several reads comes whole and in order', async () => {
    const path = join(folder, 'long.bin');
    const content = Buffer.alloc(2 ** 26 + 1001, 'a period of 19 long');
    await writeFile(path, content);
    expect(content.equals(await readBytes(path, {}))).toBe(true);
  });

  test('an abort ends the reading of a file', async () => {
    const reason = new Error('enough');
    await expect(readBytes(join(folder, ODD_NAME), { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
  });

  test('a graph built in code', () => {
    const graph = createGraph();
    const sum = graph.apply('add', [
      graph.input('x', 'float32'),
      graph.constant({ dtype: 'float32', ...vector(1, 2, 3) }),
    ]);
    return expectToAdd(load(graph.build({ y: graph.apply('relu', [sum]) })));
  });

  test('the caller may reuse its bytes at once', () => {
    const copy = Buffer.from(bytes);
    const loading = load(copy);
    copy.fill(0);
    return expectToAdd(loading);
  });

  test('progress has a total only where the length tells it', async () => {
    for (const [path, total] of [
      ['/model.onnx', bytes.length],
      ['/zipped.onnx', null],
    ]) {
      const reports = [];
      await expectToAdd(load(origin + path, { onProgress: (report) => reports.push(report) }));
      expect(reports.at(-1)).toEqual({ loaded: bytes.length, total });
    }
  });

  test('an abort ends a download', async () => {
    const controller = new AbortController();
    const reason = new Error('enough');
    const options = { signal: controller.signal, onProgress: () => controller.abort(reason) };
    await expect(load(`${origin}/stalled.onnx`, options)).rejects.toBe(reason);
    await expect(load(bytes, options)).rejects.toBe(reason);
  });
});

describe('external data', () => {
  test.each([
    ['beside a path', () => load(join(folder, 'split.onnx'))],
    ['beside a URL', () => load(`${origin}/models/split.onnx?v=2`)],
    ['given as one file', () => load(addModel('w.bin'), { externalData: addend })],
    ['given by name', () => load(addModel('./w.bin'), { externalData: { other: bytes, 'w.bin': addend } })],
  ])('%s', (_, loading) => expectToAdd(loading()));

  test('that is missing is asked for by name', async () => {
    await expect(load(addModel('w.bin'))).rejects.toMatchObject(failure('io', /"w\.bin".*externalData/));
  });

  test('must lie in the folder of the model', async () => {
    const path = join(folder, 'data', 'escaping.onnx');
    for (const location of ['../data/w 1.bin', '..\\data\\w 1.bin', join(folder, 'data', 'w 1.bin')]) {
      await writeFile(path, addModel(location));
      await expect(load(path)).rejects.toMatchObject(failure('invalid-model', /outside the model's folder/));
    }
  });

  test.runIf(hasTestData)("MNN's weight file is found beside the model, or given", async () => {
    const path = testDataPath('zoo', 'ultraface-slim-320-w4', 'model.mnn');
    const model = await readFile(path);
    await expect(load(model)).rejects.toMatchObject(failure('io', /\.weight/));
    for (const loading of [load(path), load(model, { externalData: `${path}.weight` })]) {
      await using loaded = await loading;
      expect(loaded.inputs).toMatchObject([{ name: 'input', dtype: 'float32', shape: [1, 3, 240, 320] }]);
    }
  });
});

describe('wrong files', () => {
  function transferred() {
    const { buffer } = bytes.slice();
    structuredClone(buffer, { transfer: [buffer] });
    return buffer;
  }

  test.each([
    ['a missing file', () => join(folder, 'absent.onnx'), 'io', /absent\.onnx.*ENOENT/],
    ['a folder', () => folder, 'io', /EISDIR/],
    ['HTTP 404', () => `${origin}/absent.onnx`, 'io', /404/],
    ['a broken download', () => `${origin}/dropped.onnx`, 'io', /dropped\.onnx/],
    ['a download past the limit', () => `${origin}/huge.onnx`, 'limit', /2 GiB/],
    ['an HTML page', () => `${origin}/page.onnx`, 'invalid-model', /^http:.*\/page\.onnx is no .* HTML/],
    ['an empty file', () => new Uint8Array(), 'invalid-model', /empty/],
    ['a Git LFS pointer', () => Buffer.from('version https://git-lfs.github.com/spec/v1\n'), 'invalid-model', /LFS/],
    ['an archive', () => gzipSync(bytes), 'invalid-model', /gzip/],
    ['text', () => Buffer.from('hello, world'), 'invalid-model', /no ONNX, MNN or TFLite model/],
    ['a truncated model', () => bytes.subarray(0, 40), 'invalid-model', /cut short|truncated|ends/],
    ['a transferred buffer', transferred, 'invalid-model', /empty/],
    ['no source', () => undefined, 'invalid-input', /a path/],
  ])('%s', async (_, source, code, message) => {
    await expect(load(source())).rejects.toMatchObject(failure(code, message));
  });

  test('a file past the limit is not read', async () => {
    const path = join(folder, 'sparse.onnx');
    await writeFile(path, bytes);
    await truncate(path, 2 ** 31);
    await expect(load(path)).rejects.toMatchObject(failure('limit', /2 GiB/));
  });

  test('a Blob whose file has changed cannot be read', async () => {
    const path = join(folder, 'changing.onnx');
    await writeFile(path, bytes);
    const blob = await openAsBlob(path);
    await truncate(path, 5);
    await expect(load(blob)).rejects.toMatchObject(failure('io', /cannot read the Blob/));
  });

  test('all unknown operators are listed', async () => {
    const writer = new OnnxWriter();
    writer.node('acme.Polish', [writer.node('Frobnicate', [writer.input('x', 'float32')])], {}, 'y');
    const missing = ['Frobnicate', 'acme.Polish'];
    await expect(load(writer.output('y').bytes())).rejects.toMatchObject({ code: 'unsupported', missing });
  });
});

describe('options', () => {
  test('`outputs` returns inner tensors', async () => {
    await using model = await load(bytes, { outputs: ['sum'] });
    expect(await model.run({ x: vector(0, -5, 0) })).toEqual({ sum: { dtype: 'float32', ...vector(1, -3, 3) } });
  });

  test.each([
    [{ outputs: ['absent'] }, /"absent"/],
    [{ outputs: [] }, /outputs/],
    [{ backend: 'cuda' }, /"cuda"/],
    [{ threads: 0 }, /threads/],
    [{ threads: 1.5 }, /threads/],
  ])('%j is refused', async (options, message) => {
    await expect(load(bytes, options)).rejects.toMatchObject(failure('invalid-input', message));
  });
});
