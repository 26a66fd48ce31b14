import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasTestData } from '@tensel/testing/data';
import { writeLatinModels } from '@tensel/testing/latin-models';
import { createTextReader } from '@tensel/vision';
import { afterAll, afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { fetchPinned, pathOf } from '../src/hub.ts';
import { LATIN_FILES, languageFiles } from '../src/text/languages.ts';

const root = mkdtempSync(join(tmpdir(), 'tensel-languages-'));
afterAll(() => rmSync(root, { recursive: true }));
const sha256Of = (bytes) => createHash('sha256').update(bytes).digest('hex');

describe('language', () => {
  const detectorFor = (options) => languageFiles(options, [])('detector', {}).then(String);

  test.each(['de', 'DE', 'de-CH', 'pt_BR', 'fra', 'en', 'sr-Latn', 'tl', 'latin'])(
    '%s takes the Latin models',
    async (language) => {
      expect(await detectorFor({ language, languageModels: 'models/' })).toBe(
        'models/PP-OCRv6_tiny_det_onnx/inference.onnx',
      );
    },
  );

  test.each([undefined, 'zh', 'zh-CN'])('%s takes the installed ones', async (language) => {
    expect(await detectorFor({ language, languageModels: 'models' })).toMatch(/ch_PP-OCRv4_det_infer\.onnx$/);
  });

  test.each(['ru', 'sr', 'vi', 'zh-TW', 'german', 'de,fr', '', 5])('%j is refused, with the list', async (language) => {
    const message = expect.stringMatching(`no model for the language "${language}".* de, en, es`);
    await expect(createTextReader({ language })).rejects.toMatchObject({ code: 'invalid-input', message });
  });

  test('no test reaches for the hub, and a failed download names the way around it', async () => {
    vi.stubEnv('XDG_CACHE_HOME', root);
    expect(process.env.HF_ENDPOINT).toBe('offline:');
    const message = expect.stringMatching(/^cannot read offline:\/PaddlePaddle\/.*languageModels/);
    await expect(detectorFor({ language: 'de' })).rejects.toMatchObject({ code: 'io', message });
    vi.unstubAllEnvs();
  });
});

describe('with a hub on loopback', () => {
  const content = Buffer.alloc(200_000, 'weights');
  const file = {
    owner: 'makers',
    repository: 'net',
    revision: 'abc',
    name: 'a.onnx',
    bytes: content.length,
    sha256: sha256Of(content),
  };
  let answer: (response: unknown, path: string) => void;
  let requested: string[];
  let cache: string;
  let url: string;
  const cached = () =>
    readdirSync(cache, { recursive: true })
      .filter((path) => path.includes('.'))
      .sort();

  beforeEach(async () => {
    requested = [];
    answer = (response) => response.end(content);
    const server = createServer((request, response) => {
      requested.push(request.url);
      answer(response, request.url);
    });
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    url = `http://127.0.0.1:${server.address().port}`;
    cache = mkdtempSync(join(root, 'cache-'));
    vi.stubEnv('HF_ENDPOINT', url);
    vi.stubEnv('XDG_CACHE_HOME', cache);
    return () => server.close().closeAllConnections();
  });
  afterEach(() => {
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
  });

  test('a file is fetched once, with progress, and again if its copy is damaged', async () => {
    const reports = [];
    expect(content.equals(await fetchPinned(file, { onProgress: (each) => reports.push(each) }, []))).toBe(true);
    expect([reports[0], reports.at(-1)]).toEqual([0, file.bytes].map((loaded) => ({ loaded, total: file.bytes })));
    expect(content.equals(await fetchPinned(file, {}, []))).toBe(true);
    expect(requested).toEqual(['/makers/net/resolve/abc/a.onnx']);
    expect(cached()).toEqual([join('tensel', 'net', 'a.onnx')]);

    writeFileSync(join(cache, cached()[0]), content.subarray(1));
    expect(content.equals(await fetchPinned(file, {}, []))).toBe(true);
    expect(content.equals(readFileSync(join(cache, cached()[0])))).toBe(true);
  });

  test.each([
    ['other bytes', (response) => response.end(Buffer.from(content).fill(0, 7, 8)), /gave 200000 bytes with SHA-256/],
    ['a login page', (response) => response.end('<html>'), /gave 6 bytes/],
    ['an error', (response) => response.writeHead(503).end(), /a\.onnx: HTTP 503/],
    ['half a file', (response) => response.write(content.subarray(0, 1000), () => response.destroy()), /cannot read/],
  ])('an answer with %s is refused, and nothing is kept', async (_, respond, message) => {
    answer = respond;
    await expect(fetchPinned(file, {}, [])).rejects.toMatchObject({
      code: 'io',
      message: expect.stringMatching(message),
    });
    expect(cached()).toEqual([]);
  });

  test('an abort ends a download that has stalled', async () => {
    const controller = new AbortController();
    answer = (response) => response.write('x');
    const onProgress = ({ loaded }) => loaded > 0 && controller.abort('enough');
    await expect(fetchPinned(file, { signal: controller.signal, onProgress }, [])).rejects.toBe('enough');
  });

  test('a cache that cannot be written costs only a note', async () => {
    writeFileSync(join(cache, 'tensel'), '');
    const notes = [];
    expect(content.equals(await fetchPinned(file, {}, notes))).toBe(true);
    expect(notes).toEqual([{ code: 'download-not-cached', message: expect.stringContaining('net/a.onnx') }]);
  });

  test.runIf(hasTestData)('the Latin models come from the hub into the cache, or from a base URL', async () => {
    const folder = join(root, 'hub');
    await writeLatinModels(folder);
    answer = (response, path) =>
      response.end(readFileSync(join(folder, path.replace(/^\/PaddlePaddle|\/resolve\/\w{40}/g, ''))));
    // These are the same networks as the hub's, in another format.
    for (const pinned of Object.values(LATIN_FILES)) {
      vi.spyOn(pinned, 'sha256', 'get').mockReturnValue(sha256Of(readFileSync(join(folder, pathOf(pinned)))));
    }
    await using reader = await createTextReader({ backend: 'cpu', language: 'de' });
    expect(reader.notes).toEqual([]);
    expect(requested).toHaveLength(3);

    const paths = Object.values(LATIN_FILES).map(pathOf);
    expect(cached()).toEqual(paths.map((path) => join('tensel', path)));

    await using other = await createTextReader({ backend: 'cpu', language: 'de', languageModels: new URL(url) });
    expect(other.notes).toEqual([]);
    expect(requested.slice(3).sort()).toEqual(paths.map((path) => `/${path}`));
  });
});
