// Attention as its definition has it, a query at a time, in float64.

import { indicesTo } from '@tensel/ops/internal';
import type { AppendStep, AttentionStep } from '../step.ts';
import type { View } from '../view.ts';
import type { Arrays, Floats } from './arrays.ts';

function placeOf({ strides, offset }: View, ...coordinates: number[]): number {
  return coordinates.reduce((place, coordinate, axis) => place + coordinate * strides[axis], offset);
}

/** One of the numbers that each sequence of a batch has. */
function numberOf(view: View, sequence: number, arrays: Arrays): number {
  return arrays(view.storage)[placeOf(view, sequence)] as number;
}

function attendOnce(step: AttentionStep, arrays: Arrays, sequence: number, head: number, row: number): Float64Array {
  const [query, key, value, counts, firstPlaces, bias] = step.inputs;
  const { scale, softcap, reach, whenBlind } = step;
  const [queries, keys, values] = [query, key, value].map(({ storage }) => arrays(storage) as Floats);
  const [, keyHeads, capacity, size] = key.shape;
  const keyHead = Math.floor((head * keyHeads) / query.shape[1]);
  const place = numberOf(firstPlaces, sequence, arrays) + row;
  const first = Math.max(0, place - reach[0]);
  const end = Math.min(capacity, numberOf(counts, sequence, arrays), place + reach[1] + 1);

  const queryStart = placeOf(query, sequence, head, row);
  const scores = indicesTo(end - first).map((index) => {
    const keyStart = placeOf(key, sequence, keyHead, first + index);
    let product = 0;
    for (let feature = 0; feature < size; feature++)
      product += queries[queryStart + feature] * keys[keyStart + feature];
    const capped = softcap ? softcap * Math.tanh((scale * product) / softcap) : scale * product;
    // In float32, so that a bias of -3.4e38 swallows the score as it does in the graph that this stands for.
    return bias
      ? Math.fround(capped + (arrays(bias.storage)[placeOf(bias, sequence, head, row, first + index)] as number))
      : capped;
  });

  const result = new Float64Array(value.shape[3]);
  const largest = scores.reduce((a, b) => Math.max(a, b), -Infinity);
  if (largest === -Infinity) return result.fill(whenBlind === 'zero' ? 0 : Number.NaN);
  const weights = scores.map((score) => Math.exp(score - largest));
  const total = weights.reduce((a, b) => a + b);
  for (const [index, weight] of weights.entries()) {
    const valueStart = placeOf(value, sequence, keyHead, first + index);
    for (let feature = 0; feature < result.length; feature++)
      result[feature] += (weight / total) * values[valueStart + feature];
  }
  return result;
}

export function runAttention(step: AttentionStep, arrays: Arrays): void {
  const { output } = step;
  const [batch, heads, rows] = output.shape;
  const results = arrays(output.storage) as Floats;
  for (let sequence = 0; sequence < batch; sequence++) {
    for (let head = 0; head < heads; head++) {
      for (let row = 0; row < rows; row++) {
        results.set(attendOnce(step, arrays, sequence, head, row), placeOf(output, sequence, head, row));
      }
    }
  }
}

export function runAppend({ inputs: [tokens, places], output }: AppendStep, arrays: Arrays): void {
  const [batch, heads, count, size] = tokens.shape;
  const [from, to] = [arrays(tokens.storage), arrays(output.storage)];
  for (let sequence = 0; sequence < batch; sequence++) {
    const start = numberOf(places, sequence, arrays);
    for (let head = 0; head < heads; head++) {
      for (let token = Math.max(0, -start); token < Math.min(count, output.shape[2] - start); token++) {
        const source = placeOf(tokens, sequence, head, token);
        const target = placeOf(output, sequence, head, start + token);
        for (let feature = 0; feature < size; feature++)
          to[target + feature] = from[source + feature * tokens.strides[3]];
      }
    }
  }
}
