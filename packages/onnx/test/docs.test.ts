import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { operatorKinds } from '@tensel/testing/mnn-parameters';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { runReadmeExamples } from '@tensel/testing/readme';
import { expect, test } from 'vitest';
import { operatorNames } from '../../mnn/src/internal.ts';
import { translatorGroups } from '../../tflite/src/operators/table.ts';
import { classicalConversions } from '../src/operators/classical/table.ts';
import { microsoftConversions } from '../src/operators/microsoft.ts';
import { rareGroups } from '../src/operators/rare.ts';
import { conversionGroups } from '../src/operators/table.ts';
import { remainingCases } from './remaining-cases.ts';

const listed = (names) =>
  names
    .toSorted()
    .map((name) => `\`${name}\``)
    .join(', ');
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

// biome-ignore format: in the order of the groups
const KINDS = [
  'Element-wise', 'Layout', 'Indexing', 'Sources', 'Products and pooling', 'Along axes', 'Norms', 'Pictures', 'Recurrent',
  'Transformers', 'Quantised', 'Control flow', 'Random numbers', 'Signals', 'Losses', 'Sequences', 'Optionals',
  'Domain `com.microsoft`', '[Domain `ai.onnx.ml`](classical.md)',
];

const sections = {
  onnx: table(
    ['Kind', 'Operators'],
    [...conversionGroups, ...rareGroups, microsoftConversions, classicalConversions()].map((group, index) => [
      KINDS[index],
      listed(Object.keys(group)),
    ]),
  ),
  remaining: table(
    ['Lacking', 'Cases', 'Why'],
    remainingCases.map(({ missing, cases, reason }) => [missing, cases.length, reason]),
  ),
  mnn: `${listed(operatorNames)}\n\n${table(
    ['Operator', 'Kinds'],
    Object.entries(operatorKinds).map(([name, kinds]) => [listed([name]), listed(kinds)]),
  )}`,
  tflite: table(
    ['Kind', 'Operators'],
    Object.entries(translatorGroups).map(([kind, group]) => [kind, listed(Object.keys(group))]),
  ),
};

test("docs/operators.md lists what the readers' tables hold", async () => {
  const path = fileURLToPath(new URL('../../../docs/operators.md', import.meta.url));
  const page = await readFile(path, 'utf8');
  const found = [];
  const renewed = page.replace(/<!-- (\w+) -->.*?<!-- end -->/gs, (_text, name) => {
    found.push(name);
    return `<!-- ${name} -->\n\n${sections[name]}\n\n<!-- end -->`;
  });
  expect(found).toEqual(Object.keys(sections));
  await expect(renewed).toMatchFileSnapshot(path);
});

test("the README's example gives what it says", async () => {
  const writer = new OnnxWriter();
  const doubled = writer.node('Mul', [writer.input('x', 'float32', ['batch', 2]), writer.floats([2])]);
  const cwd = await mkdtemp(join(tmpdir(), 'tensel-'));
  try {
    await writeFile(join(cwd, 'model.onnx'), writer.output(writer.node('Relu', [doubled], {}, 'y')).bytes());
    expect((await runReadmeExamples(new URL('../README.md', import.meta.url), { cwd })).checked).toBe(2);
  } finally {
    await rm(cwd, { recursive: true });
  }
});
