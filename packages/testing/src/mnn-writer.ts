// Writes `.mnn` files that MNN itself opens. Tables and fields have the names of `netSchema`.
import { typeNames } from '@tensel/mnn/internal';
import type { Tensor } from 'tensel';
import { encodeFlatBuffer } from './flatbuffers-writer.ts';
import { type Net, netSchema, type Op } from './mnn-schema.ts';

/** A table in which any field may be left at its default, and any list of numbers may be a plain one. */
export type Draft<Value> =
  Value extends ArrayLike<number>
    ? ArrayLike<number>
    : Value extends object
      ? { readonly [Name in keyof Value]?: Draft<Value[Name]> }
      : Value;

export type MnnParameters = Draft<Op['main']>;
export type MnnLayout = Op['defaultLayout'];
type Description = Draft<Net['descriptions'][number]>;

export interface MnnOpOptions {
  /** How many results there are, or their names. Default: one. */
  outputs?: number | readonly string[];
  /** The tag of a result that has no input to take one from, such as a shape. Default: NCHW. */
  defaultLayout?: MnnLayout;
}

const typeNumbers = new Map([...typeNames].map(([number, name]) => [name, number]));

export function mnnTypeNumber(type: string): number {
  const number = typeNumbers.get(type);
  if (number === undefined) throw new TypeError(`MNN has no operator ${type}`);
  return number;
}

export function encodeMnn(net: Draft<Net>): Uint8Array {
  return encodeFlatBuffer(net, netSchema);
}

/** Builds a net, or a subgraph for one. Tensors go by name, and a name that is used again is written over. */
export class MnnWriter {
  readonly #ops: Draft<Op>[] = [];
  readonly #indexes = new Map<string, number>();
  readonly #descriptions: Description[] = [];

  indexOf(name: string): number {
    if (!this.#indexes.has(name)) this.#indexes.set(name, this.#indexes.size);
    return this.#indexes.get(name) as number;
  }

  /** A size of -1 is left open. */
  input(name: string, dims: readonly number[], options: MnnParameters['Input'] = {}): string {
    return this.op('Input', [], { Input: { dims, layout: 'NCHW', ...options } }, { outputs: [name] });
  }

  constant({ dtype, shape, data }: Tensor<'float32' | 'int32'>, layout: MnnLayout = 'NCHW'): string {
    const values = dtype === 'int32' ? ({ dataType: 'int32', int32s: data } as const) : { float32s: data };
    return this.op('Const', [], { Blob: { dims: shape, layout, ...values } });
  }

  integers(values: readonly number[], shape = [values.length], layout?: MnnLayout): string {
    return this.constant({ dtype: 'int32', shape, data: new Int32Array(values) }, layout);
  }

  floats(values: ArrayLike<number>, shape = [values.length], layout?: MnnLayout): string {
    return this.constant({ dtype: 'float32', shape, data: new Float32Array(values) }, layout);
  }

  /** Adds an operator and returns the name of its first result. */
  op(type: string, inputs: readonly string[], main?: MnnParameters, options?: MnnOpOptions): string {
    return this.opAll(type, inputs, main, options)[0];
  }

  opAll(type: string, inputs: readonly string[], main?: MnnParameters, options: MnnOpOptions = {}): string[] {
    const { outputs = 1, defaultLayout = 'NCHW' } = options;
    const name = `${type}${this.#ops.length}`;
    const names = typeof outputs === 'number' ? Array.from({ length: outputs }, (_, at) => `${name}:${at}`) : outputs;
    const [inputIndexes, outputIndexes] = [inputs, names].map((list) => list.map((each) => this.indexOf(each)));
    this.#ops.push({ type: mnnTypeNumber(type), name, main, inputIndexes, outputIndexes, defaultLayout });
    return [...names];
  }

  /** Gives a tensor a grid for int8, or the shape and regions that a static model needs. */
  describe(name: string, description: Description): string {
    this.#descriptions.push({ ...description, index: this.indexOf(name) });
    return name;
  }

  subgraph(name: string, inputs: readonly string[], outputs: readonly string[]): Draft<Net['subgraphs'][number]> {
    const indexes = (names: readonly string[]): number[] => names.map((each) => this.indexOf(each));
    return { name, inputs: indexes(inputs), outputs: indexes(outputs), ...this.#list() };
  }

  /** Without `outputNames`, the outputs are the tensors that nothing reads. */
  bytes(net: Draft<Net> = {}): Uint8Array {
    return encodeMnn({ bizCode: 'tensel', ...this.#list(), ...net });
  }

  #list(): Pick<Draft<Net>, 'ops' | 'tensorNames' | 'descriptions'> {
    const descriptions = this.#descriptions.length > 0 ? this.#descriptions : undefined;
    return { ops: this.#ops, tensorNames: [...this.#indexes.keys()], descriptions };
  }
}
