// Writes ONNX files for tests and benchmarks. It checks nothing, so that it can also write bad ones.
import type { DType, Tensor } from 'tensel';

/** An encoded field or message, in pieces, so that weights are copied once. */
export type Encoded = Uint8Array[];

/** A whole number is written as an integer: wrap it as `{ float: 1 }` where the operator wants a float. */
export type OnnxAttribute =
  | number
  | string
  | readonly (number | bigint)[]
  | readonly string[]
  | { float: number }
  | { floats: readonly number[] }
  | { reference: string }
  | { type: Encoded }
  | Tensor
  | OnnxWriter
  | undefined;
export type OnnxAttributes = Record<string, OnnxAttribute>;

/** A string names a symbolic size. */
export type DeclaredShape = readonly (number | string)[];

export const onnxTypes: Record<DType, number> = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
};

function varint(value: number | bigint): Uint8Array {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Uint8Array.of(...bytes, Number(rest));
}

const lengthOf = (pieces: Encoded): number => pieces.reduce((sum, piece) => sum + piece.length, 0);
const bytesOf = (data: ArrayBufferView): Uint8Array => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

export const integerField = (field: number, value: number | bigint): Encoded => [varint(field * 8), varint(value)];
export const floatField = (field: number, value: number): Encoded => [
  varint(field * 8 + 5),
  bytesOf(Float32Array.of(value)),
];

export function messageField(field: number, ...parts: Encoded[]): Encoded {
  const pieces = parts.flat();
  return [varint(field * 8 + 2), varint(lengthOf(pieces)), ...pieces];
}

export const stringField = (field: number, text: string): Encoded =>
  messageField(field, [new TextEncoder().encode(text)]);

export function join(pieces: Encoded): Uint8Array {
  const bytes = new Uint8Array(lengthOf(pieces));
  let end = 0;
  for (const piece of pieces) {
    bytes.set(piece, end);
    end += piece.length;
  }
  return bytes;
}

/** The fields of a tensor, but for its values. */
export function tensorHeader(name: string, elementType: number, shape: readonly number[]): Encoded {
  return [...shape.flatMap((size) => integerField(1, size)), ...integerField(2, elementType), ...stringField(8, name)];
}

export function encodeTensor(name: string, { dtype, shape, data }: Tensor): Encoded {
  return [...tensorHeader(name, onnxTypes[dtype], shape), ...messageField(9, [bytesOf(data)])];
}

function attributeValue(value: Exclude<OnnxAttribute, undefined>): [type: number, fields: Encoded] {
  if (typeof value === 'number')
    return Number.isInteger(value) ? [2, integerField(3, value)] : [1, floatField(2, value)];
  if (typeof value === 'string') return [3, stringField(4, value)];
  if (value instanceof OnnxWriter) return [5, messageField(6, value.graph())];
  if ('float' in value) return [1, floatField(2, value.float)];
  if ('floats' in value) return [6, value.floats.flatMap((each) => floatField(7, each))];
  if ('reference' in value) return [1, stringField(21, value.reference)];
  if ('type' in value) return [13, messageField(14, value.type)];
  if ('dtype' in value) return [4, messageField(5, encodeTensor('', value))];
  const fields = value.flatMap((each) => (typeof each === 'string' ? stringField(9, each) : integerField(8, each)));
  return [typeof value[0] === 'string' ? 8 : 7, fields];
}

function attributeFields(field: number, attributes: OnnxAttributes): Encoded {
  return Object.entries(attributes).flatMap(([name, value]) => {
    if (value === undefined) return [];
    const [type, fields] = attributeValue(value);
    return messageField(field, stringField(1, name), fields, integerField(20, type));
  });
}

function declaration(name: string, dtype: DType, shape: DeclaredShape | undefined): Encoded {
  const sizes = shape?.map((size) =>
    messageField(1, typeof size === 'string' ? stringField(2, size) : integerField(1, size)),
  );
  const type = messageField(1, integerField(1, onnxTypes[dtype]), sizes ? messageField(2, sizes.flat()) : []);
  return [...stringField(1, name), ...messageField(2, type)];
}

/** `com.example.Operator` has the domain `com.example`. */
function splitDomain(operator: string): [domain: string, name: string] {
  const dot = operator.lastIndexOf('.');
  return [operator.slice(0, Math.max(dot, 0)), operator.slice(dot + 1)];
}

function opsetFields(field: number, opset: number, domains: Iterable<string>, domainOpset = 1): Encoded {
  return [...new Set(['', ...domains])].flatMap((domain) =>
    messageField(field, stringField(1, domain), integerField(2, domain ? domainOpset : opset)),
  );
}

let nameCount = 0;

/** One graph, subgraph or function body. Tensors go by their names; `''` leaves an optional input out. */
export class OnnxWriter {
  readonly #nodes: Encoded[] = [];
  readonly #fields: Encoded[] = [];
  readonly #functions: Encoded[] = [];
  readonly #domains = new Set<string>();

  constructor(
    readonly opset = 17,
    readonly domainOpset = 1,
  ) {}

  input(name: string, dtype: DType, shape?: DeclaredShape): string {
    this.#fields.push(messageField(11, declaration(name, dtype, shape)));
    return name;
  }

  output(name: string, dtype: DType = 'float32', shape?: DeclaredShape): this {
    this.#fields.push(messageField(12, declaration(name, dtype, shape)));
    return this;
  }

  /** Adds an encoded field to the graph, for what no method writes. */
  add(field: Encoded): void {
    this.#fields.push(field);
  }

  weight(tensor: Tensor, name = `weight_${nameCount++}`): string {
    this.add(messageField(5, encodeTensor(name, tensor)));
    return name;
  }

  floats(values: ArrayLike<number>, shape: readonly number[] = [values.length]): string {
    return this.weight({ dtype: 'float32', shape: [...shape], data: Float32Array.from(values) });
  }

  integers(values: readonly (number | bigint)[], shape: readonly number[] = [values.length]): string {
    return this.weight({ dtype: 'int64', shape: [...shape], data: BigInt64Array.from(values, BigInt) });
  }

  /** An int64 vector in the field for integers, and not as raw bytes. */
  varints(values: readonly (number | bigint)[], name = `weight_${nameCount++}`): string {
    const header = tensorHeader(name, onnxTypes.int64, [values.length]);
    this.add(messageField(5, header, messageField(7, values.map(varint))));
    return name;
  }

  /** Adds a node with one output, and gives that output's name. */
  node(operator: string, inputs: readonly string[], attributes: OnnxAttributes = {}, output?: string): string {
    return this.nodeWith(operator, inputs, [output ?? `${operator}_${nameCount++}`], attributes)[0];
  }

  nodeWith(operator: string, inputs: readonly string[], outputs: string[], attributes: OnnxAttributes = {}): string[] {
    const [domain, name] = splitDomain(operator);
    this.#domains.add(domain);
    this.#nodes.push([
      ...inputs.flatMap((input) => stringField(1, input)),
      ...outputs.flatMap((output) => stringField(2, output)),
      ...stringField(3, `/${outputs.find(Boolean)}`),
      ...stringField(4, name),
      ...attributeFields(5, attributes),
      ...stringField(7, domain),
    ]);
    return outputs;
  }

  /** Makes the nodes of `body` a function of the model. */
  define(operator: string, inputs: string[], outputs: string[], body: OnnxWriter, defaults: OnnxAttributes = {}): void {
    const [domain, name] = splitDomain(operator);
    this.#domains.add(domain);
    this.#functions.push(
      messageField(
        25,
        stringField(1, name),
        inputs.flatMap((input) => stringField(4, input)),
        outputs.flatMap((output) => stringField(5, output)),
        body.#nodes.flatMap((node) => messageField(7, node)),
        opsetFields(9, body.opset, body.#domains),
        stringField(10, domain),
        attributeFields(11, defaults),
      ),
    );
  }

  graph(): Encoded {
    return [...this.#nodes.flatMap((node) => messageField(1, node)), ...stringField(2, 'main'), ...this.#fields.flat()];
  }

  /** The model file. */
  bytes(): Uint8Array {
    return join([
      ...integerField(1, this.opset > 20 ? 10 : 8),
      ...messageField(7, this.graph()),
      ...opsetFields(8, this.opset, this.#domains, this.domainOpset),
      ...this.#functions.flat(),
    ]);
  }
}
