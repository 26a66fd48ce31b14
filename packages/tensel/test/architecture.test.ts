import { readFile } from 'node:fs/promises';
import { printKernels } from '@tensel/backend-cpu/internal';
import { createModel, createReferenceBackend } from '@tensel/graph';
import { printPlan } from '@tensel/ir/internal';
import { readOnnx } from '@tensel/onnx';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { expect, test, vi } from 'vitest';

test('the page on the architecture shows the plan and the kernel that its example gives', async () => {
  const random = seededRandom(1);
  const writer = new OnnxWriter();
  const parameters = [[4, 3, 1, 1], [4]].map((shape) => writer.weight(seededTensor(random, shape)));
  const sum = writer.node('Conv', [writer.input('x', 'float32', [1, 3, 'height', 'width']), ...parameters], {}, 'conv');
  const backend = createReferenceBackend();
  const compile = vi.spyOn(backend, 'compile');
  await using model = await createModel(
    await readOnnx(writer.output(writer.node('Relu', [sum], {}, 'relu')).bytes()),
    backend,
  );
  await model.run({ x: seededTensor(random, [1, 3, 2, 2]) });

  const [[plan]] = compile.mock.calls;
  const product = (await printKernels(plan)).split('\n\n').find((kernel) => kernel.includes('gemm'));
  const page = await readFile(new URL('../../../docs/architecture.md', import.meta.url), 'utf8');
  expect(page).toContain(printPlan(plan));
  // The page quotes pieces of the kernel's inner loop, with `...` between them.
  const unindented = (text) => text.replace(/^ +/gm, '');
  const [excerpt] = unindented(page).match(/^do \{$.*?^\} while .*?$/ms);
  for (const piece of excerpt.split('...\n')) expect(unindented(product)).toContain(piece);
});
