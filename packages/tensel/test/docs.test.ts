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

const docs = new URL('../../../docs/', import.meta.url);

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

test.each(['api.md', 'decoders.md', 'migrating.md'])('the examples in %s hold', async (page) => {
  const cwd = await mkdtemp(join(tmpdir(), 'tensel-docs-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const net = new Net();
  const features = net.op('ReLU', [net.input('input', [1, 3, 2, 2])], undefined, { outputs: ['features'] });
  net.op('Softmax', [features], { Axis: { axis: 1 } });
  await writeFile(join(cwd, 'model.mnn'), net.file());
  await writeFile(join(cwd, 'model.onnx'), addModel());
  await writeFile(join(cwd, 'decoder.onnx'), smallDecoder());
  const importFrom = new URL('..', import.meta.url);
  expect((await runReadmeExamples(new URL(page, docs), { cwd, importFrom })).checked).toBe(2);
});

test('the links of the manual lead to files', async () => {
  const broken = [];
  for (const page of ['../README.md', ...(await readdir(docs)).filter((name) => name.endsWith('.md'))]) {
    const url = new URL(page, docs);
    for (const [, target] of (await readFile(url, 'utf8')).matchAll(/\]\(([\w./-]+)[#)]/g)) {
      if (!existsSync(new URL(target, url))) broken.push(`${page}: ${target}`);
    }
  }
  expect(broken).toEqual([]);
});
