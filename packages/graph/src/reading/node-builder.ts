import { type DType, invalidModel } from '@tensel/ops/internal';
import { type AttributeArgument, GraphBuilder, type Operand } from '../builder.ts';
import type { Ref } from '../graph.ts';
import type { UnlistedName } from '../operators/rare/unlisted.ts';
import { type AttributesOf, type OperatorName, signatureOf, signatures } from '../operators/table.ts';

/** An operator that needs no attributes is a method: `node.add(a, b)` is `node.apply('add', [a, b])`. */
type Shorthands = {
  [Name in OperatorName as object extends AttributesOf<Name> ? Name : never]: (...operands: Operand[]) => Ref;
};

function withShorthands(): new () => Shorthands {
  const base = class {} as new () => Shorthands;
  for (const name of Object.keys(signatures) as (keyof Shorthands)[]) {
    base.prototype[name] = function (this: NodeBuilder, ...operands: Operand[]): Ref {
      return this.apply(name, operands);
    };
  }
  return base;
}

/** Spells out one node of a model file in graph operators. */
export class NodeBuilder extends /* @__PURE__ */ withShorthands() {
  constructor(readonly builder: GraphBuilder) {
    super();
  }

  apply<Name extends OperatorName>(name: Name, operands: readonly Operand[], ...rest: AttributeArgument<Name>): Ref {
    return this.applyAll(name, operands, ...rest)[0];
  }

  applyAll<Name extends OperatorName>(
    name: Name,
    operands: readonly Operand[],
    ...rest: AttributeArgument<Name>
  ): Ref[] {
    // Readers share attributes between kindred operators, which is nothing for the model's notes.
    const { attributes = {} } = signatureOf(name);
    const own = Object.entries(rest[0] ?? {}).filter(([attribute]) => Object.hasOwn(attributes, attribute));
    return this.builder.applyAll(name, operands, ...([Object.fromEntries(own)] as AttributeArgument<Name>));
  }

  /** For the operators of `rare/unlisted.ts`. The result has the first input's dtype, unless another is given. */
  applyUnlisted(name: UnlistedName, inputs: readonly Ref[], attributes?: object, dtype = inputs[0].dtype): Ref {
    if (!inputs.every(Boolean)) invalidModel('an input is missing');
    return this.builder.addUnlisted(name, inputs, [dtype], attributes)[0];
  }

  cast(x: Ref, to: DType): Ref {
    return x.dtype === to ? x : this.apply('cast', [x], { to });
  }

  moveAxis(x: Ref, from: number, to: number): Ref {
    return this.apply('moveAxis', [x], { from, to });
  }

  reduce(x: Ref, axes: Operand, operation: AttributesOf<'reduce'>['operation'], keepAxes?: boolean): Ref {
    return this.apply('reduce', [x, axes], { operation, keepAxes });
  }

  filled(value: number, dtype: DType, shape: Operand): Ref {
    return this.expand(this.cast(this.identity(value), dtype), shape);
  }
}

/** A builder for a subgraph, and its inputs. */
export function startBody(dtypes: readonly DType[]): [GraphBuilder, Ref[]] {
  const builder = new GraphBuilder();
  return [builder, dtypes.map((dtype, index) => builder.input(String(index), dtype))];
}
