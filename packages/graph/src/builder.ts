import { createConstant, describeOrigin, dtypeFormats, type Note, type Origin } from '@tensel/ir/internal';
import {
  checkTensor,
  type DType,
  type ElementwiseName,
  elementwiseRows,
  invalidModel,
  messageOf,
  sharedDType,
  type Tensor,
  wideTensor,
  withTruthValues,
} from '@tensel/ops/internal';
import { constantRef } from './constant-ref.ts';
import { Graph, type GraphNode, type Port, prune, type Ref } from './graph.ts';
import { omissible, readFields } from './operators/attributes.ts';
import { type AttributesOf, type OperatorName, signatureOf, signatures } from './operators/table.ts';

/** A number becomes a scalar with the dtype of the operands beside it; a list of numbers, an int64 vector. */
export type Operand = Ref | number | readonly number[] | undefined;

/** An output, with the shape to report for it if that is known. */
export type Output = Ref | { ref: Ref; shape: Port['shape'] };

export type AttributeArgument<Name extends OperatorName> =
  object extends AttributesOf<Name> ? [attributes?: AttributesOf<Name>] : [attributes: AttributesOf<Name>];

function isRef(operand: Operand): operand is Ref {
  return typeof operand === 'object' && !Array.isArray(operand);
}

function toRefs(name: OperatorName, operands: readonly Operand[]): (Ref | undefined)[] {
  const dtypes = operands.map((operand) => (isRef(operand) ? operand.dtype : undefined));
  const numberType = Object.hasOwn(elementwiseRows, name)
    ? sharedDType(name as ElementwiseName, dtypes)
    : (dtypes.find((dtype) => dtype !== undefined) ?? 'float32');
  return operands.map((operand) => {
    if (operand === undefined || isRef(operand)) return operand;
    const constant =
      typeof operand === 'number'
        ? wideTensor(numberType, [], [operand])
        : wideTensor('int64', [operand.length], operand);
    return { dtype: constant.dtype, constant };
  });
}

function readAttributes(
  name: OperatorName,
  given: unknown,
  inputs: GraphNode['inputs'],
  ignored: string[],
): GraphNode['attributes'] {
  const { attributes, overrides = {} } = signatureOf(name);
  if (typeof given !== 'object' && !attributes) return {};
  if (typeof given !== 'object' || (attributes && Array.isArray(given))) {
    invalidModel(`the attributes must be an object with ${Object.keys(attributes ?? {}).join(', ')}`);
  }
  const rules = { ...attributes };
  for (const [attribute, index] of Object.entries(overrides)) {
    if (inputs[index]) rules[attribute] = omissible(rules[attribute]);
  }
  return readFields(rules, given as object, '', ignored);
}

function unknownAttributeNote(origin: Origin, name: OperatorName, attribute: string): Note {
  const known = Object.keys(signatureOf(name).attributes ?? {}).join(', ') || 'none';
  const message = `${describeOrigin(origin)} ignores the unknown attribute \`${attribute}\`; it takes ${known}`;
  return { code: 'unknown-attribute', message, node: origin.name };
}

export class GraphBuilder {
  /** Names the nodes that are added from now on, in messages and profiles. */
  origin: Origin | undefined;
  readonly #inputs = new Map<string, Port>();
  readonly #nodes: GraphNode[] = [];

  input(name: string, dtype: DType, shape: Port['shape'] = null, { resizable }: Pick<Port, 'resizable'> = {}): Ref {
    if (this.#inputs.has(name)) invalidModel(`two inputs are named ${JSON.stringify(name)}`);
    const ref = { dtype };
    this.#inputs.set(name, { name, dtype, shape, resizable, ref });
    return ref;
  }

  /** The graph may keep the tensor's data: leave it unchanged. */
  constant(tensor: Tensor): Ref {
    checkTensor(tensor, 'a constant');
    const { dtype, shape, data } = withTruthValues(tensor);
    return constantRef(dtype, shape, createConstant(dtypeFormats[dtype], data));
  }

  /** Adds an operator and returns its first result. */
  apply<Name extends OperatorName>(
    name: Name,
    operands: readonly Operand[],
    ...attributes: AttributeArgument<Name>
  ): Ref {
    return this.applyAll(name, operands, ...attributes)[0];
  }

  /** Adds an operator and returns all its results. */
  applyAll<Name extends OperatorName>(
    name: Name,
    operands: readonly Operand[],
    ...rest: AttributeArgument<Name>
  ): Ref[] {
    if (!Object.hasOwn(signatures, name)) invalidModel(`there is no graph operator ${JSON.stringify(name)}`);
    const origin = this.origin ?? { name: '', operator: name };
    try {
      const { required, dtypes } = signatureOf(name);
      const inputs = toRefs(name, operands);
      for (let index = 0; index < required; index++) if (!inputs[index]) invalidModel(`input ${index} is missing`);
      const ignored: string[] = [];
      const attributes = readAttributes(name, rest[0] ?? {}, inputs, ignored);
      const inputTypes = inputs.map((ref) => ref?.dtype) as DType[];
      const outputs = (dtypes?.(inputTypes, attributes) ?? [inputTypes[0]]).map((dtype) => ({ dtype }));
      const notes = ignored.map((attribute) => unknownAttributeNote(origin, name, attribute));
      this.#nodes.push({ operator: name, inputs, outputs, attributes, origin, notes });
      return outputs;
    } catch (error) {
      invalidModel(`${describeOrigin(origin)}: ${messageOf(error)}`);
    }
  }

  /** @internal Adds an operator that has no signature, so nothing is checked. */
  addUnlisted(operator: string, inputs: GraphNode['inputs'], dtypes: readonly DType[], attributes: object = {}): Ref[] {
    const outputs = dtypes.map((dtype) => ({ dtype }));
    const origin = this.origin ?? { name: '', operator };
    this.#nodes.push({ operator, inputs, outputs, attributes: { ...attributes }, origin });
    return outputs;
  }

  /** @internal Has the model report a note, if it needs the node that was added last. */
  note(note: Note): void {
    const last = this.#nodes.pop() as GraphNode;
    this.#nodes.push({ ...last, notes: [...(last.notes ?? []), note] });
  }

  /** The graph that computes these outputs. Pass entries where the order matters: objects sort names that are numbers. */
  build(outputs: Record<string, Output> | readonly (readonly [string, Output])[]): Graph {
    const entries: (readonly [string, Output])[] = Array.isArray(outputs) ? outputs : Object.entries(outputs);
    const ports = entries.map(([name, output]): Port => {
      const { ref, shape } = 'ref' in output ? output : { ref: output, shape: null };
      return { name, dtype: ref.dtype, shape, ref };
    });
    return prune(new Graph([...this.#inputs.values()], ports, this.#nodes));
  }
}

/** Starts a graph. A graph that serves as a branch or a loop body may use the refs of those around it. */
export function createGraph(): GraphBuilder {
  return new GraphBuilder();
}
