// Plans as text, for people.

import { type Expression, flatten, formatScalar, formatShape } from '@tensel/ops/internal';
import type { AnyStep, Plan } from './plan.ts';
import { takesEpilogue } from './step.ts';
import type { Storage } from './storage.ts';
import { isDense, type View } from './view.ts';

type Namer = (storage: Storage) => string;

/** A part that is used more than once is written once, as `%n`. */
export function printExpression(root: Expression): string {
  const { nodes } = flatten(root);
  const uses = nodes.flatMap(({ args }) => args);
  const definitions: string[] = [];
  const texts: string[] = [];
  for (const [place, { node, args }] of nodes.entries()) {
    if (node.kind !== 'call') {
      texts.push(node.kind === 'operand' ? `$${node.index}` : formatScalar(node.value));
      continue;
    }
    const text = `${node.instruction === 'convert' ? node.type : node.instruction}(${args.map((at) => texts[at]).join(', ')})`;
    const isShared = uses.indexOf(place) !== uses.lastIndexOf(place);
    texts.push(isShared ? `%${definitions.length}` : text);
    if (isShared) definitions.push(`${texts[place]} = ${text}`);
  }
  return [...definitions, texts.at(-1)].join('; ');
}

function printView(view: View, nameOf: Namer): string {
  const strides = isDense(view) ? '' : ` strides ${formatShape(view.strides)}`;
  return `${nameOf(view.storage)}${formatShape(view.shape)}${strides}${view.offset ? ` offset ${view.offset}` : ''}`;
}

function printElements({ format, length, constant }: Storage): string {
  const packed = constant?.quantization;
  return `${length} x ${format}${packed ? ` as ${packed.bits} bits in blocks of ${packed.blockSize}` : ''}`;
}

function detailsOf(step: AnyStep, nameOf: Namer): string[] {
  switch (step.kind) {
    case 'map':
      return [printExpression(step.expression)];
    case 'conv':
    case 'pool': {
      const window = Object.entries(step.window).map(([name, pair]) => `${name} ${formatShape(pair)}`);
      return [[step.kind === 'pool' ? step.operation : `groups ${step.groups}`, ...window].join(', ')];
    }
    case 'reduce':
    case 'scatter':
    case 'scan':
    case 'forest':
      return [step.operation];
    case 'softmax':
      return step.log ? ['log'] : [];
    case 'norm':
      return [`${step.centred ? 'centred, ' : ''}epsilon ${step.epsilon}`];
    case 'attention':
      return [
        `scale ${step.scale}, softcap ${step.softcap}, reach ${formatShape(step.reach)}, ${step.whenBlind} when blind`,
      ];
    case 'topK':
      return [step.largest ? 'largest' : 'smallest'];
    case 'repeat': {
      const moves = [...step.advances].map(([storage, elements]) => `${nameOf(storage)} by ${elements}`);
      return [
        `${step.count} times, advancing ${moves.join(', ')}`,
        ...step.body.flatMap((each) => printStep(each, nameOf)),
      ];
    }
    default:
      return [];
  }
}

function printStep(step: AnyStep, nameOf: Namer): string[] {
  const list = (views: readonly View[]): string => views.map((view) => printView(view, nameOf)).join(', ');
  const inputs = list(step.inputs);
  const details = detailsOf(step, nameOf);
  const epilogue = takesEpilogue(step) ? step.epilogue : undefined;
  if (epilogue) details.push(`epilogue(${list(epilogue.operands)}): ${printExpression(epilogue.expression)}`);
  const origins = step.origins.map(({ name, operator }) => JSON.stringify(name || operator)).join(' ');
  return [`${list([step.output])} = ${step.kind}(${inputs})  # ${origins}`, ...details.map((line) => `  ${line}`)];
}

/** The storages, then the steps. In an expression `$n` is operand n; in an epilogue `$0` is the step's result. */
export function printPlan({ inputs, outputs, steps }: Plan<AnyStep>): string {
  const names = new Map<Storage, string>();
  const counts = new Map<string, number>();
  const nameOf: Namer = (storage) => {
    if (!names.has(storage)) {
      const edge = inputs.includes(storage) ? 'in' : outputs.includes(storage) ? 'out' : undefined;
      const role = edge ?? (storage.constant ? 'const' : 'temp');
      const count = counts.get(role) ?? 0;
      counts.set(role, count + 1);
      names.set(storage, `${role}${count}`);
    }
    return names.get(storage) as string;
  };
  for (const storage of [...inputs, ...outputs]) nameOf(storage);
  const lines = steps.flatMap((step) => printStep(step, nameOf));
  const declarations = [...names].map(([storage, name]) => `${name}: ${printElements(storage)}`);
  return [...declarations, ...lines].join('\n');
}
