// A Llama with 4-bit weights in a file of their own, as ONNX Runtime's builder of language models writes it.
import { toHalves } from '@tensel/formats';
import type { DType } from 'tensel';
import {
  type Encoded,
  integerField,
  join,
  messageField,
  OnnxWriter,
  onnxTypes,
  stringField,
  tensorHeader,
} from './onnx-writer.ts';
import { seededRandom, seededTensor } from './seeded-values.ts';

type FloatType = 'float32' | 'float16';

export interface DecoderSizes {
  readonly layers: number;
  readonly width: number;
  readonly innerWidth: number;
  readonly heads: number;
  readonly keyHeads: number;
  readonly words: number;
}

export interface SeededDecoder {
  /** The ONNX file. */
  readonly bytes: Uint8Array;
  /** The file that it names as `DECODER_DATA`. */
  readonly data: Uint8Array;
  readonly weightCount: number;
}

export const DECODER_DATA = 'decoder.data';
const BLOCK_SIZE = 32;
const LONGEST_SEQUENCE = 256;
/** Of levels that are spread evenly from 1 to 15. */
const LEVEL_DEVIATION = 4.32;

class DecoderWriter extends OnnxWriter {
  readonly data: Encoded = [];
  weightCount = 0;
  readonly #random = seededRandom(5);
  #offset = 0;

  constructor(readonly dtype: FloatType) {
    super(21);
  }

  seeded(shape: number[], deviation: number, mean: number): string {
    return this.stored(shape, seededTensor(this.#random, shape, deviation, mean).data);
  }

  stored(shape: number[], values: Float32Array): string {
    return this.#external(this.dtype, shape, this.dtype === 'float16' ? toHalves(values) : values);
  }

  cast(x: string, to: DType, output?: string): string {
    return this.node('Cast', [x], { to: onnxTypes[to] }, output);
  }

  /** The levels and scales of `[rows, depth]` weights with this deviation. */
  quantized(rows: number, depth: number, deviation: number, shape: number[]): string[] {
    const levels = new Uint8Array((rows * depth) / 2);
    for (let index = 0; index < levels.length; index++) {
      const pair = Math.floor(this.#random() * 225);
      levels[index] = (1 + (pair % 15)) | ((1 + Math.floor(pair / 15)) << 4);
    }
    this.weightCount += rows * depth;
    const scale = deviation / LEVEL_DEVIATION;
    return [this.#external('uint8', shape, levels), this.seeded([rows, depth / BLOCK_SIZE], scale / 8, scale)];
  }

  project(x: string, depth: number, columns: number, output?: string): string {
    const weights = this.quantized(columns, depth, depth ** -0.5, [columns, depth / BLOCK_SIZE, BLOCK_SIZE / 2]);
    const attributes = { K: depth, N: columns, bits: 4, block_size: BLOCK_SIZE };
    return this.node('com.microsoft.MatMulNBits', [x, ...weights], attributes, output);
  }

  #external(dtype: DType, shape: number[], { buffer }: ArrayBufferView): string {
    const name = `stored_${this.data.length}`;
    const entries = Object.entries({ location: DECODER_DATA, offset: this.#offset, length: buffer.byteLength });
    const pairs = entries.map(([key, value]) => messageField(13, stringField(1, key), stringField(2, `${value}`)));
    this.add(messageField(5, tensorHeader(name, onnxTypes[dtype], shape), ...pairs, integerField(14, 1)));
    this.data.push(new Uint8Array(buffer));
    this.#offset += buffer.byteLength;
    return name;
  }
}

/** Its inputs are `input_ids`, `attention_mask` and `past_key_values.*`; its first output is `logits`. */
export function quantizedDecoder(
  { layers, width, innerWidth, heads, keyHeads, words }: DecoderSizes,
  dtype: FloatType = 'float32',
  cacheType = dtype,
): SeededDecoder {
  const net = new DecoderWriter(dtype);
  const headSize = width / heads;
  const [ids, mask] = ['input_ids', 'attention_mask'].map((name) =>
    net.input(name, 'int64', ['batch', `${name}_length`]),
  );
  net.output('logits', dtype);
  const asInt32 = (x: string): string => net.cast(x, 'int32');
  const lastPlaces = asInt32(net.node('Sub', [net.node('ReduceSum', [mask, net.integers([1])]), net.integers([1])]));
  const total = asInt32(net.node('Gather', [net.node('Shape', [mask]), net.integers([1], [])]));
  const half = headSize / 2;
  const angles = Array.from(
    { length: LONGEST_SEQUENCE * half },
    (_, at) => Math.floor(at / half) * 1e4 ** (-(at % half) / half),
  );
  const tables = [Math.cos, Math.sin].map((wave) =>
    net.stored([LONGEST_SEQUENCE, half], Float32Array.from(angles, wave)),
  );
  const normalize = (x: string): string =>
    net.node('SimplifiedLayerNormalization', [x, net.seeded([width], 0.05, 1)], { axis: -1, epsilon: 1e-5 });

  const [table, scales] = net.quantized(words, width, 1, [words, width / 2]);
  let x = net.node('com.microsoft.GatherBlockQuantized', [table, ids, scales], { block_size: BLOCK_SIZE, bits: 4 });
  for (let layer = 0; layer < layers; layer++) {
    const names = ['key', 'value'].map((kind) => `${layer}.${kind}`);
    const pasts = names.map((name) =>
      net.cast(net.input(`past_key_values.${name}`, cacheType, ['batch', keyHeads, 'past', headSize]), dtype),
    );
    const normal = normalize(x);
    const projections = [heads, keyHeads, keyHeads].map((count) => net.project(normal, width, count * headSize));
    const [mixed] = net.nodeWith(
      'com.microsoft.GroupQueryAttention',
      [...projections, ...pasts, lastPlaces, total, ...tables],
      [`attention_${layer}`, ...names],
      { num_heads: heads, kv_num_heads: keyHeads, do_rotary: 1 },
    );
    for (const name of names) net.output(net.cast(name, cacheType, `present.${name}`), cacheType);
    x = net.node('Add', [x, net.project(mixed, width, width)]);
    const inner = normalize(x);
    const [gate, up] = [0, 1].map(() => net.project(inner, width, innerWidth));
    const gated = net.node('Mul', [net.node('Mul', [gate, net.node('Sigmoid', [gate])]), up]);
    x = net.node('Add', [x, net.project(gated, innerWidth, width)]);
  }
  net.project(normalize(x), width, words, 'logits');
  return { bytes: net.bytes(), data: join(net.data), weightCount: net.weightCount };
}
