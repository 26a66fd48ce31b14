// Products of one to four rows with constant weights, as for a decoder's token. They wait on memory and on the dispatch
// itself, so the whole of a group shares the sums of a few columns, and one dispatch takes several products.
import { type MatmulStep, type NormStep, resultTypeOf, type Step } from '@tensel/ir/internal';
import type { Width } from '../../wgsl/access.ts';
import { repeat } from '../../wgsl/shader.ts';
import { declareEpilogue, declareStore, storesVectors } from '../epilogue.ts';
import { isAligned, type Kernel, quadsOf, type StepDispatch } from '../kernel.ts';
import { leftQuadReader, rightFactorOf } from './factors.ts';
import { productOf } from './product.ts';
import { sumsFor } from './sums.ts';

const MOST_ROWS = 4;
const LEAST_DEPTH = 128;
const WANTED_GROUPS = 96;
/** Quads of columns in a group. Two are a sector of memory. */
const LEAST_ACROSS = 2;
const MOST_ACROSS = 32;
/** Quads of depth whose loads a thread has under way together. */
const MOST_UNROLLED = 4;

export function hasFewRows(step: Step): step is MatmulStep {
  if (step.kind !== 'matmul') return false;
  const [left, right] = step.inputs;
  const [, , rows, depth] = left.shape;
  const isFew = rows <= MOST_ROWS && rows === step.output.shape[0];
  return isFew && depth >= LEAST_DEPTH && isAligned(left) && right.storage.constant !== undefined;
}

/** Declares `sumOver(value, localId, across)`: the sum over the group's threads that are a multiple of `across` apart. */
function declareGroupSum(kernel: Kernel, vector: string): void {
  kernel.declare(`
    var<workgroup> shares: array<${vector}, ${kernel.groupSize}>;
    var<workgroup> subtotals: array<${vector}, ${MOST_ACROSS}>;
    fn sumOver(value: ${vector}, localId: u32, across: u32) -> ${vector} {
      shares[localId] = value;
      workgroupBarrier();
      if (localId < ${MOST_ACROSS}) {
        subtotals[localId] = ${repeat(kernel.groupSize / MOST_ACROSS, (index) => `shares[localId + ${index * MOST_ACROSS}]`, '+')};
      }
      workgroupBarrier();
      var sum = ${vector}();
      for (var index = 0u; index < ${MOST_ACROSS}; index += across) { sum += subtotals[index + localId % across]; }
      return sum;
    }`);
}

interface LeftFactor {
  /** Statements that every thread runs first. */
  prologue: string;
  /** Code for four terms of a row, from `k` on. */
  read(row: number): string;
}

function plainLeft(kernel: Kernel, step: MatmulStep): LeftFactor {
  const [left] = step.inputs;
  const read = leftQuadReader(kernel, productOf(step));
  const [offset, rowStep] = [kernel.int(left.offset), kernel.int(left.strides[2])];
  return { prologue: '', read: (row) => read(`${offset} + ${row} * ${rowStep}`, 'k') };
}

/** Every group finds the rows' means and scales for itself, and normalises what it reads. */
function normalisedLeft(kernel: Kernel, norm: NormStep): LeftFactor {
  const [{ storage, offset, shape }] = norm.inputs;
  const [rows, size] = shape;
  const [read, start] = [kernel.reader(storage, 4), kernel.int(offset)];
  const quad = (row: number): string => read(`${start} + ${row * size} + k`);
  declareEpilogue(kernel, norm, 4, 'normalised');
  const averageOf = (term: (row: number) => string): string => `
    sums = vec4f();
    for (var k = 4 * local; k < ${size}; k += ${4 * kernel.groupSize}) { ${repeat(rows, (row) => `sums[${row}] += ${term(row)};`)} }
    sums = sumOver(sums, localId, 1);`;
  const centring = (): string => `
    ${averageOf((row) => `dot(${quad(row)}, vec4(1f))`)}
    ${repeat(rows, (row) => `means[${row}] = divideClosely(sums[${row}], ${kernel.float(size)});`)}`;
  const prologue = `
    var sums = vec4f();
    var means = vec4f();
    ${norm.centred ? centring() : ''}
    ${averageOf((row) => `dot(${quad(row)} - means[${row}], ${quad(row)} - means[${row}])`)}
    let scales = inverseSqrt(sums / ${size} + ${kernel.float(norm.epsilon)});`;
  return { prologue, read: (row) => `normalised(${row}, k, (${quad(row)} - means[${row}]) * scales[${row}])` };
}

interface Layout {
  across: number;
  width: Width;
  firstGroup: number;
}

function productCode(kernel: Kernel, step: MatmulStep, index: number, left: LeftFactor, layout: Layout): string {
  const { across, width, firstGroup } = layout;
  const [rows, columns] = step.output.shape;
  const product = productOf(step);
  const { depth } = product;
  const right = rightFactorOf(kernel, product);
  const sums = sumsFor(kernel, step, rows, 1);
  const store = `store${index}`;
  declareStore(kernel, step, width, store);

  const stride = (4 * kernel.groupSize) / across;
  const iterations = Math.ceil(depth / stride);
  const unrolled = Math.ceil(iterations / Math.ceil(iterations / MOST_UNROLLED));
  const eachRow = (piece: (row: number) => string): string => repeat(rows, piece);
  const accumulate = (part: number): string => `{
    let wanted = firstDepth + ${part * stride} + 4 * i32(localId / ${across});
    let k = min(wanted, ${4 * quadsOf(depth) - 4});
    let rights = ${right.lines('0', 'k', 'rightColumn', 4)};
    ${eachRow((row) => `let left${row} = ${sums.prepare(left.read(row))};`)}
    ${sums.start}
    ${repeat(4, (lane) => `{ let right0 = rights[${lane}]; ${sums.add(lane)} }`)}
    ${sums.finish}
    ${eachRow((row) => `total${row} += select(vec4<${sums.sum}>(), sum${row}_0, wanted < depth);`)}
  }`;
  const storeRow = (row: number): string =>
    width === 4
      ? `${store}(${row}, column, total${row});`
      : `for (var lane = 0; lane < min(4, columns - column); lane++) { ${store}(${row}, column + lane, total${row}[lane]); }`;
  return `{
    ${kernel.ints({ columns, firstGroup })}
    const depth = ${depth};
    const p = 0;
    const q = 0;
    let firstColumn = (group - firstGroup) * ${4 * across};
    if (firstColumn >= 0 && firstColumn < columns) {
      let column = firstColumn + 4 * i32(localId % ${across});
      let rightStart = ${right.start};
      let rightColumn = min(column, (columns - 1) & ~3);
      ${sums.prologue(() => 'column')}
      ${eachRow((row) => `var total${row} = vec4<${sums.sum}>();`)}
      for (var firstDepth = 0; firstDepth < depth; firstDepth += ${unrolled * stride}) { ${repeat(unrolled, accumulate)} }
      ${eachRow((row) => `total${row} = sumOver(total${row}, localId, ${across});`)}
      if (localId < ${across} && column < columns) { ${eachRow(storeRow)} }
    }
  }`;
}

/** Whether one step's epilogue reads what another has written. */
function feeds(earlier: MatmulStep, later: MatmulStep): boolean {
  return later.epilogue?.operands.some(({ storage }) => storage === earlier.output.storage) ?? false;
}

/**
 * The steps have one left factor, which is the result of `norm` if that is given. A step may read the very output of the
 * one before it, as in a gated unit: the same threads then do both.
 */
export function fewRowsKernel(kernel: Kernel, steps: readonly MatmulStep[], norm?: NormStep): StepDispatch {
  const follows = steps.map((step, index) => index > 0 && feeds(steps[index - 1], step));
  const quads = steps.map(({ output }) => quadsOf(output.shape[1]));
  const allQuads = quads.reduce((sum, count, index) => sum + (follows[index] ? 0 : count), 0);
  let across = LEAST_ACROSS;
  while (across < MOST_ACROSS && allQuads >= 2 * across * WANTED_GROUPS) across *= 2;
  const width = steps.every(storesVectors) ? 4 : 1;

  declareGroupSum(kernel, `vec4<${resultTypeOf(steps[0])}>`);
  const left = norm ? normalisedLeft(kernel, norm) : plainLeft(kernel, steps[0]);
  let [firstGroup, groups] = [0, 0];
  const products = steps.map((step, index) => {
    if (!follows[index]) [firstGroup, groups] = [groups, groups + Math.ceil(quads[index] / across)];
    return productCode(kernel, step, index, left, { across, width, firstGroup });
  });
  return kernel.forEachGroup(groups, left.prologue + products.join('\n'));
}
