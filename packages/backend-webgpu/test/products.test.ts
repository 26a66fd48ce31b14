import { broadcastTo, denseView, permute, sliceAxis } from '@tensel/ir/internal';
import { call, castExpression, literal, operand } from '@tensel/ops/internal';
import { hasGpu } from '@tensel/testing/gpu';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { getDevice } from '../src/index.ts';
import { expectAsReference, source, target, whole } from './steps.ts';

const [first, second] = [0, 1].map((index) => operand(index, 'f32'));
const epilogueOf = (instruction, view, shape) => ({
  expression: call(instruction, first, second),
  operands: [broadcastTo(view, shape)],
});

function matmul(left, columns, operation?, view?) {
  const [rows, depth] = left.shape;
  const inputs = [
    { ...denseView(left.storage, [1, 1, rows, depth]), offset: left.offset },
    source([1, 1, depth, columns], { constant: true }),
  ];
  return {
    kind: 'matmul',
    inputs,
    output: target([rows, columns]),
    epilogue: operation && epilogueOf(operation, view, [rows, columns]),
  };
}

function norm(shape, centred, format = 'f32') {
  const epilogue = epilogueOf('mul', source([shape[1]], { constant: true }), shape);
  return {
    kind: 'norm',
    centred,
    epsilon: 1e-5,
    inputs: [source(shape, { offset: 4 })],
    output: target(shape, format),
    epilogue,
  };
}

async function expectDispatches(count, steps, outputs, tolerance = 1e-4) {
  const pass = (await getDevice()).createCommandEncoder().beginComputePass();
  const dispatch = vi.spyOn(Object.getPrototypeOf(pass), 'dispatchWorkgroups').mockClear();
  await expectAsReference(steps, { tolerance, outputs: outputs.map(({ output }) => output) });
  // A second run may have been recorded too.
  expect(dispatch.mock.contexts.filter((context) => context === dispatch.mock.contexts[0])).toHaveLength(count);
}

afterEach(() => vi.restoreAllMocks());

describe.runIf(hasGpu)('products of a few rows', () => {
  it.each([
    [1, 132, 7],
    [4, 2600, 12],
    [2, 128, 1604],
  ])('multiplies %i rows of %i into %i columns', (rows, depth, columns) =>
    expectAsReference(matmul(source([rows, depth], { offset: 8 }), columns, 'add', source([columns])), {
      tolerance: 1e-4,
    }),
  );

  it('does a norm and three projections in one dispatch', () => {
    const normed = norm([3, 136], true);
    const products = [24, 8, 10].map((columns) => matmul(normed.output, columns));
    return expectDispatches(1, [normed, ...products], products);
  });

  it('does a norm and a gated unit in one dispatch', () => {
    const normed = norm([1, 1100], false);
    const gate = matmul(normed.output, 20);
    const up = matmul(normed.output, 20, 'mul', gate.output);
    return expectDispatches(1, [normed, gate, up], [gate, up]);
  });

  it('takes in a norm that gives halves, which it then need not round', () => {
    const normed = norm([1, 128], false, 'f16');
    const product = matmul(normed.output, 8);
    return expectDispatches(1, [normed, product], [product], 1e-2);
  });

  it('keeps apart a norm that is needed again, and a product that reads other columns of the last', () => {
    const normed = norm([1, 128], false);
    const gate = matmul(normed.output, 40);
    const up = matmul(normed.output, 20, 'mul', sliceAxis(gate.output, 1, 20, 20));
    return expectDispatches(3, [normed, gate, up], [normed, up]);
  });
});

describe.runIf(hasGpu)('a table that is gathered from and multiplied by', () => {
  it.each(['f32', 'f16', 'u8', 'i8'])('is on the GPU once: %s', async (format) => {
    const isBytes = format.endsWith('8');
    const options = isBytes ? { format, fill: whole(128) } : { format };
    const table = source([1, 7, 132], { ...options, constant: true, offset: 4 });
    const indices = source([3], { format: 'i32', fill: [6, 0, -2] });
    const gather = { kind: 'gather', inputs: [table, indices], output: target([1, 3, 132], format) };
    const factors = [source([1, 1, 1, 132], options), broadcastTo(permute(table, [0, 2, 1]), [1, 1, 132, 7])];
    const zeroPoints = isBytes ? [source([], options), source([7], options)] : [];
    const product = {
      kind: 'matmul',
      inputs: [...factors, ...zeroPoints],
      output: target([1, 7], isBytes ? 'i32' : 'f32'),
    };
    const create = vi.spyOn(await getDevice(), 'createBuffer');
    await expectAsReference([gather, product], { outputs: [gather.output, product.output] });
    expect(create.mock.calls.filter(([{ label }]) => label === 'weights')).toHaveLength(1);
  });
});

describe.runIf(hasGpu)('appends with the maps before them', () => {
  const shape = [2, 3, 2, 4];
  const places = source([2], { format: 'i32', fill: [4, 1] });
  const angles = broadcastTo(source([2, 4]), shape);
  const scaled = (input) => ({
    kind: 'map',
    inputs: [input, angles],
    output: target(shape),
    expression: call('mul', first, second),
  });
  const append = (tokens) => ({ kind: 'append', inputs: [tokens, places], output: source([2, 3, 5, 4]) });

  it('takes one dispatch', () => {
    const packed = permute(source([2, 2, 9, 4]), [0, 2, 1, 3]);
    const [query, key] = [0, 3].map((head) => scaled(sliceAxis(packed, 1, head, 3)));
    const appends = [append(key.output), append(sliceAxis(packed, 1, 6, 3))];
    return expectDispatches(1, [query, key, ...appends], [query, ...appends]);
  });

  it('takes one dispatch for halves too, and keeps the bits of those that it only moves', () => {
    const [query, key] = [0, 1].map(() => ({ ...scaled(source(shape)), output: target(shape, 'f16') }));
    const bits = Uint16Array.from({ length: 48 }, (_, index) => (index % 2 ? 0x7c01 : 0x8001) + index);
    const appends = [key.output, source(shape, { format: 'f16', fill: bits })].map((tokens) => ({
      ...append(tokens),
      output: source([2, 3, 5, 4], { format: 'f16' }),
    }));
    return expectDispatches(1, [query, key, ...appends], [query, ...appends], 0);
  });

  it('stores tokens that are needed again, and waits for a map that another reads', async () => {
    const key = scaled(source(shape));
    const stored = append(key.output);
    await expectDispatches(2, [key, stored], [key, stored]);
    const twice = scaled(key.output);
    const chained = append(twice.output);
    await expectDispatches(2, [key, twice, chained], [chained]);
  });
});

describe.runIf(hasGpu)('steps that give scalars', () => {
  const map = (format, expression, ...inputs) => {
    const { shape } = inputs[0];
    return {
      kind: 'map',
      inputs: inputs.map((view) => broadcastTo(view, shape)),
      output: target(shape, format),
      expression,
    };
  };
  const scalar = ({ output }) => denseView(output.storage, []);

  /** The zero point and the levels are not clamped, so they wrap. */
  function quantizing(length) {
    const x = source([1, length, 1], { offset: 3 });
    const [least, most] = ['min', 'max'].map((operation) => ({
      kind: 'reduce',
      operation,
      inputs: [x],
      output: target([1, 1]),
    }));
    const scale = map('f32', call('div', call('sub', first, second), literal(600, 'f32')), scalar(most), scalar(least));
    const level = castExpression(call('roundEven', call('div', first, second)), 'int32');
    const zero = map('i8', level, scalar(least), scale.output);
    const levels = map('u8', call('div', level, operand(2, 'i32')), x, scale.output, zero.output);
    const doubled = map('f32', call('add', first, first), scale.output);
    return { steps: [least, most, scale, zero, levels, doubled], outputs: [zero, levels, doubled] };
  }

  it.each([
    [1, 2501],
    [5, 40_000],
  ])('take %i dispatches to quantise %i elements', (count, length) => {
    const { steps, outputs } = quantizing(length);
    return expectDispatches(count, steps, outputs, 0);
  });

  it('wait for a map that they read', () => {
    const square = map('f32', call('mul', first, first), source([]));
    const scaled = map('f32', call('mul', first, second), source([1, 9, 1]), square.output);
    const most = { kind: 'reduce', operation: 'max', inputs: [scaled.output], output: target([1, 1]) };
    return expectDispatches(2, [square, scaled, most], [most], 0);
  });
});
