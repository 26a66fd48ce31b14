import { mkdirSync, readdirSync } from 'node:fs';
import { pdfOfLines } from '@tensel/testing/documents';
import { expect, test } from 'vitest';
import { parsePages } from '../src/arguments.ts';
import { createWorkspace, samplePath } from './program.ts';

const { tensel, path, write } = createWorkspace();
write('notes.pdf', pdfOfLines(['(First) Tj', '(Tea) Tj 72 0 Td (5.98) Tj', '(Third) Tj']));

test('ocr reads every page, and --rows keeps cells together', async () => {
  const pages = ['First', 'Tea\t5.98', 'Third'].map((text, index) => `==> notes.pdf, page ${index + 1} <==\n${text}\n`);
  expect(await tensel('ocr', 'notes.pdf', '--rows')).toEqual({ code: 0, stdout: pages.join('\n'), stderr: '' });
});

test('--pages chooses, JSON has a line for each page, and a drawing that fails costs nothing else', async () => {
  mkdirSync(path('out/notes.boxes.png'), { recursive: true });
  const { code, stdout, stderr } = await tensel(
    'ocr',
    'notes.pdf',
    samplePath,
    '--pages',
    '3,2-9',
    '--json',
    '--draw',
    'out',
  );
  expect(stdout.trimEnd().split('\n').map(JSON.parse)).toMatchObject([
    { file: 'notes.pdf', page: 2, lines: [{ text: 'Tea' }, { text: '5.98' }] },
    { file: 'notes.pdf', page: 3, lines: [{ text: 'Third' }] },
    { file: samplePath, error: 'there is no page 3: the file has 1' },
  ]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: notes\.pdf, page 2: cannot write out.notes\.boxes\.png/m);
  expect(readdirSync(path('out')).sort()).toEqual(['notes.boxes.page-3.png', 'notes.boxes.png']);
});

test('--pages takes numbers and ranges', () => {
  expect(parsePages('7, 1-3,10-').flat()).toEqual([7, 7, 1, 3, 10, Infinity]);
  for (const text of ['', '0', '3-1', '1,', '-2', 'all', '1.5'])
    expect(() => parsePages(text), text).toThrow('1-3,7,10-');
});
