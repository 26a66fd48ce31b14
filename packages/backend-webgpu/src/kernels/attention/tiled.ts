// Attention for many queries. A group takes a tile of them through blocks of keys, as two matrix products whose factors
// pass through workgroup memory in chunks, so that heads of any size fit 16 KiB. A thread has four queries, which lie
// side by side in its vectors of scores, and four keys of each block.
import type { AttentionStep } from '@tensel/ir/internal';
import { repeat } from '../../wgsl/shader.ts';
import { type Kernel, quadsOf } from '../kernel.ts';
import type { Division } from './common.ts';

const ACROSS = 16;
const DOWN = 8;
export const TILED_GROUP_SIZE = ACROSS * DOWN;
export const TILED_QUERIES = 4 * DOWN;
export const TILED_BLOCK = 4 * ACROSS;
const CHUNK_QUADS = 4;
const CHUNK_KEYS = 16;
const MOST_QUADS = 2 * ACROSS;

// Rows in workgroup memory are padded, so that neighbouring threads use different banks.
const KEY_PITCH = TILED_BLOCK + 2;
const QUERY_PITCH = TILED_QUERIES + 2;
const WEIGHT_PITCH = TILED_BLOCK + 1;
const QUERIES_START = CHUNK_QUADS * KEY_PITCH;

export function tiledQuadsFor({ output }: AttentionStep): number {
  return quadsOf(output.shape[3]) > ACROSS ? MOST_QUADS : ACROSS;
}

const four = (piece: (index: number) => string, separator?: string): string => repeat(4, piece, separator);

/** Adds the products of the tile's queries and the block's keys to `scores0` and its like. */
function scoringCode(size: number): string {
  const multiply = (quad: number): string => `{
    let queries = transpose(mat4x4(${four((row) => `staged[${QUERIES_START + quad * QUERY_PITCH + row * DOWN} + y]`, ',')}));
    ${four((key) => `let key${key} = staged[${quad * KEY_PITCH + key * ACROSS} + x];`)}
    ${four((lane) => four((key) => `scores${key} = fma(queries[${lane}], vec4(key${key}[${lane}]), scores${key});`))}
  }`;
  const halves = TILED_BLOCK / TILED_QUERIES;
  return `
    for (var chunk = 0; chunk < ${quadsOf(size)}; chunk += ${CHUNK_QUADS}) {
      let line = localId / ${CHUNK_QUADS};
      let quad = localId % ${CHUNK_QUADS};
      let query = queryQuad(sequence, head, min(firstRow + i32(line), rows - 1), chunk + i32(quad));
      ${repeat(halves, (half) => `let keys${half} = keyQuad(sequence, keyHead, min(block + i32(line) + ${half * TILED_QUERIES}, end - 1), chunk + i32(quad));`)}
      workgroupBarrier();
      staged[${QUERIES_START} + quad * ${QUERY_PITCH} + line] = query;
      ${repeat(halves, (half) => `staged[quad * ${KEY_PITCH} + line + ${half * TILED_QUERIES}] = keys${half};`)}
      workgroupBarrier();
      ${repeat(CHUNK_QUADS, multiply)}
    }`;
}

/** Adds the block's weighted values to the sums of one slab of features. */
function mixingCode(slab: number): string {
  const loads = CHUNK_KEYS / DOWN;
  const add = (key: number): string => `{
    let weight = weights[y * ${WEIGHT_PITCH} + chunk * ${CHUNK_KEYS} + ${key}];
    let value = staged[${key * ACROSS} + x];
    ${four((row) => `sum${slab}_${row} = fma(vec4(weight[${row}]), value, sum${slab}_${row});`)}
  }`;
  return `
    for (var chunk = 0u; chunk < ${TILED_BLOCK / CHUNK_KEYS}; chunk++) {
      let key = block + i32(chunk * ${CHUNK_KEYS} + y);
      ${repeat(loads, (load) => `let values${load} = valueQuad(sequence, keyHead, min(key + ${load * DOWN}, end - 1), firstQuad + ${slab * ACROSS} + i32(x));`)}
      workgroupBarrier();
      ${repeat(loads, (load) => `staged[localId + ${load * TILED_GROUP_SIZE}] = values${load};`)}
      workgroupBarrier();
      ${repeat(CHUNK_KEYS, add)}
    }`;
}

/** The statements that follow those of `beginAttention`. */
export function tiledCode(kernel: Kernel, step: AttentionStep, { quads }: Division): string {
  const slabs = quads / ACROSS;
  const eachSum = (piece: (sum: string, row: number, slab: number) => string): string =>
    repeat(slabs, (slab) => four((row) => piece(`sum${slab}_${row}`, row, slab)));
  kernel.declare(`
    var<workgroup> staged: array<vec4f, ${QUERIES_START + CHUNK_QUADS * QUERY_PITCH}>;
    var<workgroup> weights: array<vec4f, ${DOWN * WEIGHT_PITCH}>;`);
  const adjust = (index: number): string => `{
    let key = block + i32(x) + ${index * ACROSS};
    let isSeen = vec4(key < end) & (vec4(key) >= places - before) & (vec4(key) <= places + after);
    scores${index} = vec4(${four((row) => `scoreOf(sequence, head, inside[${row}], min(key, end - 1), scores${index}[${row}], isSeen[${row}])`, ',')});
  }`;
  // Past the end, the last query and the last key stand in. Such a key gets a weight of 0.
  return `
    let x = localId % ${ACROSS};
    let y = (localId / ${ACROSS}) % ${DOWN};
    let own = firstRow + i32(y) + vec4(0, 1, 2, 3) * ${DOWN};
    let inside = min(own, vec4(rows - 1));
    let places = firstPlace + inside;
    var largest = vec4(lowest);
    var total = vec4f();
    ${eachSum((sum) => `var ${sum} = vec4f();`)}
    for (var block = first; block < end; block += ${TILED_BLOCK}) {
      ${four((key) => `var scores${key} = vec4f();`)}
      ${scoringCode(step.inputs[0].shape[3])}
      ${four(adjust)}
      weights[y * ${WEIGHT_PITCH} + x] = max(max(finite(scores0), finite(scores1)), max(finite(scores2), finite(scores3)));
      workgroupBarrier();
      var raised = largest;
      for (var other = 0u; other < ${ACROSS}; other++) { raised = max(raised, weights[y * ${WEIGHT_PITCH} + other]); }
      workgroupBarrier();
      let factors = weigh(largest, raised);
      largest = raised;
      total *= factors;
      ${eachSum((sum, row) => `${sum} *= factors[${row}];`)}
      ${four((key) => `{ let weight = weigh(scores${key}, largest); total += weight; weights[y * ${WEIGHT_PITCH} + x + ${key * ACROSS}] = weight; }`)}
      ${repeat(slabs, mixingCode)}
    }
    workgroupBarrier();
    weights[y * ${WEIGHT_PITCH} + x] = total;
    workgroupBarrier();
    total = vec4f();
    for (var other = 0u; other < ${ACROSS}; other++) { total += weights[y * ${WEIGHT_PITCH} + other]; }
    ${eachSum(
      (sum, row, slab) => `{
        let quad = firstQuad + ${slab * ACROSS} + i32(x);
        if (own[${row}] < rows && quad < ${quadsOf(step.output.shape[3])}) {
          finish(sequence, head, own[${row}], quad, split, ${sum}, largest[${row}], total[${row}]);
        }
      }`,
    )}`;
}
