// The rules that `step.ts` states, as checks.

import {
  bytesOf,
  type Expression,
  flatten,
  formatShape,
  indicesTo,
  isFloatType,
  type ScalarType,
  sameShape,
  sizeOf,
} from '@tensel/ops/internal';
import { formats, isByteFormat } from './format.ts';
import {
  type AppendStep,
  type AttentionStep,
  type ConvStep,
  type EpilogueStep,
  isOnBytes,
  type MapStep,
  type MatmulStep,
  type PoolStep,
  readsOf,
  resultTypeOf,
  type Step,
  takesEpilogue,
} from './step.ts';
import { isDense, spanOf, type View } from './view.ts';

export type Check = (holds: boolean, rule: string) => void;

function checkView(view: View, check: Check): void {
  const { storage, shape, strides, offset } = view;
  check(storage.type === formats[storage.format].type, "a storage's type follows from its format");
  const { constant = storage } = storage;
  check(constant.format === storage.format && constant.length === storage.length, 'a constant fits its storage');
  check(shape.length === strides.length, 'a view has a stride for each axis');
  check([...shape, ...strides, offset].every(Number.isSafeInteger), "a view's numbers are whole");
  if (sizeOf(shape) === 0) return;
  const [first, last] = spanOf(view);
  check(first >= 0 && last < storage.length, 'a view lies inside its storage');
}

/** A sufficient condition, which every slice of a permutation meets: each axis steps over all the finer ones. */
function writesEachPlaceOnce({ shape, strides }: View): boolean {
  const axes = indicesTo(shape.length).filter((axis) => shape[axis] > 1);
  let reach = 0;
  for (const axis of axes.sort((a, b) => Math.abs(strides[a]) - Math.abs(strides[b]))) {
    if (Math.abs(strides[axis]) <= reach) return false;
    reach += (shape[axis] - 1) * Math.abs(strides[axis]);
  }
  return true;
}

function checkExpression(expression: Expression, operands: ScalarType[], result: ScalarType, check: Check): void {
  check(expression.type === result, "an expression has its output's type");
  for (const { node } of flatten(expression).nodes) {
    if (node.kind === 'operand') check(operands[node.index] === node.type, "an operand has its view's type");
    if (node.kind !== 'call') continue;
    const values = node.instruction === 'select' ? node.args.slice(1) : node.args;
    check(
      values.every(({ type }) => type === values[0].type),
      "an instruction's arguments have one type",
    );
  }
}

function checkBytes(step: ConvStep | PoolStep | MatmulStep, check: Check): void {
  const [a, b = a, ...zeroPoints] = step.inputs;
  check(isByteFormat(a.storage.format) && isByteFormat(b.storage.format), 'its integers are bytes');
  if (step.kind === 'pool') {
    check(step.operation === 'max', 'a pool of bytes takes the largest');
    return;
  }
  const described = zeroPoints.map(({ storage, shape }) => storage.type + formatShape(shape)).join();
  check(described === `i32[],i32[${step.output.shape[1]}]`, 'its zero points are one integer, and one for each column');
}

function checkProduct(step: ConvStep | PoolStep | MatmulStep, check: Check): void {
  const { output } = step;
  const [a, b] = step.inputs;
  const type = resultTypeOf(step);
  if (isOnBytes(step)) checkBytes(step, check);
  else check(isFloatType(type) && step.inputs.every(({ storage }) => storage.type === type), 'it has one float type');
  if (step.kind === 'matmul') {
    const [p, q, rows, depth] = a.shape;
    check(a.shape.length === 4 && sameShape(b.shape, [p, q, depth, b.shape[3]]), 'the factors fit each other');
    check(depth === 1 || a.strides[3] === 1, 'the left factor is adjacent along its depth');
    check(sameShape(output.shape, [p * q * rows, b.shape[3]]), 'the output fits the factors');
  } else {
    const [batch, , , channels] = a.shape;
    const columns = step.kind === 'conv' ? b.shape[0] : channels;
    check(a.shape.length === 4 && isDense(a), 'the input is dense, with four axes');
    check(sameShape(output.shape, [batch * sizeOf(step.window.outputSize), columns]), 'the output has a row a pixel');
    if (step.kind === 'conv') {
      const fits = sameShape(b.shape, [columns, ...step.window.size, channels / step.groups]);
      check(fits && columns % step.groups === 0, 'the weights fit the window, the channels and the groups');
    }
  }
}

function checkEpilogue(step: EpilogueStep, check: Check): void {
  const { epilogue, output } = step;
  const { type } = output.storage;
  check(output.shape[1] === 1 || output.strides[1] === 1, "the output's columns are adjacent");
  check(epilogue !== undefined || type === resultTypeOf(step), 'only an epilogue changes the type');
  if (!epilogue) return;
  const types = [resultTypeOf(step), ...epilogue.operands.map(({ storage }) => storage.type)];
  checkExpression(epilogue.expression, types, type, check);
  check(
    types.every((each) => bytesOf(each) === bytesOf(type)),
    "an epilogue's types are equally wide",
  );
  for (const { shape, strides } of epilogue.operands) {
    check(sameShape(shape, output.shape), "an epilogue's operand has the output's shape");
    check(
      shape[1] === 1 || strides[1] === 0 || strides[1] === 1,
      "an epilogue's operand has a column stride of 0 or 1",
    );
  }
}

const isAdjacent = ({ shape, strides }: View): boolean => shape[3] === 1 || strides[3] === 1;

function isPerBatch({ storage, shape }: View, batch: number): boolean {
  return storage.type === 'i32' && sameShape(shape, [batch]);
}

function checkAttention({ inputs, output }: AttentionStep, check: Check): void {
  const [query, key, value, counts, firstPlaces, bias] = inputs;
  const [batch, heads, queries, size] = query.shape;
  const [, keyHeads, capacity, valueSize] = value.shape;
  const floats = [query, key, value, output];
  check(
    floats.every((view) => view.storage.type === 'f32' && view.shape.length === 4 && isAdjacent(view)),
    'its features are adjacent floats',
  );
  check(
    sameShape(key.shape, [batch, keyHeads, capacity, size]) && value.shape[0] === batch,
    'queries, keys and values fit each other',
  );
  check(heads % keyHeads === 0 && sizeOf(key.shape) > 0, 'the heads share some keys');
  check(sameShape(output.shape, [batch, heads, queries, valueSize]), 'the output fits the queries and the values');
  check(isPerBatch(counts, batch) && isPerBatch(firstPlaces, batch), 'each sequence has a count and a place');
  if (!bias) return;
  check(
    bias.storage.type === 'f32' && sameShape(bias.shape, [batch, heads, queries, capacity]),
    'the bias fits the scores',
  );
  check(isAdjacent(bias) || bias.strides[3] === 0, "the bias's last stride is 0 or 1");
}

function checkAppend({ inputs: [tokens, places], output }: AppendStep, check: Check): void {
  check(output.shape.length === 4 && isDense(output), 'the cache is dense, with four axes');
  check(
    tokens.storage.type === output.storage.type && sameShape(tokens.shape.with(2, 0), output.shape.with(2, 0)),
    'the tokens fit the cache',
  );
  check(isPerBatch(places, output.shape[0]), 'each sequence has a place');
}

type AxisStep = Exclude<Step, AttentionStep | AppendStep | MapStep | ConvStep | PoolStep | MatmulStep>;
type Signature = readonly (readonly [ScalarType, ...shape: number[]])[];

/** The type and shape that each input, and then the output, has to have. */
function signatureOf(step: AxisStep): Signature {
  const { inputs, output } = step;
  const { type } = inputs[step.kind === 'scatter' ? 1 : 0].storage;
  const float = isFloatType(type) ? type : 'f32';
  const [outer, size, inner] = inputs[0].shape;
  const [, count] = output.shape;
  switch (step.kind) {
    case 'reduce': {
      const input = step.operation === 'mean' ? float : type;
      const result = step.operation === 'argMax' || step.operation === 'argMin' ? 'i32' : type;
      return [
        [input, outer, Math.max(size, 1), inner],
        [result, outer, inner],
      ];
    }
    case 'softmax':
    case 'norm':
      return [
        [float, outer, size],
        [step.kind === 'norm' ? output.storage.type : float, outer, size],
      ];
    case 'scan':
      return [
        [type, outer, size, inner],
        [type, outer, size, inner],
      ];
    case 'topK':
      return [
        [type, outer, size],
        ['i32', outer, Math.min(count, size)],
      ];
    case 'gather':
      return [
        [type, outer, size, inner],
        ['i32', count],
        [type, outer, count, inner],
      ];
    case 'resample': {
      const taps = inputs[1].shape[1];
      return [
        [float, outer, size, inner],
        ['i32', count, taps],
        [float, count, taps],
        [float, outer, count, inner],
      ];
    }
    case 'forest': {
      const [, trees, branches, , votes] = inputs.map(({ shape }) => shape[0]);
      return [
        [float, outer, size],
        ['i32', trees],
        ['i32', branches, 4],
        [float, branches],
        ['i32', votes],
        [float, votes],
        [float, outer, count],
      ];
    }
    case 'scatter':
      return [
        ['i32', outer],
        [type, outer, count],
        [type, output.shape[0], count],
      ];
  }
}

function checkAxisStep(step: AxisStep, check: Check): void {
  const views = [...step.inputs, step.output];
  const describe = (signature: Signature): string =>
    signature.map(([type, ...shape]) => type + formatShape(shape)).join(', ');
  const expected = describe(signatureOf(step));
  check(
    describe(views.map(({ storage, shape }) => [storage.type, ...shape])) === expected,
    `its views are ${expected}`,
  );
  check((step.kind === 'norm' ? step.inputs : views).every(isDense), 'its views are dense');
}

export function checkStep(step: Step, check: Check): void {
  const { inputs, output } = step;
  for (const view of [...readsOf(step), output]) checkView(view, check);
  check(sizeOf(output.shape) > 0, 'the output is not empty');
  check(writesEachPlaceOnce(output), 'no place is written twice');
  if (step.kind === 'map') {
    check(
      inputs.every(({ shape }) => sameShape(shape, output.shape)),
      'inputs and output have one shape',
    );
    const types = inputs.map(({ storage }) => storage.type);
    checkExpression(step.expression, types, output.storage.type, check);
  } else if (step.kind === 'conv' || step.kind === 'pool' || step.kind === 'matmul') checkProduct(step, check);
  else if (step.kind === 'attention') checkAttention(step, check);
  else if (step.kind === 'append') checkAppend(step, check);
  else checkAxisStep(step, check);
  if (takesEpilogue(step)) checkEpilogue(step, check);
}
