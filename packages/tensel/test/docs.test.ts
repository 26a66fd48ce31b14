import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runReadmeExamples } from '@tensel/testing/readme';
import { expect, onTestFinished, test } from 'vitest';
import { Net } from '../../mnn/test/cases/case.ts';
import { addModel } from './models.ts';

const docs = new URL('../../../docs/', import.meta.url);

test.each(['api.md', 'migrating.md'])('the examples in %s hold', async (page) => {
  const cwd = await mkdtemp(join(tmpdir(), 'tensel-docs-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const net = new Net();
  const features = net.op('ReLU', [net.input('input', [1, 3, 2, 2])], undefined, { outputs: ['features'] });
  net.op('Softmax', [features], { Axis: { axis: 1 } });
  await writeFile(join(cwd, 'model.mnn'), net.file());
  await writeFile(join(cwd, 'model.onnx'), addModel());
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
