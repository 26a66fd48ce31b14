// What the two attention kernels share: where a group works, how scores are made, and how results leave.
// A softmax is kept online as its `largest` score so far, the `total` of the weights, and the weighted `sum` of values.
import { type AttentionStep, createStorage, type Storage, type View } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { repeat } from '../../wgsl/shader.ts';
import { isAligned, type Kernel, quadsOf, type StepDispatch } from '../kernel.ts';

/** Places are clamped to this, and a reach to twice this, so that their sums fit 32 bits. No tensor is as long. */
const FARTHEST = 2 ** 29;

/** WGSL lets a GPU assume that numbers are finite, so -Infinity is only moved and told by its bits. */
const SOFTMAX = `
  const lowest = -0x1.fffffep127f;
  fn isHidden(scores: vec4f) -> vec4<bool> { return bitcast<vec4u>(scores) == vec4(0xff800000u); }
  fn finite(scores: vec4f) -> vec4f { return select(scores, vec4(lowest), isHidden(scores)); }
  fn weigh(scores: vec4f, largest: vec4f) -> vec4f {
    let below = finite(scores) - largest;
    return select(exp(below), vec4f(), isHidden(scores) | (below < vec4(-87f)));
  }`;

/** How the work of one head is divided among groups. */
export interface Division {
  /** Queries in a group. */
  readonly queries: number;
  /** Quads of the values' features in a group. */
  readonly quads: number;
  /** Groups that share the keys. If there are several, a second dispatch merges their results. */
  readonly splits: number;
}

/** For each split and query, the quads of `sum`, and then one that begins with `largest` and `total`. */
export function partialsFor({ output }: AttentionStep, splits: number): Storage {
  return createStorage('f32', splits * sizeOf(output.shape.slice(0, 3)) * 4 * (quadsOf(output.shape[3]) + 1));
}

export function groupCountOf({ output }: AttentionStep, { queries, quads, splits }: Division): number {
  const [batch, heads, rows, valueSize] = output.shape;
  return batch * heads * Math.ceil(rows / queries) * Math.ceil(quadsOf(valueSize) / quads) * splits;
}

function startOf(kernel: Kernel, { offset, strides }: View): string {
  const [sequenceStep, headStep, rowStep] = strides.slice(0, 3).map((stride) => kernel.int(stride));
  return `${kernel.int(offset)} + sequence * ${sequenceStep} + head * ${headStep} + row * ${rowStep}`;
}

/** Code for the sequence's count or place. One that is known, and the same for all, needs no buffer. */
function numberIn(kernel: Kernel, { storage, offset, strides }: View): string {
  if (storage.constant && storage.length === 1) return kernel.int(storage.constant.read()[0] as number);
  return kernel.reader(storage)(`${kernel.int(offset)} + sequence * ${kernel.int(strides[0])}`);
}

/** Declares `name(sequence, head, row, quad)`, which gives four features, and zeros past the last. */
function declareQuadReader(kernel: Kernel, name: string, view: View): void {
  const size = view.shape[3];
  const isVector = isAligned(view);
  const read = kernel.reader(view.storage, isVector ? 4 : 1);
  const feature = (lane: number): string =>
    `select(0, ${read(`start + min(4 * quad + ${lane}, ${size - 1})`)}, 4 * quad + ${lane} < ${size})`;
  const vector = (): string => `select(vec4f(), ${read(`start + 4 * min(quad, ${size / 4 - 1})`)}, quad < ${size / 4})`;
  kernel.declare(`fn ${name}(sequence: i32, head: i32, row: i32, quad: i32) -> vec4f {
    let start = ${startOf(kernel, view)};
    return ${isVector ? vector() : `vec4f(${repeat(4, feature, ',')})`};
  }`);
}

/** Declares `scoreOf(sequence, head, row, key, product, isSeen)`. Row and key lie inside the bias, seen or not. */
function declareScore(kernel: Kernel, { inputs, scale, softcap }: AttentionStep): void {
  const bias: View | undefined = inputs[5];
  const scaled = `product * ${kernel.float(softcap ? scale / softcap : scale)}`;
  const addend = bias && kernel.reader(bias.storage)(`${startOf(kernel, bias)} + key * ${kernel.int(bias.strides[3])}`);
  kernel.declare(`fn scoreOf(sequence: i32, head: i32, row: i32, key: i32, product: f32, isSeen: bool) -> f32 {
    let score = ${softcap ? `${kernel.float(softcap)} * safeTanh(${scaled})` : scaled};
    let bias = ${addend ?? '0f'};
    return select(${kernel.float(-Infinity)}, score + bias, isSeen && bitcast<u32>(bias) != 0xff800000u);
  }`);
}

const FINISH =
  'fn finish(sequence: i32, head: i32, row: i32, quad: i32, split: i32, sum: vec4f, largest: f32, total: f32)';

function declareOutput(kernel: Kernel, { output, whenBlind }: AttentionStep): void {
  const size = output.shape[3];
  const isVector = isAligned(output);
  const { write } = kernel.access(output.storage, isVector ? 4 : 1);
  const eachLane = (): string =>
    `for (var lane = 0; lane < min(4, ${size} - 4 * quad); lane++) { ${write('place + lane', 'result[lane]')} }`;
  kernel.declare(`${FINISH} {
    let place = ${startOf(kernel, output)} + 4 * quad;
    let result = select(sum / total, vec4(${kernel.float(whenBlind === 'zero' ? 0 : Number.NaN)}), magnitude(total) == 0);
    ${isVector ? write('place', 'result') : eachLane()}
  }`);
}

/** Code for where a query's partial results of a `split` start. */
function partialStart(kernel: Kernel, { output }: AttentionStep): string {
  const [batch, heads, rows] = output.shape.map((size) => kernel.int(size));
  return `(((split * ${batch} + sequence) * ${heads} + head) * ${rows} + row) * ${4 * quadsOf(output.shape[3]) + 4}`;
}

function declarePartialOutput(kernel: Kernel, step: AttentionStep, partials: Storage): void {
  const { write } = kernel.access(partials, 4);
  kernel.declare(`${FINISH} {
    let start = ${partialStart(kernel, step)};
    ${write('start + 4 * quad', 'sum')}
    if (quad == 0) { ${write(`start + ${4 * quadsOf(step.output.shape[3])}`, 'vec4(largest, total, 0, 0)')} }
  }`);
}

/**
 * Declares `queryQuad`, `keyQuad`, `valueQuad`, `scoreOf`, `finish` and the softmax's functions. The statements name the
 * group's `sequence`, `head`, `keyHead`, `firstRow`, `firstQuad` and `split`, and its keys from `first` to before `end`.
 */
export function beginAttention(kernel: Kernel, step: AttentionStep, division: Division, partials?: Storage): string {
  const [query, key, value, counts, firstPlaces] = step.inputs;
  const [, heads, rows, valueSize] = step.output.shape;
  const [, keyHeads, capacity] = key.shape;
  const { queries, quads, splits } = division;
  kernel.declare(SOFTMAX);
  declareQuadReader(kernel, 'queryQuad', query);
  declareQuadReader(kernel, 'keyQuad', key);
  declareQuadReader(kernel, 'valueQuad', value);
  declareScore(kernel, step);
  if (partials) declarePartialOutput(kernel, step, partials);
  else declareOutput(kernel, step);

  const [before, after] = step.reach.map((reach) => Math.min(reach, 2 * FARTHEST));
  const axes = {
    slab: Math.ceil(quadsOf(valueSize) / quads),
    rowTile: Math.ceil(rows / queries),
    split: splits,
    head: heads,
  };
  return `
    if (group >= ${kernel.int(groupCountOf(step, division))}) { return; }
    ${kernel.ints({ rows, capacity, before, after, splits })}
    ${kernel.unravel('group', axes, 'sequence')}
    let keyHead = divide(head, ${kernel.int(heads / keyHeads)}).x;
    let firstRow = rowTile * ${queries};
    let firstQuad = slab * ${quads};
    let firstPlace = clamp(${numberIn(kernel, firstPlaces)}, -${FARTHEST}, ${FARTHEST});
    let firstSeen = max(0, firstPlace + firstRow - before);
    let count = clamp(${numberIn(kernel, counts)}, 0, capacity);
    let endSeen = max(firstSeen, min(count, firstPlace + min(firstRow + ${queries}, rows) + after));
    let span = (divide(endSeen - firstSeen + splits - 1, splits).x + 63) & ~63;
    let first = firstSeen + split * span;
    let end = min(endSeen, first + span);`;
}

/** Joins the softmaxes of all splits. A thread takes one quad of the output. */
export function mergeSplits(kernel: Kernel, step: AttentionStep, partials: Storage, splits: number): StepDispatch {
  const [batch, heads, rows, valueSize] = step.output.shape;
  const quads = quadsOf(valueSize);
  const read = kernel.reader(partials, 4);
  kernel.declare(SOFTMAX);
  declareOutput(kernel, step);
  const body = `
    ${kernel.unravel('thread', { quad: quads, row: rows, head: heads }, 'sequence')}
    var largest = lowest;
    var total = 0f;
    var sum = vec4f();
    for (var split = 0; split < ${kernel.int(splits)}; split++) {
      let start = ${partialStart(kernel, step)};
      let softmax = ${read(`start + ${4 * quads}`)};
      let raised = max(largest, softmax.x);
      let factors = weigh(vec4(largest, softmax.x, 0, 0), vec4(raised, raised, 0, 0));
      sum = sum * factors.x + ${read('start + 4 * quad')} * factors.y;
      total = total * factors.x + softmax.y * factors.y;
      largest = raised;
    }
    finish(sequence, head, row, quad, 0, sum, largest, total);`;
  return kernel.forEach(batch * heads * rows * quads, body);
}
