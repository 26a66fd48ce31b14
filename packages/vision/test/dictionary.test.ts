import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { inferenceYaml } from '@tensel/testing/latin-models';
import { createTextReader } from '@tensel/vision';
import { createGraph, load, type Model } from 'tensel';
import { readGraph } from 'tensel/internal';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { locateTextModel } from '../src/host/node.ts';
import { fitDictionary, readDictionary } from '../src/text/dictionary.ts';
import { withArgMax } from '../src/text/recognize.ts';
import { samplePath } from './sample.ts';

describe('a dictionary file', () => {
  const signs = [' ', "'", '"', '#', '-', '1', '~', 'ß', '\u3000', '𤌴'];

  test.each([
    ['a byte order mark and CRLF', `\ufeff${signs.join('\r\n')}\r\n`],
    ['CR alone', signs.join('\r')],
    ['empty lines at its end', `${signs.join('\n')}\n\n\n`],
    ['spaces after each sign', `${signs.join('  \n')}  \n`],
    ['a tab after each sign', signs.join('\t\n')],
    ['the form of inference.yml', inferenceYaml(signs)],
  ])('may have %s', async (_, text) => {
    expect(await readDictionary(Buffer.from(text), {})).toEqual(signs);
  });

  test.each([
    ['Latin-1', Buffer.from('a\nß\né\n', 'latin1'), /not UTF-8/],
    ['UTF-16', Buffer.from('\ufeffa\nb\n', 'utf16le'), /not UTF-8/],
    ["a detector's inference.yml", Buffer.from('PostProcess:\n  name: DBPostProcess\n'), /no list of signs/],
    ['broken YAML', Buffer.from("PostProcess:\n  character_dict: ['"), /not valid YAML/],
    ['a list of numbers', [1, 2], /no list of signs/],
  ])('is refused as %s', async (_, source, message) => {
    await expect(readDictionary(source, {})).rejects.toThrow(message);
  });
});

describe("the recogniser's own signs", async () => {
  const signs = readFileSync(await locateTextModel('ppocr_keys_v1.txt'), 'utf8')
    .trimEnd()
    .split('\n');
  let recognizer: Model;
  beforeAll(async () => {
    const graph = await readGraph(await locateTextModel('ch_PP-OCRv4_rec_infer.onnx'), {});
    recognizer = await load(withArgMax(graph), { backend: 'cpu' });
  });
  afterAll(() => recognizer.dispose());
  const fit = (entries) => fitDictionary(entries, recognizer, 'dictionary', {});

  test('fit, also with the space as a last entry', async () => {
    expect(await fit([...signs, ' '])).toEqual(signs);
  });

  test.each([
    ['an extra first line', ['blank', ...signs], /needs 6623 entries, but this one has 6624, starting with "blank"/],
    ['an extra line near the end', signs.toSpliced(6600, 0, 'é'), /needs 6623 entries, but this one has 6624/],
    ['a line too few', signs.slice(1), /needs 6623 entries, but this one has 6622/],
    ['a shift by one', ['#', ...signs.slice(0, -1)], /not in the recognizer's order: with them, "247" is read as/],
  ])('do not fit with %s', async (_, entries, message) => {
    await expect(fit(entries)).rejects.toMatchObject({
      code: 'invalid-input',
      message: expect.stringMatching(message),
    });
  });
});

test.each([
  [samplePath, 'not UTF-8'],
  [fileURLToPath(new URL('../README.md', import.meta.url)), 'needs 3 entries'],
])('createTextReader refuses the dictionary %s by name', async (dictionary, reason) => {
  const graph = createGraph();
  const values = graph.apply('reshape', [graph.input('x', 'float32'), [-1]]);
  const fiveClasses = graph.build({ y: graph.apply('reshape', [graph.apply('slice', [values, [0], [5]]), [1, 1, 5]]) });
  const models = { recognizer: fiveClasses, detector: fiveClasses, classifier: fiveClasses };
  const { message } = await createTextReader({ backend: 'cpu', ...models, dictionary }).catch((error) => error);
  expect(message).toContain(`the dictionary ${dictionary}: `);
  expect(message).toContain(reason);
});
