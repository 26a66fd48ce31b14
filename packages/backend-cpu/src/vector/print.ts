// Kernels as text, for people.
import { formatScalar } from '@tensel/ops/internal';
import {
  type Access,
  type Block,
  isVector,
  type KernelCode,
  type Statement,
  type Term,
  type Type,
  type Variable,
} from './code.ts';

/** Variables that share a name, or have none, are numbered. */
function namesOf(variables: readonly Variable[]): string[] {
  const counts = new Map<string, number>();
  return variables.map(({ name = 'v' }) => {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : `${name}${count}`;
  });
}

/** A load reads `f32[address]`, with `f32x` for a vector and any mask after `if`. A store assigns to the same. */
export function printKernel({ name, parameters, variables, body }: KernelCode): string {
  const names = namesOf(variables);
  const declared = ({ id, type }: Variable): string => `${names[id]}: ${type}`;

  const place = ({ element, address, offset, mask }: Access<string>, type: Type): string => {
    const start = offset ? `${text(address)} + ${offset}` : text(address);
    return `${element}${isVector(type) ? 'x' : ''}[${start}${mask ? ` if ${text(mask)}` : ''}]`;
  };

  const text = (term: Term): string => {
    if (term.kind === 'variable') return names[term.id];
    if (term.kind === 'constant') return formatScalar(term.value);
    return term.kind === 'load' ? place(term, term.type) : `${term.operation}(${term.args.map(text).join(', ')})`;
  };

  const indented = (block: Block): string[] => block.flatMap(linesOf).map((line) => `  ${line}`);

  const linesOf = (statement: Statement): string[] => {
    switch (statement.kind) {
      case 'let':
      case 'pin':
        return [`${statement.kind} ${declared(statement.variable)} = ${text(statement.value)}`];
      case 'set':
        return [`${text(statement.variable)} = ${text(statement.value)}`];
      case 'store':
        return [`${place(statement, statement.value.type)} = ${text(statement.value)}`];
      case 'prefetch':
        return [`prefetch ${text(statement.address)} + ${statement.offset}`];
      case 'if': {
        const otherwise = statement.whenFalse.length > 0 ? ['} else {', ...indented(statement.whenFalse)] : [];
        return [`if ${text(statement.condition)} {`, ...indented(statement.whenTrue), ...otherwise, '}'];
      }
      case 'for': {
        const { index, start, end, step } = statement;
        return [
          `for ${text(index)} from ${text(start)} to ${text(end)} by ${step} {`,
          ...indented(statement.body),
          '}',
        ];
      }
      case 'doWhile':
        return ['do {', ...indented(statement.body), `} while ${text(statement.condition)}`];
    }
  };

  return [`kernel ${name}(${parameters.map(declared).join(', ')}) {`, ...indented(body), '}'].join('\n');
}
