import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { runReadmeExamples } from '@tensel/testing/readme';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { expect, onTestFinished, test } from 'vitest';
import { Net } from '../../mnn/test/cases/case.ts';
import { addModel } from './models.ts';

const root = new URL('../../../', import.meta.url);

function smallDecoder() {
  const writer = new OnnxWriter();
  for (const name of ['input_ids', 'position_ids', 'attention_mask']) writer.input(name, 'int64', ['batch', name]);
  const names = (prefix) => ['key', 'value'].map((part) => `${prefix}.0.${part}`);
  const pasts = names('past_key_values').map((name) => writer.input(name, 'float32', ['batch', 2, 'past', 6]));
  const x = writer.node('Gather', [writer.weight(seededTensor(seededRandom(1), [12, 12])), 'input_ids']);
  const outputs = ['logits', ...names('present')];
  writer.nodeWith('com.microsoft.MultiHeadAttention', [x, x, x, '', '', '', ...pasts], outputs, { num_heads: 2 });
  for (const name of outputs) writer.output(name);
  return writer.bytes();
}

test.each(['decoders.md', 'migrating.md'])('the examples in %s hold', async (page) => {
  const cwd = await mkdtemp(join(tmpdir(), 'tensel-docs-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const net = new Net();
  const features = net.op('ReLU', [net.input('input', [1, 3, 2, 2])], undefined, { outputs: ['features'] });
  net.op('Softmax', [features], { Axis: { axis: 1 } });
  await writeFile(join(cwd, 'model.mnn'), net.file());
  await writeFile(join(cwd, 'model.onnx'), addModel());
  await writeFile(join(cwd, 'decoder.onnx'), smallDecoder());
  const importFrom = new URL('..', import.meta.url);
  expect((await runReadmeExamples(new URL(`docs/${page}`, root), { cwd, importFrom })).checked).toBe(2);
});

const proseOf = async (page) => (await readFile(page, 'utf8')).replace(/^```.*?^```$/gms, '');

/** The anchors that GitHub gives to a page's headings. */
async function anchorsOf(page) {
  const headings = [...(await proseOf(page)).matchAll(/^#+ (.+)$/gm)].map(([, heading]) => heading.toLowerCase());
  return headings.map((heading) => `#${heading.replace(/[^\p{L}\p{N}_ -]/gu, '').replaceAll(' ', '-')}`);
}

async function pagesOfManual() {
  const entriesOf = async (folder) => (await readdir(new URL(folder, root))).map((name) => folder + name);
  const packages = [...(await entriesOf('packages/')), ...(await entriesOf('apps/'))];
  const readmes = packages.map((folder) => `${folder}/README.md`).filter((page) => existsSync(new URL(page, root)));
  return ['README.md', ...(await entriesOf('docs/')).filter((page) => page.endsWith('.md')), ...readmes];
}

test('the links of the manual and of the READMEs lead to files and headings', async () => {
  const pages = await pagesOfManual();
  expect(pages).toEqual(expect.arrayContaining(['docs/limits.md', 'packages/tensel/README.md', 'apps/cli/README.md']));
  const broken = [];
  for (const page of pages) {
    const url = new URL(page, root);
    for (const [, link] of (await proseOf(url)).matchAll(/\]\((?!https?:)([^)]+)\)/g)) {
      const target = new URL(link, url);
      const isFound = existsSync(target) && (!target.hash || (await anchorsOf(target)).includes(target.hash));
      if (!isFound) broken.push(`${page}: ${link}`);
    }
  }
  expect(broken).toEqual([]);
});
