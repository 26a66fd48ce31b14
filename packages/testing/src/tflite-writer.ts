// Writes TFLite files, an operator at a time. Tensors go by their indexes.
import { type DType, narrow, wideTensor } from '@tensel/ops/internal';
import { BUILTIN_NAMES, TYPE_NAMES } from '@tensel/tflite/internal';
import { encodeFlatBuffer } from './flatbuffers-writer.ts';
import { optionTables, tfliteSchema } from './tflite-schema.ts';

export interface TensorSpec {
  /** Default: float32. */
  type?: string;
  /** A size of `null` is free. */
  shape?: readonly (number | null)[];
  name?: string;
  /** Bytes are stored as they are, and numbers in the tensor's type. */
  data?: Uint8Array | readonly number[];
  scale?: number | readonly number[];
  zeroPoint?: number;
  /** That of the scales, if there are several. */
  axis?: number;
  /** The tensor that has a scale for each block, and the blocks' size. */
  blocks?: readonly [scales: number, size: number];
  isVariable?: boolean;
  sparsity?: object;
}

/** By the fields' names in `tflite-schema.ts`, or else a custom operator's bytes. */
export type Options = Readonly<Record<string, unknown>> | Uint8Array;

function bytesOf({ type = 'float32', data = [] }: TensorSpec): Uint8Array {
  return data instanceof Uint8Array ? data : new Uint8Array(narrow(wideTensor(type as DType, [], data)).data.buffer);
}

function quantizationOf({ scale, zeroPoint = 0, axis, blocks }: TensorSpec): object | undefined {
  if (blocks) return { details: { blockwise: { scales: blocks[0], zeroPoints: -1, blockSize: blocks[1] } } };
  const scales = [scale ?? []].flat();
  return scale === undefined ? undefined : { scales, zeroPoints: scales.map(() => zeroPoint), axis };
}

export class TfliteSubgraph {
  readonly tensors: TensorSpec[] = [];
  readonly inputs: number[] = [];
  /** Default: the results that no operator reads. */
  outputs: readonly number[] | undefined;
  readonly ops: { type: string; inputs: readonly number[]; outputs: number[]; options: Options }[] = [];

  tensor(spec: TensorSpec): number {
    return this.tensors.push({ name: `tensor ${this.tensors.length}`, ...spec }) - 1;
  }

  input(spec: TensorSpec): number {
    return this.inputs[this.inputs.push(this.tensor(spec)) - 1];
  }

  integers(data: readonly number[], shape = [data.length]): number {
    return this.tensor({ type: 'int32', shape, data });
  }

  floats(data: readonly number[], shape = [data.length]): number {
    return this.tensor({ shape, data });
  }

  /** An input of -1 is left out. */
  opWithAll(type: string, inputs: readonly number[], options: Options, results: readonly TensorSpec[]): number[] {
    const outputs = results.map((result) => this.tensor({ name: `${type} ${this.tensors.length}`, ...result }));
    this.ops.push({ type, inputs, outputs, options });
    return outputs;
  }

  /** By default its result has the type and the quantisation of its first input. */
  op(type: string, inputs: readonly number[], options: Options = {}, result?: TensorSpec): number {
    const { type: elementType, scale, zeroPoint } = this.tensors[inputs[0]] ?? {};
    return this.opWithAll(type, inputs, options, [result ?? { type: elementType, scale, zeroPoint }])[0];
  }

  finalOutputs(): readonly number[] {
    const read = new Set(this.ops.flatMap(({ inputs }) => inputs));
    return this.outputs ?? this.ops.flatMap(({ outputs }) => outputs).filter((index) => !read.has(index));
  }
}

export interface FileOptions {
  /** As in files past 2 GiB, the weights follow the FlatBuffer. */
  hasBuffersOutside?: boolean;
  metadata?: Readonly<Record<string, Uint8Array>>;
  signatures?: readonly object[];
}

/** The first subgraph, and the file around it. */
export class TfliteWriter extends TfliteSubgraph {
  readonly subgraphs: TfliteSubgraph[] = [this];

  /** Gives its index. `build` gives its outputs. */
  subgraph(inputs: readonly TensorSpec[], build: (subgraph: TfliteSubgraph, ...inputs: number[]) => number[]): number {
    const subgraph = new TfliteSubgraph();
    const index = this.subgraphs.push(subgraph) - 1;
    subgraph.outputs = build(subgraph, ...inputs.map((spec) => subgraph.input(spec)));
    return index;
  }

  bytes({ hasBuffersOutside, metadata = {}, signatures }: FileOptions = {}): Uint8Array {
    const buffers: Uint8Array[] = [new Uint8Array()];
    const types = [...new Set(this.subgraphs.flatMap(({ ops }) => ops.map(({ type }) => type)))];
    const subgraphs = this.subgraphs.map((subgraph) => ({
      inputs: subgraph.inputs,
      outputs: subgraph.finalOutputs(),
      tensors: subgraph.tensors.map((spec) => ({
        shape: spec.shape?.map((size) => size ?? 1) ?? [],
        signature: spec.shape?.includes(null) ? spec.shape.map((size) => size ?? -1) : undefined,
        hasRank: spec.shape !== undefined,
        type: TYPE_NAMES.indexOf(spec.type ?? 'float32'),
        buffer: spec.data ? buffers.push(bytesOf(spec)) - 1 : 0,
        name: spec.name,
        quantization: quantizationOf(spec),
        isVariable: spec.isVariable,
        sparsity: spec.sparsity,
      })),
      operators: subgraph.ops.map(({ type, inputs, outputs, options }) => {
        const frame = { codeIndex: types.indexOf(type), inputs, outputs };
        if (options instanceof Uint8Array) return { ...frame, customOptions: options };
        if (type in optionTables) return { ...frame, options: { [type]: options } };
        return type === 'STABLEHLO_COMPOSITE' ? { ...frame, moreOptions: { [type]: options } } : frame;
      }),
    }));
    const codes = types.map((type) => {
      const code = BUILTIN_NAMES.indexOf(BUILTIN_NAMES.includes(type) ? type : 'CUSTOM');
      // TensorFlow has dropped the first version of this one.
      const version = type === 'BROADCAST_TO' ? 2 : 1;
      return { shortCode: Math.min(code, 127), code, version, customName: BUILTIN_NAMES.includes(type) ? '' : type };
    });
    const entries = Object.entries(metadata).map(([name, data]) => ({ name, buffer: buffers.push(data) - 1 }));
    const encode = (stored: readonly object[]): Uint8Array =>
      encodeFlatBuffer(
        { version: 3, codes, subgraphs, buffers: stored, metadata: entries, signatures },
        tfliteSchema,
        'TFL3',
      );
    if (!hasBuffersOutside) return encode(buffers.map((data) => (data.length > 0 ? { data } : {})));

    const placedFrom = (start: number): object[] => {
      let end = start;
      return buffers.map(({ length }) => {
        end += length;
        return length > 0 ? { offset: end - length, size: length } : {};
      });
    };
    return new Uint8Array(Buffer.concat([encode(placedFrom(encode(placedFrom(1)).length)), ...buffers]));
  }
}

/** A FlexBuffer of one map, as a custom operator's options. Keys that end in `scale` or `threshold` hold floats. */
export function flexMap(map: Readonly<Record<string, number | boolean>>): Uint8Array {
  const entries = Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
  const text = entries.map(([key]) => `${key}\0`).join('');
  const keys = Math.ceil(text.length / 4) * 4 + 4;
  const values = keys + 4 * entries.length + 12;
  const root = values + Math.ceil((5 * entries.length) / 4) * 4;
  const bytes = Buffer.alloc(root + 6);
  bytes.write(text);
  // Each type has its width in its low bits, where 2 stands for four bytes.
  for (const [index, [key, value]] of entries.entries()) {
    const isFloat = /(scale|threshold)$/.test(key);
    bytes.writeInt32LE(keys + 4 * index - `\0${text}`.indexOf(`\0${key}\0`), keys + 4 * index);
    bytes[isFloat ? 'writeFloatLE' : 'writeInt32LE'](Number(value), values + 4 * index);
    bytes[values + 4 * entries.length + index] = 4 * (isFloat ? 3 : typeof value === 'boolean' ? 26 : 1) + 2;
  }
  const words = [
    [keys - 4, entries.length],
    [values - 12, values - 12 - keys],
    [values - 8, 4],
    [values - 4, entries.length],
    [root, root - values],
  ];
  for (const [place, word] of words) bytes.writeInt32LE(word, place);
  bytes.set([4 * 9 + 2, 4], root + 4);
  return new Uint8Array(bytes);
}
