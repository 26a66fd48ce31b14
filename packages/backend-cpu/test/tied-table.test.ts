import { denseView, permute } from '@tensel/ir/internal';
import { near } from '@tensel/testing/compare';
import { expect, test } from 'vitest';
import { createCpuBackend } from '../src/index.ts';
import { sharedThreadPool } from '../src/runtime/shared.ts';
import { blank, contentsOf, expectAsReference, filled, holding, onCpu, planOf, random } from './compare.ts';
import { interpreterTarget } from './interpreter.ts';
import { integers, tabulated } from './random-attention.ts';

/** A lookup in a table, and a product with its transpose. */
function tied(rows, size, indices, format = 'f32') {
  const storage = holding(format, contentsOf(tabulated([rows, size], format, random).storage), true);
  const lookUp = {
    kind: 'gather',
    inputs: [denseView(storage, [1, rows, size]), integers(indices)],
    output: blank([1, indices.length, size], format),
    tolerance: { absolute: 0, relative: 0 },
  };
  const right = permute(denseView(storage, [1, 1, rows, size]), [0, 1, 3, 2]);
  return [lookUp, { kind: 'matmul', inputs: [filled([1, 1, 1, size]), right], output: blank([1, rows]) }];
}

const everyIndex = (rows) => Array.from({ length: 2 * rows }, (_, index) => index - rows);

test.each([
  ['WebAssembly', undefined],
  ['16 lanes', interpreterTarget(16)],
])("every row of a table is found in a product's panels, on %s", (_name, target) => {
  const steps = [1, 3, 8, 37, 64].flatMap((rows) => [
    ...[1, 2, 19].flatMap((size) => tied(rows, size, everyIndex(rows))),
    ...tied(rows, 6, [rows - 1], 'f16'),
  ]);
  return expectAsReference(steps, near(2e-5), target);
});

test('an index out of range is still refused', () =>
  expect(onCpu(tied(37, 4, [0, 37]))).rejects.toThrow('index 37 is out of range for an axis of size 37'));

test('the table is held once', async () => {
  const { heap } = sharedThreadPool();
  const backend = createCpuBackend({ threads: 1 });
  const before = heap.bytesInUse;
  const program = await backend.compile(planOf(tied(1000, 64, [5])), () => {});
  expect(heap.bytesInUse - before).toBeLessThan(1.1 * 4 * 1000 * 64);
  program.dispose();
  await backend.dispose();
});
