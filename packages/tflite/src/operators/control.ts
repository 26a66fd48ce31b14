import type { Graph, GraphBuilder, Ref } from '@tensel/graph';
import { STAND_IN, startBody } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { Node, Translators } from '../node.ts';
import { CallOnce, Composite, If, While } from '../slots.ts';
import type { Value } from '../value.ts';
import { handleName } from '../variables.ts';

function graphOf(node: Node, builder: GraphBuilder, results: readonly Value[]): Graph {
  if (results.some(({ imaginary }) => imaginary)) node.refuse('complex numbers');
  if (results.some(({ variable }) => variable !== undefined)) node.refuse('a variable for a result');
  return builder.build(results.map(({ ref }, index) => [String(index), ref] as const));
}

/** The graph's loop tests its condition after each iteration, so it is also tested once before. */
function loop(node: Node): Value[] {
  const { context, options } = node;
  const initial = node.allValues();
  const test = (builder: GraphBuilder, values: readonly Value[]): Value =>
    context.inline(builder, options.int(While.condition), values)[0] ?? invalidModel('its condition has no output');
  // What the body hands on unchanged, such as its weights, stays outside and so stays constant.
  const { inputs, outputs } = context.file.subgraph(options.int(While.body));
  const carried = [...initial.keys()].filter((place) => inputs[place] !== outputs[place]);
  if (outputs.length !== initial.length) invalidModel('its body does not give as many tensors as it takes');
  const withCarried = (refs: readonly Ref[]): Value[] => {
    const values = [...initial];
    for (const [index, place] of carried.entries()) values[place] = { ref: refs[index], grid: initial[place].grid };
    return values;
  };

  const firsts = carried.map((place) => initial[place].ref);
  const [builder, [, , ...refs]] = startBody(['int64', 'bool', ...firsts.map(({ dtype }) => dtype)]);
  const next = context.inline(builder, options.int(While.body), withCarried(refs));
  const body = graphOf(node, builder, [test(builder, next), ...carried.map((place) => next[place])]);
  return withCarried(node.applyAll('loop', [undefined, test(node.builder, initial).ref, ...firsts], { body }));
}

function variableIn(node: Node): string {
  return node.value(0).variable ?? invalidModel('its first input is no variable');
}

export const controlTranslators: Translators = {
  IF(node, condition) {
    const [whenTrue, whenFalse] = [If.whenTrue, If.whenFalse].map((slot) => {
      const [builder] = startBody([]);
      return graphOf(node, builder, node.context.inline(builder, node.options.int(slot), node.allValues().slice(1)));
    });
    return node.applyAll('if', [condition], { whenTrue, whenFalse }).map((ref, output) => node.stored(ref, output));
  },
  WHILE: loop,
  /** An operator such as attention, with a subgraph that spells it out. */
  STABLEHLO_COMPOSITE: (node) =>
    node.context.inline(node.builder, node.options.int(Composite.subgraph), node.allValues()),

  CALL_ONCE({ builder, context, options }) {
    context.variables.initialize(() => context.inline(builder, options.int(CallOnce.subgraph), []));
    return [];
  },
  VAR_HANDLE: (node) => ({ ref: STAND_IN, variable: handleName(node.op) }),
  READ_VARIABLE: (node) => node.stored(node.context.variables.read(variableIn(node), node.outputTensor())),
  ASSIGN_VARIABLE(node) {
    node.context.variables.assign(variableIn(node), node.value(1).ref, node.builder);
    return [];
  },
};
