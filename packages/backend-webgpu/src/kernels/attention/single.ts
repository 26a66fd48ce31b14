// Attention with a group for each query, as when a decoder adds a token. Its threads first share out a block of keys
// to score them. Then each takes one quad of the values' features and every few keys, with a softmax of its own.
import type { AttentionStep } from '@tensel/ir/internal';
import { repeat } from '../../wgsl/shader.ts';
import { type Kernel, quadsOf } from '../kernel.ts';
import type { Division } from './common.ts';

export const SINGLE_BLOCK = 128;
/** Threads that share one key's product, so that they read adjacent memory. */
const TEAM = 4;
const MOST_QUADS = 32;
const LEAST_QUADS = 8;

export function singleQuadsFor({ output }: AttentionStep): number {
  return Math.min(MOST_QUADS, Math.max(LEAST_QUADS, 2 ** Math.ceil(Math.log2(quadsOf(output.shape[3])))));
}

/** The statements that follow those of `beginAttention`. */
export function singleQueryCode(kernel: Kernel, step: AttentionStep, { quads }: Division): string {
  const lanes = kernel.groupSize / quads;
  const keysAtOnce = kernel.groupSize / TEAM;
  const keysPerTeam = SINGLE_BLOCK / keysAtOnce;
  const keysPerLane = SINGLE_BLOCK / lanes;
  kernel.declare(`
    var<workgroup> products: array<f32, ${SINGLE_BLOCK * TEAM}>;
    var<workgroup> scores: array<f32, ${SINGLE_BLOCK}>;
    var<workgroup> sums: array<vec4f, ${kernel.groupSize}>;
    var<workgroup> softmaxes: array<vec2f, ${lanes}>;`);
  const fourOf = (four: number, piece: (key: number) => string, separator?: string): string =>
    repeat(4, (index) => piece(4 * four + index), separator);
  const addFour = (four: number): string => `{
    let seen = vec4(${fourOf(four, (key) => `scores[lane + ${key * lanes}]`, ',')});
    let pairs = max(finite(seen).xy, finite(seen).zw);
    let raised = max(largest, max(pairs.x, pairs.y));
    let factor = weigh(vec4(largest), vec4(raised)).x;
    let weights = weigh(seen, vec4(raised));
    sum = sum * factor + mat4x4(${fourOf(four, (key) => `value${key}`, ',')}) * weights;
    total = total * factor + dot(weights, vec4(1f));
    largest = raised;
  }`;
  // Past the end, the last key stands in with a weight of 0. So all loads of a block are under way together.
  return `
    let lane = local >> ${Math.log2(quads)};
    let quad = firstQuad + (local & ${quads - 1});
    var largest = lowest;
    var total = 0f;
    var sum = vec4f();
    for (var block = first; block < end; block += ${SINGLE_BLOCK}) {
      ${repeat(keysPerLane, (key) => `let value${key} = valueQuad(sequence, keyHead, min(block + lane + ${key * lanes}, end - 1), quad);`)}
      ${repeat(keysPerTeam, (key) => `var product${key} = 0f;`)}
      for (var iteration = 0; iteration < ${Math.ceil(quadsOf(step.inputs[0].shape[3]) / TEAM)}; iteration++) {
        let own = iteration * ${TEAM} + (local & ${TEAM - 1});
        let query = queryQuad(sequence, head, firstRow, own);
        let key = block + (local >> ${Math.log2(TEAM)});
        ${repeat(keysPerTeam, (key) => `product${key} += dot(query, keyQuad(sequence, keyHead, min(key + ${key * keysAtOnce}, end - 1), own));`)}
      }
      ${repeat(keysPerTeam, (key) => `products[local + ${key * kernel.groupSize}] = product${key};`)}
      workgroupBarrier();
      if (local < ${SINGLE_BLOCK}) {
        let product = ${repeat(TEAM, (member) => `products[local * ${TEAM} + ${member}]`, '+')};
        scores[local] = scoreOf(sequence, head, firstRow, min(block + local, end - 1), product, block + local < end);
      }
      workgroupBarrier();
      ${repeat(keysPerLane / 4, addFour)}
    }
    sums[local] = sum;
    if (quad == firstQuad) { softmaxes[lane] = vec2(largest, total); }
    workgroupBarrier();
    if (lane > 0 || quad >= ${quadsOf(step.output.shape[3])}) { return; }
    for (var other = 1; other < ${lanes}; other++) { largest = max(largest, softmaxes[other].x); }
    total = 0;
    sum = vec4f();
    for (var other = 0; other < ${lanes}; other++) {
      let factor = weigh(vec4(softmaxes[other].x), vec4(largest)).x;
      total += softmaxes[other].y * factor;
      sum += sums[other * ${quads} + local] * factor;
    }
    finish(sequence, head, firstRow, quad, split, sum, largest, total);`;
}
